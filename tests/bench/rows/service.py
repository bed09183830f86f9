"""The key service against Redis, Valkey and PostgreSQL: 5M keys of 20 bytes, four clients."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from harness import Bench, Dimkey, Keys, Outcome, Postgres, Redis, Valkey, compare, medians, row

KEYS = 5_000_000
ROUNDS = 3
SIDES = {"dimkey": Dimkey, "redis": Redis, "valkey": Valkey, "postgres": Postgres}
AIM_BYTES_PER_KEY = 35


@dataclass
class Side:
    keys: Keys
    acknowledged: list[float] = field(default_factory=list)
    settled: list[float] = field(default_factory=list)


def fill(bench: Bench, name: str) -> Side:
    server = bench.cleanup.enter_context(SIDES[name](bench))
    keys = Keys(server)
    run = keys.create(bench.scaled(KEYS))
    server.settle()
    # The peers are not charged for their background work.
    settled = run.keys / (time.monotonic() - run.started) if name == "dimkey" else run.rate
    return Side(keys, [run.rate], [settled])


def filled_sides(bench: Bench) -> dict[str, Side]:
    return {name: fill(bench, name) for name in ["dimkey", *bench.peers]}


def on_each_side(bench: Bench, measure: Callable[[Keys], float]) -> dict[str, float]:
    sides = bench.once(filled_sides)
    return medians({name: partial(measure, side.keys) for name, side in sides.items()}, ROUNDS)


def lookup_rates(bench: Bench, **options: float) -> dict[str, float]:
    return on_each_side(bench, lambda keys: keys.look_up(**options).rate)


def usual_lookup_rates(bench: Bench) -> dict[str, float]:
    return lookup_rates(bench)


@row("lookups", must=5, aim=10)
def lookups(bench: Bench) -> Outcome:
    return compare(bench.once(usual_lookup_rates), "keys/s")


@row("lookups, batches of 10,000", must=8, aim=15)
def large_batches(bench: Bench) -> Outcome:
    """A peer that does better with batches of 1,000 keeps that figure."""
    rates = lookup_rates(bench, batch=10_000, depth=4)
    for peer in bench.peers:
        rates[peer] = max(rates[peer], bench.once(usual_lookup_rates)[peer])
    return compare(rates, "keys/s")


@row("lookups, batches of 100", must=1.5, aim=3)
def small_batches(bench: Bench) -> Outcome:
    return compare(lookup_rates(bench, batch=100), "keys/s")


@row("lookups, one key a call", aim=1)
def single_keys(bench: Bench) -> Outcome:
    return compare(lookup_rates(bench, batch=1, depth=1), "keys/s")


def refilled_sides(bench: Bench) -> dict[str, Side]:
    """More rounds on empty stores, for dimkey and for the peer that was fastest in the first."""
    sides = bench.once(filled_sides)
    fastest = max(bench.peers, key=lambda peer: sides[peer].acknowledged[0])
    for name in ["dimkey", fastest] * (ROUNDS - 1):
        again = fill(bench, name)
        again.keys.server.discard()
        sides[name].acknowledged += again.acknowledged
        sides[name].settled += again.settled
    return sides


@row("new keys, acknowledged", must=5, aim=10)
def new_keys(bench: Bench) -> Outcome:
    sides = bench.once(refilled_sides).items()
    return compare({name: statistics.median(side.acknowledged) for name, side in sides}, "keys/s")


@row("new keys, until all background work has ended", must=2, aim=3.5)
def new_keys_settled(bench: Bench) -> Outcome:
    sides = bench.once(refilled_sides).items()
    return compare({name: statistics.median(side.settled) for name, side in sides}, "keys/s")


def mixed_rates(bench: Bench) -> dict[str, float]:
    def measure(keys: Keys) -> float:
        # More for dimkey, so that every side's turn lasts about a second.
        ours = isinstance(keys.server, Dimkey)
        rate = keys.mix(bench.scaled(10_000_000 if ours else 1_000_000)).rate
        if ours:
            keys.server.settle()
        return rate

    return on_each_side(bench, measure)


@row("95% known keys with Zipf skew, 5% new", must=5, aim=10)
def mixed(bench: Bench) -> Outcome:
    return compare(bench.once(mixed_rates), "keys/s")


@row("p99 of a batch, same offered load", must=1, aim=3)
def tail_latency(bench: Bench) -> Outcome:
    """The mixed work, offered for two seconds at half of what the fastest peer can take."""
    offered = max(bench.once(mixed_rates)[peer] for peer in bench.peers) / 2

    def measure(keys: Keys) -> float:
        milliseconds = keys.mix(round(2 * offered), rate=offered).p99_seconds * 1000
        if isinstance(keys.server, Dimkey):
            keys.server.settle()
        return milliseconds

    outcome = compare(on_each_side(bench, measure), "ms", lower_is_better=True)
    return replace(outcome, figures=f"{outcome.figures}, at {offered:,.0f} keys/s")


def grown_sides(bench: Bench) -> dict[str, Keys]:
    """PostgreSQL is left out: its keys are in shared buffers and the page cache."""
    sides = bench.once(filled_sides)
    grown = {name: side.keys for name, side in sides.items() if name != "postgres"}
    for keys in grown.values():
        keys.create(max(bench.scaled(4 * KEYS) - keys.total, 1))
        keys.server.settle()
        keys.look_up()  # lets a peer finish growing its table
    return grown


@row("anonymous memory for each key, at 20M keys, once settled", must=1)
def memory(bench: Bench) -> Outcome:
    sides = bench.once(grown_sides).items()
    sizes = {name: keys.server.anonymous_bytes() / keys.total for name, keys in sides}
    outcome = compare(sizes, "B", lower_is_better=True)
    return replace(outcome, aim=round(outcome.ratio * sizes["dimkey"] / AIM_BYTES_PER_KEY, 2))


@row("disk for each key, at 20M keys, once settled")
def disk(bench: Bench) -> Outcome:
    sides = bench.once(grown_sides).items()
    sizes = {name: keys.server.disk_bytes() / keys.total for name, keys in sides}
    return compare(sizes, "B", lower_is_better=True)
