# shellcheck shell=bash

# require_toolchain: fails, and says what to do, unless $CC (or cc) and cmake can build dimkey.
require_toolchain() {
  local compiler gcc clang cmake faults=()
  read -ra compiler <<<"${CC:-cc}"
  read -r gcc clang < <("${compiler[@]}" -E -P - 2>/dev/null <<<'__GNUC__ __clang_major__') || true
  if [[ ${clang:-} =~ ^[0-9]+$ ]]; then
    [ "$clang" -ge 22 ] || faults+=("${compiler[0]} is Clang $clang")
  elif [[ ${gcc:-} =~ ^[0-9]+$ ]]; then
    [ "$gcc" -ge 16 ] || faults+=("${compiler[0]} is GCC $gcc")
  else
    faults+=("there is no working ${compiler[0]}")
  fi
  cmake=$(cmake --version 2>/dev/null | sed -n '1s/^cmake version //p') || true
  if [ -z "$cmake" ]; then
    faults+=("there is no working cmake")
  elif ! printf '4.4\n%s\n' "$cmake" | sort --version-sort --check=quiet; then
    faults+=("cmake is $cmake")
  fi
  [ ${#faults[@]} -gt 0 ] || return 0

  cat >&2 <<END
Building dimkey needs GCC 16 and CMake 4.4, or later ones, but:
$(printf '  %s\n' "${faults[@]}")
Those of Debian 12 and Ubuntu 24.04 are too old. With micromamba or conda, get conda-forge's:
  micromamba create -y -p ~/gcc16 -c conda-forge gcc=16
  micromamba create -y -p ~/cmake4 -c conda-forge cmake=4.4
  export CC="\$HOME/gcc16/bin/gcc --sysroot=/" PATH=\$HOME/cmake4/bin:\$PATH
docs/install.md says more.
END
  return 1
}
