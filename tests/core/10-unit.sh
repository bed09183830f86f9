#!/usr/bin/env bash
set -euo pipefail
ctest --test-dir build --parallel "$(nproc)" --output-on-failure
