"""The Java client in one warm thread, against one C client at its best batch size."""

from functools import partial

from harness import Bench, Dimkey, Keys, Outcome, compare, medians, row, shell

KEYS = 5_000_000
LOOKUPS = 5_000_000


def fill(bench: Bench) -> Keys:
    keys = Keys(bench.cleanup.enter_context(Dimkey(bench)))
    keys.create(bench.scaled(KEYS))
    keys.server.settle()
    return keys


def against_c(bench: Bench, form: str) -> Outcome:
    keys = bench.once(fill)
    script = """source tests/lib/java.sh; ensure_java_jars; cd "$DIMKEY_JAVA_JARS"
        java -Xms3g -cp dimkey-client.jar:dimkey-tests.jar io.dimkey.bench.Lookups "$@" """

    def c_rate(batch: int) -> float:
        return keys.look_up(clients=1, batch=batch).rate

    rates = {"Java": float(shell(script, form, bench.scaled(LOOKUPS), keys.server.address))}
    rates |= medians({f"C at {batch:,}": partial(c_rate, batch) for batch in (1000, 16_384)})
    return compare(rates, "keys/s")


@row("Java on a column", must=0.6, aim=0.9)
def column(bench: Bench) -> Outcome:
    return against_c(bench, "column")


@row("Java on a list of String", must=0.6, aim=0.9)
def strings(bench: Bench) -> Outcome:
    return against_c(bench, "list")


@row("Java, a row at a time")
def rows(bench: Bench) -> Outcome:
    return against_c(bench, "rows")
