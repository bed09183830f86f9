#!/bin/bash
# PySpark, through one spark-submit with two executor processes. It also checks that all interfaces
# give the same ids. Arguments go to pytest.
set -euo pipefail
source tests/lib/java.sh
source tests/lib/python.sh
source tests/lib/spark.sh
ensure_packages libfaketime
ensure_java_jars
ensure_python_client

PYSPARK_PYTHON=$(command -v python)
export PYSPARK_PYTHON PYTHONPATH=$PYTHONPATH:$PWD/clients/python/tests/spark
submit_to_two_executors 4 --conf spark.python.daemon.module=warm_daemon \
  --jars "$DIMKEY_JAVA_JARS/dimkey-spark.jar,$DIMKEY_JAVA_JARS/dimkey-mapreduce.jar" \
  clients/python/tests/spark/submit.py --quiet --tb=short --disable-warnings \
  clients/python/tests/{spark,interfaces} "$@"
