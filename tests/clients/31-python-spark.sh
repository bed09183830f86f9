#!/bin/bash
# PySpark 3.5 and 4, each through one spark-submit with two executor processes. The first
# also checks that all interfaces give the same ids.
set -euo pipefail
source tests/lib/java.sh
source tests/lib/python.sh
source tests/lib/spark.sh
ensure_java_jars
ensure_python_client

# submit SPARK SCALA PYTEST_ARGUMENT...
submit() {
  local home log=$PWD/build/pyspark-$1.log
  home=$(ensure_spark "$1")
  SPARK_HOME=$home SPARK_SCALA_VERSION=$2 SPARK_LOCAL_IP=127.0.0.1 PYSPARK_PYTHON=$(command -v python) \
    "$home/bin/spark-submit" --master 'local-cluster[2,1,1024]' \
    --properties-file clients/python/tests/spark/spark.conf \
    --jars "$DIMKEY_JAVA_JARS/dimkey-spark.jar" \
    clients/python/tests/spark/submit.py --quiet --tb=short --disable-warnings "${@:3}" 2>"$log" || {
    tail -n 50 "$log" >&2
    return 1
  }
}

submit 3.5 2.12 clients/python/tests/{spark,interfaces} "$@"
submit 4 2.13 clients/python/tests/spark "$@"
