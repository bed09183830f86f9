#!/usr/bin/env bash
# Tests dimkey-spark.jar through spark-submit, with two executor processes, on Spark 3.5 and 4.
set -euo pipefail
source tests/lib/java.sh
source tests/lib/spark.sh
ensure_java_jars

jars=$DIMKEY_JAVA_JARS
junit=$(echo "$jars"/lib/junit-platform-console-standalone-*.jar)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cat >"$scratch/log4j2.properties" <<'END'
rootLogger.level = off
rootLogger.appenderRef.console.ref = console
appender.console.type = Console
appender.console.name = console
END
declare -A scala=([3.5]=2.12 [4]=2.13)

for version in ${SPARK_VERSIONS:-3.5 4}; do
  echo "Spark $version"
  home=$(ensure_spark "$version")
  SPARK_HOME=$home SPARK_SCALA_VERSION=${scala[$version]} SPARK_CONF_DIR=$scratch \
    SPARK_LOCAL_IP=127.0.0.1 SPARK_LOCAL_HOSTNAME=localhost \
    run_junit io.dimkey.tests.spark "$home/bin/spark-submit" \
    --master 'local-cluster[2,1,1024]' --driver-java-options "$QUICK_JVM" \
    --conf "spark.executor.extraJavaOptions=$QUICK_JVM" --conf spark.ui.enabled=false \
    --conf spark.sql.shuffle.partitions=4 --conf "spark.sql.warehouse.dir=$scratch/warehouse" \
    --jars "$jars/dimkey-spark.jar,$jars/dimkey-examples.jar,$jars/dimkey-tests.jar" \
    --class org.junit.platform.console.ConsoleLauncher "$junit"
done
