#!/usr/bin/env bash
# The unit tests under ASan with UBSan, and those with threads under TSan.
set -euo pipefail
source tests/lib/build.sh

build_with_tests build-asan address,undefined
ctest --test-dir build-asan --parallel "$(nproc)" --output-on-failure

build_with_tests build-tsan thread
TSAN_OPTIONS="halt_on_error=1 suppressions=$PWD/tests/core/tsan-suppressions.txt" \
  setarch --addr-no-randomize \
  ctest --test-dir build-tsan --parallel "$(nproc)" --output-on-failure --tests-regex concurrent
