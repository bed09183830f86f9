#!/usr/bin/env bash
# The tree that `cmake --install` makes, used from outside the checkout.
set -euo pipefail
source ops/lib/packages.sh
source tests/install/checks.sh
ensure_packages cmake gcc groff-base

rm -rf build/installed
prefix=$PWD/build/installed
cmake --install build --prefix "$prefix" >/dev/null
expect "docs/c.md shows the example" "$(awk '/^```/ && shown { exit } shown; /^```c$/ { shown = 1 }' docs/c.md)" \
  "$(cat clients/c/examples/keys.c)"

mkdir "$prefix/scratch"
cd "$prefix/scratch"
library=$(find "$prefix" -name libdimkey.so)
export PATH=$prefix/bin:$PATH CMAKE_PREFIX_PATH=$prefix
export LD_LIBRARY_PATH=${library%/*} PKG_CONFIG_PATH=${library%/*}/pkgconfig

start_server dimkey serve --config "$prefix/share/dimkey/serve.conf" --data served --create \
  --listen 127.0.0.1:0
check_main_job --data embedded
check_main_job --server "${address:?}"
check_c_programs "$prefix/share/doc/dimkey/examples"

expect "the library exports what its headers declare, and no more" \
  "$(nm -D --defined-only --format=just-symbols "$library" | sort)" \
  "$(grep -rhoP '^(?!typedef).*\K\bdk_\w+(?=\()' "$prefix/include" | sort)"
expect "the library links no part of the server" "$(ldd "$library" | grep -cE 'leveldb|icu|rdkafka')" 0

zcat "$prefix/share/man/man1/dimkey.1.gz" | groff -man -ww -Tascii -P-cbou >manual 2>warnings
expect "the manual page is valid" "$(cat warnings)" ""
expect "it describes subcommands" "$(grep -cx ' *dimkey access token' manual)" 1
expect "it has the common options once" "$(grep -c -- '^ *--store-id=UUID' manual)" 1

# shellcheck source=ops/packaging/completion.bash
source "$prefix/share/bash-completion/completions/dimkey"
completions() {
  COMP_WORDS=(dimkey "$@") COMP_CWORD=$#
  _dimkey dimkey
  echo "${COMPREPLY[*]}"
}
expect "a command is completed" "$(completions --data x ass)" assign
expect "a subcommand is completed" "$(completions access rev)" revoke
expect "an option is completed" "$(completions assign facts.csv --max-n)" --max-new
expect "a file is left to the shell" "$(completions assign li)" ""
