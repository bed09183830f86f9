# shellcheck shell=bash
# What an installed dimkey must do. They run in a scratch folder, with `dimkey` on the path.

# expect WHAT ACTUAL EXPECTED
expect() {
  [ "$2" = "$3" ] && echo "ok: $1" && return
  printf 'FAILED: %s\n  got:      %s\n  expected: %s\n' "$1" "$2" "$3" >&2
  exit 1
}

# start_server COMMAND...: sets $address. It is stopped when the shell exits.
start_server() {
  mkfifo ready
  "$@" >ready 2>server.log &
  server=$!
  trap 'kill "$server"; wait "$server"' EXIT
  read -r _ _ address <ready || { cat server.log >&2 && exit 1; }
}

# check_main_job OPTION...: the options name a store.
check_main_job() {
  printf 'code,day\nA-7,2024-03-01\nB-2,2024-03-01\nA-7,2024-03-02\n' >facts.csv
  expect "assign with $1" "$(dimkey assign facts.csv --key customer=code --create "$@" | cut -d, -f3 | xargs)" \
    "customer_sk 1 2 1"
}

# check_no_search_paths PREFIX: the loader must look for libraries only where the system has them.
check_no_search_paths() {
  local sections
  sections=$(readelf --dynamic "$1/bin/dimkey" "$(find "$1/lib" -name libdimkey.so)")
  expect "nothing has an RPATH" "$(grep -E 'R(UN)?PATH' <<<"$sections")" ""
}

# check_c_programs EXAMPLES_FOLDER: after start_server. With the distribution's own gcc and cmake.
check_c_programs() {
  local -x PATH=/usr/bin:/bin CC=gcc
  local flags
  read -ra flags < <(pkg-config --cflags --libs dimkey)
  gcc -std=c99 -Wall -Wextra -pedantic -Werror "$1/keys.c" "${flags[@]}" -o keys
  expect "a C program built with pkg-config" "$(./keys "$address" | xargs)" "1 2 1"
  cmake -S "$1" -B example >/dev/null
  cmake --build example >/dev/null
  expect "a C program built with CMake" "$(example/keys "$address" | xargs)" "1 2 1"
}
