#!/usr/bin/env bash
# Lints all Java, and tests the shaded client against real servers.
set -euo pipefail
source tests/lib/java.sh
ensure_packages libfaketime openssl procps
ensure_java_jars
[ -n "${ONLY:-}" ] || maven -Phbase spotless:check checkstyle:check

jars=$DIMKEY_JAVA_JARS
# shellcheck disable=SC2086
run_junit io.dimkey.tests.client java $QUICK_JVM \
  -cp "$jars/dimkey-client.jar:$jars/dimkey-examples.jar:$jars/dimkey-tests.jar:$jars/lib/*" \
  org.junit.platform.console.ConsoleLauncher
