"""The file of the `dimkey assign` rows on Hadoop's local job runner with all the cores, against a
job that only copies its lines. Each job runs once, and its time includes the JVM's start."""

import shutil
from pathlib import Path

from harness import Bench, Dimkey, Outcome, compare, row, shell, timed
from rows.assign import MEMBERS, duckdb, make_job

HADOOP = """source tests/lib/java.sh; ensure_java_jars; cd "$DIMKEY_JAVA_JARS"
    HADOOP_OPTS='-Xms2g -XX:+UseParallelGC' hadoop jar $1 -Dhadoop.tmp.dir="$3/tmp" \
      -Dmapreduce.local.{map,reduce}.tasks.maximum="$(nproc)" -Dmapreduce.job.reduces="$(nproc)" \
      -Dmapreduce.client.progressmonitor.pollinterval=50 "$2" "$3/out" "${@:4}" 2>"$3/log" ||
      { tail -n 40 "$3/log" >&2; exit 1; }"""


def make_facts(bench: Bench) -> Path:
    shell("source tests/lib/java.sh; ensure_java_jars")
    return make_job(bench).facts


def copy_seconds(bench: Bench) -> float:
    facts, folder = bench.once(make_facts), bench.folder()
    seconds = timed(
        lambda: shell(HADOOP, "dimkey-tests.jar io.dimkey.bench.HadoopCopy", facts, folder)
    )
    shutil.rmtree(folder)
    return seconds


def against_copy(bench: Bench, server: Dimkey, *options: str) -> Outcome:
    facts, folder = bench.once(make_facts), bench.folder()
    flags = [f"--server={server.address}", "--create", *(f"--key={n}={n}" for n in MEMBERS)]
    seconds = timed(lambda: shell(HADOOP, "dimkey-mapreduce.jar", facts, folder, *flags, *options))
    shell('cd "$1"; { echo header; tail -q -n +2 out/part-*; } >keyed.csv', folder)
    duckdb("check", facts, folder / "keyed.csv")
    shutil.rmtree(folder)
    return compare({"dimkey": seconds, "copy": bench.once(copy_seconds)}, "s", lower_is_better=True)


def two_phases(bench: Bench) -> list[Outcome]:
    with Dimkey(bench) as server:
        return [against_copy(bench, server) for _ in range(2)]


@row("MapReduce against a copy: two phases, first run")
def first_run(bench: Bench) -> Outcome:
    return bench.once(two_phases)[0]


@row("MapReduce against a copy: two phases, rerun")
def rerun(bench: Bench) -> Outcome:
    return bench.once(two_phases)[1]


@row("MapReduce against a copy: no reducers, first run")
def mappers_alone(bench: Bench) -> Outcome:
    with Dimkey(bench) as server:
        return against_copy(bench, server, "--reducers=0")
