# shellcheck shell=bash
source "$(dirname "${BASH_SOURCE[0]}")/java.sh"
source "$(dirname "${BASH_SOURCE[0]}")/venv.sh"

# ensure_spark 3.5|4: prints a cached SPARK_HOME, unpacked from PyPI's source archive of pyspark.
# Spark 4 runs on the Java of the PATH. Spark 3.5 cannot, so its home names Debian's Java 17.
ensure_spark() (
  set -euo pipefail
  declare -A releases=([3.5]=3.5.10 [4]=4.3.0)
  local release=${releases[$1]} home download java_17
  home=${XDG_CACHE_HOME:-$HOME/.cache}/dimkey/spark-$release
  mkdir -p "$(dirname "$home")"
  exec 9>"$home.lock"
  flock 9
  require_java
  ensure_packages procps
  [ "$1" != 3.5 ] || java_17=$(ensure_java_17)
  if [ ! -d "$home" ]; then
    ensure_venv /dev/null >&2
    download=$(mktemp -d "$home.XXXXXX")
    trap 'rm -rf "$download"' EXIT
    pip download --quiet --disable-pip-version-check --no-cache-dir --no-deps \
      --dest "$download" "pyspark==$release" >&2
    tar -xzf "$download"/pyspark-*.tar.gz -C "$download" --strip-components=1
    mkdir -p "$download/deps/python"
    mv "$download/lib" "$download/pyspark" "$download/deps/python"
    touch "$download/deps/RELEASE"
    if [ "$1" = 3.5 ]; then
      mkdir -p "$download/deps/conf"
      echo "JAVA_HOME=$java_17" >"$download/deps/conf/spark-env.sh"
    fi
    mv "$download/deps" "$home"
  fi
  echo "$home"
)

# submit_to_two_executors 3.5|4 ARGUMENT...: a spark-submit whose executors are processes of their
# own, on loopback. Spark's log is shown only after a failure.
submit_to_two_executors() {
  declare -A scala=([3.5]=2.12 [4]=2.13)
  local home log=build/spark-$1.log
  home=$(ensure_spark "$1") || return
  SPARK_HOME=$home SPARK_SCALA_VERSION=${scala[$1]} \
    SPARK_LOCAL_IP=127.0.0.1 SPARK_LOCAL_HOSTNAME=localhost "$home/bin/spark-submit" \
    --master 'local-cluster[2,1,1024]' --driver-java-options "$QUICK_JVM" \
    --conf "spark.executor.extraJavaOptions=$QUICK_JVM" \
    --conf spark.ui.enabled=false --conf spark.log.level=WARN \
    --conf spark.locality.wait=0 --conf spark.sql.shuffle.partitions=2 \
    --conf "spark.sql.warehouse.dir=$PWD/build/spark-warehouse" "${@:2}" 2>"$log" || {
    tail -n 50 "$log" >&2
    return 1
  }
}
