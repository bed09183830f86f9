#!/usr/bin/env bash
# The benchmark's types, and one tiny row to show that its harness and driver still run.
set -euo pipefail
source tests/lib/venv.sh
ensure_venv tests/requirements.txt

MYPYPATH=tests/bench mypy --strict --explicit-package-bases --cache-dir build/mypy-bench \
  -p harness -p rows -m chart
tests/bench/run --json --scale 0.002 "composite keys" |
  python -c 'import json, sys; (row,) = json.load(sys.stdin); assert row["ratio"] > 0'
