#!/usr/bin/env bash
# Tests dimkey-mapreduce.jar on Hadoop's local job runner, and with faults on YARN.
set -euo pipefail
source tests/lib/java.sh
ensure_packages libfaketime procps
ensure_java_jars

jars=$DIMKEY_JAVA_JARS
JAVA_HOME=$(dirname "$(dirname "$(readlink -f "$(command -v java)")")")
export JAVA_HOME HADOOP_OPTS=$QUICK_JVM
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" # YARN keeps its files below the working folder
echo "127.0.0.1 localhost $(hostname)" >hosts # and talks to itself by this machine's name
echo "handlers=" >logging.properties
# shellcheck disable=SC2086
run_junit io.dimkey.tests.mapreduce java $QUICK_JVM --add-opens java.base/java.lang=ALL-UNNAMED \
  -Djdk.net.hosts.file="$scratch/hosts" -Djava.util.logging.config.file=logging.properties \
  -cp "$jars/dimkey-mapreduce.jar:$jars/dimkey-examples.jar:$jars/dimkey-tests.jar:$jars/lib/*" \
  org.junit.platform.console.ConsoleLauncher
