#!/usr/bin/env bash
# The unit, end-to-end and server tests and the fuzz targets under ASan with UBSan, and the unit tests
# with threads under TSan.
set -euo pipefail
source tests/lib/build.sh

# A report fails this script even where a test expected the command to fail, or killed the server.
reports=$(mktemp -d)
show_reports() {
  local status=$?
  if [ -n "$(ls "$reports")" ]; then
    head -n 60 "$reports"/* >&2
    status=1
  fi
  rm -rf "$reports"
  exit "$status"
}
trap show_reports EXIT
chmod 1777 "$reports" # some tests run the command as another user

build_with_tests build-asan address,undefined
(
  export DIMKEY=$PWD/build-asan/dimkey
  export ASAN_OPTIONS=log_path=$reports/asan UBSAN_OPTIONS=log_path=$reports/ubsan:print_stacktrace=1
  export LSAN_OPTIONS=suppressions=$PWD/tests/core/lsan-suppressions.txt:print_suppressions=0
  ctest --test-dir build-asan --parallel "$(nproc)" --output-on-failure
  tests/faults/20-fuzz.sh build-asan
  tests/core/20-e2e.sh tests/e2e -m 'not unsanitized'
  tests/core/40-server.sh -m 'not unsanitized'
)

build_with_tests build-tsan thread
TSAN_OPTIONS="halt_on_error=1 suppressions=$PWD/tests/core/tsan-suppressions.txt" \
  setarch --addr-no-randomize \
  ctest --test-dir build-tsan --parallel "$(nproc)" --output-on-failure --tests-regex concurrent
