#!/bin/bash
# PySpark 3.5 and 4, each through one spark-submit with two executor processes. The first
# also checks that all interfaces give the same ids. Arguments go to pytest.
set -euo pipefail
source tests/lib/java.sh
source tests/lib/python.sh
source tests/lib/spark.sh
ensure_java_jars
ensure_python_client

PYSPARK_PYTHON=$(command -v python)
export PYSPARK_PYTHON PYTHONPATH=$PYTHONPATH:$PWD/clients/python/tests/spark
for version in ${SPARK_VERSIONS:-3.5 4}; do
  echo "PySpark $version"
  folders=(clients/python/tests/spark)
  [ "$version" != 3.5 ] || folders+=(clients/python/tests/interfaces)
  submit_to_two_executors "$version" --conf spark.python.daemon.module=warm_daemon \
    --jars "$DIMKEY_JAVA_JARS/dimkey-spark.jar,$DIMKEY_JAVA_JARS/dimkey-mapreduce.jar" \
    clients/python/tests/spark/submit.py --quiet --tb=short --disable-warnings "${folders[@]}" "$@"
done
