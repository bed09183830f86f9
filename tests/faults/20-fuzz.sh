#!/usr/bin/env bash
# 20-fuzz.sh [BUILD [TIMES]]: every fuzz target on seeded inputs, TIMES as many as in the quick set.
set -euo pipefail
build=${1:-build}
FUZZ_SCRATCH=$(mktemp -d -p /dev/shm)
export FUZZ_SCRATCH LC_ALL=C
trap 'rm -rf "$FUZZ_SCRATCH"' EXIT
tests/faults/fuzz/seed "$build/fuzz_recorder"

failed=0
for plan in backup:50000 columns:200000 csv:20000 journal:20000 mutation:30000 record:10000 \
  request:50000 text:100000 values:100000; do
  target=${plan%:*} runs=$((${plan#*:} * ${2:-1}))
  if "$build/fuzz" "$target" $runs "$FUZZ_SCRATCH/seeds/$target"/*; then
    echo "fuzz $target: $runs inputs passed"
  else
    cp "$FUZZ_SCRATCH/last-input" "$build/fuzz-$target-input"
    echo "fuzz $target: FAILED; the last input is $build/fuzz-$target-input"
    failed=1
  fi
done
exit $failed
