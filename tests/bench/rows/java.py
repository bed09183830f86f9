"""The Java client in one warm thread, against one C client at its best batch size."""

import subprocess
from collections.abc import Callable
from functools import partial
from subprocess import PIPE

from harness import Bench, Dimkey, Keys, Outcome, compare, medians, row, shell

KEYS = 5_000_000
LOOKUPS = 5_000_000
WARM_UP_ROUNDS = 4


def fill(bench: Bench) -> Keys:
    keys = Keys(bench.cleanup.enter_context(Dimkey(bench)))
    keys.create(bench.scaled(KEYS))
    keys.server.settle()
    return keys


def start_java(bench: Bench) -> subprocess.Popen[str]:
    """One JVM serves all rounds. Its heap is touched first, as that of a long job would be."""
    jars = shell('source tests/lib/java.sh; ensure_java_jars; echo "$DIMKEY_JAVA_JARS"').strip()
    line = ["java", "-Xms2g", "-XX:+AlwaysPreTouch", "-cp", "dimkey-client.jar:dimkey-tests.jar"]
    line += ["io.dimkey.bench.Lookups", str(bench.scaled(LOOKUPS)), bench.once(fill).server.address]
    java = subprocess.Popen(line, cwd=jars, stdin=PIPE, stdout=PIPE, text=True)
    return bench.cleanup.enter_context(java)


def against_c(bench: Bench, form: str) -> Outcome:
    keys, java = bench.once(fill), bench.once(start_java)

    def java_rate() -> float:
        assert java.stdin and java.stdout
        print(form, file=java.stdin, flush=True)
        return float(java.stdout.readline())

    def c_rate(batch: int) -> float:
        return keys.look_up(clients=1, batch=batch).rate

    for _ in range(WARM_UP_ROUNDS):
        java_rate()
    sides: dict[str, Callable[[], float]] = {"Java": java_rate}
    sides |= {f"C at {batch:,}": partial(c_rate, batch) for batch in (1000, 16_384)}
    return compare(medians(sides), "keys/s")


@row("Java on a column", must=0.6, aim=0.9)
def column(bench: Bench) -> Outcome:
    return against_c(bench, "column")


@row("Java on a list of String", must=0.6, aim=0.9)
def strings(bench: Bench) -> Outcome:
    return against_c(bench, "list")


@row("Java, a row at a time")
def rows(bench: Bench) -> Outcome:
    return against_c(bench, "rows")
