# shellcheck shell=bash
source "$(dirname "${BASH_SOURCE[0]}")/java.sh"

# ensure_kafka: fetches a broker's jars from Maven Central once, and exports $DIMKEY_KAFKA_JARS.
ensure_kafka() {
  local pom jars
  pom=$(dirname "${BASH_SOURCE[0]}")/../cluster/pom.xml
  jars=${XDG_CACHE_HOME:-$HOME/.cache}/dimkey/kafka-$(sha256sum <"$pom" | cut -c1-12)
  require_java || return
  ensure_packages openssl
  if [ ! -e "$jars/complete" ]; then
    mvn --quiet --batch-mode -f "$pom" -DoutputDirectory="$jars" \
      org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies >&2
    touch "$jars/complete"
  fi
  export DIMKEY_KAFKA_JARS=$jars
}
