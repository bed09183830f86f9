"""100M keys in one dimension against its first 10M. It needs about 12 GB of memory."""

from dataclasses import dataclass

from harness import Bench, Dimkey, Keys, Outcome, compare, row
from harness.bench import timed

FIRST_KEYS = 10_000_000
ALL_KEYS = 100_000_000


@dataclass
class Size:
    """What it took to reach a size, and to reopen and verify the store there."""

    keys_per_second: float
    bytes_per_key: float
    reopened_per_second: float
    verified_per_second: float


def grow_to(keys: Keys, server: Dimkey, count: int) -> Size:
    run = keys.create(count - keys.total)
    index_bytes = server.counters()[0]["memory_bytes"]
    server.process.kill()
    server.process.wait()
    server.start()
    reopening = timed(lambda: keys.look_up(clients=1, depth=1, batch=1, seconds=0.001))
    keys.look_up()
    verifying = timed(lambda: server.run("verify"))
    return Size(run.rate, index_bytes / count, count / reopening, count / verifying)


def grow(bench: Bench) -> dict[str, Size]:
    with Dimkey(bench) as server:
        keys = Keys(server)
        small = grow_to(keys, server, bench.scaled(FIRST_KEYS))
        return {"100M": grow_to(keys, server, bench.scaled(ALL_KEYS)), "10M": small}


def figures(bench: Bench, name: str) -> dict[str, float]:
    return {label: getattr(size, name) for label, size in bench.once(grow).items()}


@row("100M keys against 10M: new keys", aim=0.8)
def loading(bench: Bench) -> Outcome:
    return compare(figures(bench, "keys_per_second"), "keys/s")


@row("100M keys against 10M: index memory for each", aim=0.8)
def memory(bench: Bench) -> Outcome:
    return compare(figures(bench, "bytes_per_key"), "B", lower_is_better=True)


@row("100M keys against 10M: first answer after a kill")
def reopening(bench: Bench) -> Outcome:
    return compare(figures(bench, "reopened_per_second"), "keys/s")


@row("100M keys against 10M: sorted rows, then verify")
def verifying(bench: Bench) -> Outcome:
    return compare(figures(bench, "verified_per_second"), "keys/s")
