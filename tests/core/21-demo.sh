#!/usr/bin/env bash
# The demo that the README starts with.
set -euo pipefail

ops/demo >build/demo.out
grep -qx '1006,CUS-0315,parka,S,129.00,3,4' build/demo.out
