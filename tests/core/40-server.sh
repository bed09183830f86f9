#!/usr/bin/env bash
# The server as strangers' tools see it: plain gRPC, grpcurl, Prometheus and a browser.
set -euo pipefail
source tests/lib/venv.sh

tools=${XDG_CACHE_HOME:-$HOME/.cache}/dimkey/server-tools
mkdir -p "$tools"
PATH=$PATH:$tools/usr/bin:$tools/grpcurl/bin
ensure_packages chromium chromium-driver openssl protobuf-compiler

# Unpacked, because installing the package would start a Prometheus server.
if ! command -v promtool >/dev/null; then
  package=$(apt-cache search --names-only '^(promtool|prometheus)$' | sort | tail -1 | cut -d' ' -f1)
  (cd "$tools" && apt-get download -qq "$package" && dpkg -x ./*.deb . && rm ./*.deb)
fi
# Debian has no grpcurl. Without it one test is skipped; the others use reflection too.
if ! command -v grpcurl >/dev/null && command -v micromamba >/dev/null; then
  micromamba create -y -q -p "$tools/grpcurl" -c conda-forge grpcurl
fi

ensure_venv tests/server/requirements.txt
pytest -q -rs -p no:cacheprovider tests/server "$@"
