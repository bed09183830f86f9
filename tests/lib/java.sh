# shellcheck shell=bash
source "$(dirname "${BASH_SOURCE[0]}")/../../ops/lib/packages.sh"

java_project=$(cd "$(dirname "${BASH_SOURCE[0]}")/../../clients/java" && pwd)

# Short runs are over before the optimising compiler pays for itself.
QUICK_JVM="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xshare:auto"

# require_java: fails unless Java 25 and Maven are on the PATH. Debian's own are too old to install.
# Maven's version is checked by the build.
require_java() {
  local release
  release=$(java --version 2>/dev/null | sed -n '1s/^[^0-9]*\([0-9]*\).*/\1/p' || true)
  if [ "${release:-0}" -lt 25 ]; then
    echo "needs JDK 25 or later on the PATH, such as Temurin; found ${release:-none}" >&2
    return 1
  fi
  if ! command -v mvn >/dev/null; then
    echo "needs Maven 3.10 or later on the PATH, from maven.apache.org; found none" >&2
    return 1
  fi
}

# ensure_java_17: prints the home of Debian's Java 17, for programs that cannot run on 25.
ensure_java_17() {
  ensure_packages openjdk-17-jre-headless >&2 || return
  echo "/usr/lib/jvm/java-17-openjdk-$(dpkg --print-architecture)"
}

maven() {
  MAVEN_OPTS=$QUICK_JVM mvn --batch-mode --quiet --file "$java_project/pom.xml" -Ptests "$@" >&2
}

# ensure_java_jars: builds the jars if a source has changed, and names their folder in
# $DIMKEY_JAVA_JARS. Its lib/ holds Hadoop and JUnit. Also puts a `hadoop` on the PATH that knows `jar`.
ensure_java_jars() {
  export DIMKEY_JAVA_JARS=$java_project/target/jars
  export PATH=$java_project/tests/bin:$PATH
  local sources
  require_java || return
  sources=$(find "$java_project" "$java_project/../../proto" -name target -prune -o \
    \( -name '*.java' -o -name pom.xml -o -name '*.proto' \) -print0 | sort -z | xargs -0 cat | sha256sum)
  [ "$(cat "$DIMKEY_JAVA_JARS/sources" 2>/dev/null)" != "$sources" ] || return 0
  maven package || return
  mkdir -p "$DIMKEY_JAVA_JARS"
  ln -sfn "$java_project"/*/target/dimkey-*.jar "$java_project/tests/target/lib" "$DIMKEY_JAVA_JARS"
  echo "$sources" >"$DIMKEY_JAVA_JARS/sources"
}

# ensure_hbase_jars: builds the benchmark's driver for HBase, and fetches HBase itself.
ensure_hbase_jars() {
  require_java || return
  maven -Phbase --projects :dimkey-hbase-load package
}

# run_junit PACKAGE LAUNCHER...: runs a package of clients/java/tests, or those of its classes
# whose names match $ONLY. The launcher is a command that starts JUnit's ConsoleLauncher.
run_junit() {
  "${@:2}" execute --select-package "$1" --include-classname ".*${ONLY:-}.*Test" \
    --fail-if-no-tests --disable-banner --disable-ansi-colors --details=tree \
    --include-engine junit-jupiter --config junit.jupiter.execution.timeout.default=5m
}
