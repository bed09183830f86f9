"""The Python client, in one process: on Arrow against one C client, and on lists against redis-py.

"One call" hands the client all keys, to cut up as it likes, and the other side gets its best batch
size. Otherwise every side sends batches of 1,000, pipelined.
"""

from collections.abc import Callable
from functools import partial

from harness import Bench, Dimkey, Keys, Outcome, Redis, Valkey, compare, medians, row, shell

KEYS = 5_000_000
LOOKUPS = {"arrow": 10_000_000, "list": 3_000_000, "rows": 1_000_000, "redis": 500_000}


def fill_dimkey(bench: Bench) -> Keys:
    keys = Keys(bench.cleanup.enter_context(Dimkey(bench)))
    # With one client the ids follow the keys' order, and so are the same in every server.
    keys.create(bench.scaled(KEYS), clients=1)
    keys.server.settle()
    return keys


def fill_peers(bench: Bench) -> list[Redis]:
    kinds = [kind for kind in (Redis, Valkey) if kind.name in bench.peers] or [Redis]
    servers = [bench.cleanup.enter_context(kind(bench)) for kind in kinds]
    for server in servers:
        Keys(server).create(bench.scaled(KEYS), clients=1)
    return servers


def python_rate(bench: Bench, form: str, batch: int, *peer: str) -> float:
    script = 'source tests/lib/python.sh; ensure_python_client; python "$@"'
    address = bench.once(fill_dimkey).server.address
    arguments = [form, bench.scaled(LOOKUPS[form]), batch, address, *peer]
    return float(shell(script, "tests/bench/python/lookups.py", *arguments))


def on_arrow(bench: Bench, batch: int, c_batches: list[int]) -> Outcome:
    keys = bench.once(fill_dimkey)

    def c_rate(size: int) -> float:
        return keys.look_up(clients=1, batch=size).rate

    sides = {"Python": partial(python_rate, bench, "arrow", batch)}
    sides |= {f"C at {size:,}": partial(c_rate, size) for size in c_batches}
    return compare(medians(sides), "keys/s")


def against_redis(bench: Bench, form: str, batch: int) -> Outcome:
    sides: dict[str, Callable[[], float]] = {"dimkey": partial(python_rate, bench, form, batch)}
    for peer in bench.once(fill_peers):
        sides[f"redis-py on {peer.name}"] = partial(python_rate, bench, "redis", 1000, peer.address)
    return compare(medians(sides), "keys/s")


@row("Python on an Arrow column, one call", must=0.6, aim=0.9)
def arrow_column(bench: Bench) -> Outcome:
    return on_arrow(bench, 0, [1000, 16_384])


@row("Python on Arrow, batches of 1,000", must=0.6, aim=0.9)
def arrow_batches(bench: Bench) -> Outcome:
    return on_arrow(bench, 1000, [1000])


@row("Python on a list of str, one call", must=3, aim=6)
def one_list(bench: Bench) -> Outcome:
    return against_redis(bench, "list", 0)


@row("Python on lists of str, batches of 1,000", must=3, aim=6)
def list_batches(bench: Bench) -> Outcome:
    return against_redis(bench, "list", 1000)


@row("Python, a row at a time, against batches of 1,000")
def rows(bench: Bench) -> Outcome:
    return against_redis(bench, "rows", 1)
