#!/usr/bin/env bash
# The .deb must run on a machine that has only the distribution's libraries, which are older than
# the compiler's. tests/install/fresh-root proves that at length.
set -euo pipefail
source ops/lib/packages.sh
source tests/install/checks.sh
ensure_packages dpkg-dev file

rm -rf build/package
(cd build && umask 022 && cpack -B package >/dev/null)
cd build/package
dpkg-deb --extract dimkey_*.deb root
check_no_search_paths root/usr

depends=$(dpkg-deb --field dimkey_*.deb Depends | tr , '\n' | awk '{ print $1 }')
expect "it depends on libraries and on the zones' rules" \
  "$(grep -cE '^(libc6|libgrpc.*|libleveldb.*|tzdata)$' <<<"$depends")" 4

# A newer compiler's runtime may have taken the place of the one that the distribution ships.
mkdir stock
dpkg --listfiles libgcc-s1 libstdc++6 | grep -E '\.so[.0-9]*$' |
  xargs -I{} find {} -type f -exec cp {} stock ';'
/sbin/ldconfig -n stock
export LD_LIBRARY_PATH=$PWD/stock PATH=$PWD/root/usr/bin:$PATH
for file in root/usr/bin/dimkey "$(find root -name libdimkey.so)"; do
  loaded=$(ldd -r "$file" 2>&1)
  expect "${file##*/} loads the distribution's libstdc++" "$(grep -c '/stock/libstdc++' <<<"$loaded")" 1
  expect "${file##*/} finds every symbol" "$(grep -E 'not found|undefined symbol' <<<"$loaded")" ""
done
check_main_job --data embedded
