# shellcheck shell=bash
source "$(dirname "${BASH_SOURCE[0]}")/../../ops/lib/packages.sh"

# build_with_tests FOLDER [SANITIZERS]: run from the root of the repository.
build_with_tests() {
  ops/install-deps
  ensure_packages libcunit1-dev libhiredis-dev libpq-dev
  cmake -S . -B "$1" -DDK_TESTS=ON -DDK_SANITIZE="${2:-}" --log-level=WARNING >/dev/null
  cmake --build "$1" --parallel "$(nproc)" >"$1/build.log" 2>&1 || {
    tail -n 60 "$1/build.log" >&2
    return 1
  }
}
