#!/usr/bin/env bash
# Three nodes on three real brokers.
set -euo pipefail
source tests/lib/kafka.sh
source tests/lib/python.sh
source tests/lib/spark.sh

ensure_kafka
DIMKEY_SPARK_HOME=$(ensure_spark 4)
ensure_python_client
DIMKEY_SPARK_PYTHON=$(command -v python)
export DIMKEY_SPARK_HOME DIMKEY_SPARK_PYTHON
ensure_venv tests/cluster/requirements.txt
python -m pytest --quiet tests/cluster "$@"
