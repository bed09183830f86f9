#!/usr/bin/env bash
set -euo pipefail
source tests/lib/venv.sh
ensure_packages clang-format-14 clang-tidy-14 git shellcheck
ensure_venv tests/requirements.txt

git ls-files -z '*.c' '*.h' | xargs -0 clang-format-14 --dry-run --Werror
git grep -lz -E '^(#!/.*bash|# shellcheck)' | xargs -0 shellcheck --severity=warning
ruff check --quiet .
ruff format --quiet --check .
run-clang-tidy-14 -p build -quiet -j "$(nproc)" -extra-arg=-Wno-error "^$PWD/(?!build)" \
  >build/clang-tidy.log 2>&1 || {
  grep -A4 -E 'error:|warning:' build/clang-tidy.log >&2
  exit 1
}
