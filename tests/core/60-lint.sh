#!/usr/bin/env bash
# Formatters and linters for C, Bash and Python. Those for Java run with its client's tests.
set -euo pipefail
source tests/lib/venv.sh
ensure_packages clang-format-22 clang-tidy-22 git shellcheck
ensure_venv tests/requirements.txt

git ls-files -z '*.c' '*.h' | xargs -0 clang-format-22 --dry-run --Werror
git grep -lz -E '^(#!/.*bash|# shellcheck)' | xargs -0 shellcheck --severity=warning
ruff check --quiet .
ruff format --quiet --check .
run-clang-tidy-22 -p build -quiet -j "$(nproc)" "^$PWD/(?!build)" >build/clang-tidy.log 2>&1 || {
  grep -A4 -E 'error:|warning:' build/clang-tidy.log >&2
  exit 1
}
