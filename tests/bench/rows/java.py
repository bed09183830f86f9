"""The Java client in one warm thread, against one C client at its best batch size."""

from collections.abc import Callable
from functools import partial
from subprocess import PIPE, Popen

from harness import Bench, Outcome, compare, medians, row, shell
from rows.python import fill_dimkey

LOOKUPS = 5_000_000
WARM_UP_ROUNDS = 4


def start_java(bench: Bench) -> Callable[[str], float]:
    """Gives a way to time one round of a form. One JVM serves them all, with its heap touched and
    its code compiled first, as in a long job."""
    jars = shell('source tests/lib/java.sh; ensure_java_jars; echo "$DIMKEY_JAVA_JARS"').strip()
    line = ["java", "-Xms2g", "-XX:+AlwaysPreTouch", "-cp", "dimkey-client.jar:dimkey-tests.jar"]
    line += [
        "io.dimkey.bench.Lookups",
        str(bench.scaled(LOOKUPS)),
        bench.once(fill_dimkey).server.address,
    ]
    java = bench.cleanup.enter_context(Popen(line, cwd=jars, stdin=PIPE, stdout=PIPE, text=True))

    def rate(form: str) -> float:
        assert java.stdin and java.stdout
        print(form, file=java.stdin, flush=True)
        return float(java.stdout.readline())

    for form in ["rows", "list", "column"] * WARM_UP_ROUNDS:
        rate(form)
    return rate


def against_c(bench: Bench, form: str) -> Outcome:
    keys = bench.once(fill_dimkey)

    def c_rate(batch: int) -> float:
        return keys.look_up(clients=1, batch=batch).rate

    sides = {"Java": partial(bench.once(start_java), form)}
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
