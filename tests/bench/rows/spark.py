"""The file of the `dimkey assign` rows in Spark, against anti-join, row_number and join. Every
side runs once, in a JVM of its own with all the cores, on empty dimensions. Its heap is touched
first, as that of a running executor would be."""

import shutil
from dataclasses import replace
from pathlib import Path

from harness import Bench, Dimkey, Outcome, compare, row, shell
from rows.assign import duckdb, make_job

SUBMIT = """source tests/lib/java.sh; source tests/lib/spark.sh; ensure_java_jars
    home=$(ensure_spark 3.5)
    cd "$3"
    SPARK_HOME=$home SPARK_LOCAL_IP=127.0.0.1 SPARK_LOCAL_DIRS=. "$home/bin/spark-submit" \
      --master 'local[*]' --driver-memory 8g \
      --driver-java-options '-XX:+UseParallelGC -Xms4g -XX:+AlwaysPreTouch' \
      --conf spark.ui.enabled=false --conf spark.log.level=ERROR \
      --conf spark.sql.shuffle.partitions=$((2 * $(nproc))) \
      --jars "$DIMKEY_JAVA_JARS/dimkey-spark.jar" --class io.dimkey.bench.SparkFacts \
      "$DIMKEY_JAVA_JARS/dimkey-tests.jar" "$@" 2>log || { tail -n 40 log >&2; exit 1; }"""


def run(bench: Bench, side: str, facts: Path, *address: str) -> float:
    folder = bench.folder()
    seconds = float(shell(SUBMIT, side, facts, folder, *address))
    if side != "copy":
        shell('cd "$1"; { echo header; cat keyed/part-*; } >keyed.csv', folder)
        duckdb("check", facts, folder / "keyed.csv")
    shutil.rmtree(folder)
    return seconds


@row("that file in Spark, against anti-join, row_number and join", must=2, aim=3)
def spark(bench: Bench) -> Outcome:
    facts = make_job(bench).facts
    with Dimkey(bench) as server:
        seconds = {"dimkey": run(bench, "dimkey", facts, server.address)}
    seconds |= {side: run(bench, side, facts) for side in ("joins", "broadcasts")}
    outcome = compare(seconds, "s", lower_is_better=True)
    floor = run(bench, "copy", facts)
    return replace(outcome, figures=f"{outcome.figures}; reading and writing alone {floor:.3g} s")
