# shellcheck shell=bash
source "$(dirname "${BASH_SOURCE[0]}")/venv.sh"

# ensure_spark 3.5|4: prints a cached SPARK_HOME, unpacked from PyPI's source archive of pyspark.
ensure_spark() (
  set -euo pipefail
  declare -A releases=([3.5]=3.5.10 [4]=4.0.5)
  local release=${releases[$1]} home download
  home=${XDG_CACHE_HOME:-$HOME/.cache}/dimkey/spark-$release
  mkdir -p "$(dirname "$home")"
  exec 9>"$home.lock"
  flock 9
  if [ ! -d "$home" ]; then
    ensure_packages default-jre-headless procps
    ensure_venv /dev/null >&2
    download=$(mktemp -d "$home.XXXXXX")
    trap 'rm -rf "$download"' EXIT
    pip download --quiet --disable-pip-version-check --no-cache-dir --no-deps \
      --dest "$download" "pyspark==$release" >&2
    tar -xzf "$download"/pyspark-*.tar.gz -C "$download" --strip-components=1
    mkdir -p "$download/deps/python"
    mv "$download/lib" "$download/pyspark" "$download/deps/python"
    touch "$download/deps/RELEASE"
    mv "$download/deps" "$home"
  fi
  echo "$home"
)
