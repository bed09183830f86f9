#!/usr/bin/env bash
# Tests dimkey-spark.jar through spark-submit, with two executor processes, on Spark 3.5 with
# Java 17, and on the latest Spark with Java 25.
set -euo pipefail
source tests/lib/java.sh
source tests/lib/spark.sh
ensure_packages libfaketime
ensure_java_jars

jars=$DIMKEY_JAVA_JARS
for version in ${SPARK_VERSIONS:-3.5 4}; do
  echo "Spark $version"
  run_junit io.dimkey.tests.spark submit_to_two_executors "$version" \
    --jars "$jars/dimkey-spark.jar,$jars/dimkey-examples.jar,$jars/dimkey-tests.jar" \
    --class org.junit.platform.console.ConsoleLauncher \
    "$jars"/lib/junit-platform-console-standalone-*.jar
done
