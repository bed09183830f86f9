"""A dimension four times the size of `--memory`, against PostgreSQL with as much for its buffers.
The kernel's page cache serves both."""

from dataclasses import dataclass

from harness import Bench, Dimkey, Keys, Outcome, Postgres, compare, medians, row

KEYS = 10_000_000


@dataclass
class Squeezed:
    keys: Keys
    budget_bytes: int


def squeeze_dimkey(bench: Bench) -> Squeezed:
    server = bench.cleanup.enter_context(Dimkey(bench))
    keys = Keys(server)
    keys.create(bench.scaled(KEYS))
    server.settle()
    budget_bytes = server.counters()[0]["memory_bytes"] // 4
    server.stop()
    server.options = [f"--memory={budget_bytes}"]
    server.start()
    return Squeezed(keys, budget_bytes)


@row("lookups in a dimension 4x --memory", aim=2)
def lookups(bench: Bench) -> Outcome:
    ours = bench.once(squeeze_dimkey)
    with Postgres(bench) as postgres:
        theirs = Keys(postgres)
        theirs.create(ours.keys.known)
        postgres.settle()
        postgres.stop()
        postgres.options = [f"--shared_buffers={ours.budget_bytes // 1024}kB"]
        postgres.start()
        rates = medians(
            {
                "dimkey": lambda: ours.keys.look_up(seconds=3).rate,
                "postgres": lambda: theirs.look_up(seconds=3).rate,
            }
        )
    return compare(rates, "keys/s")


@row("memory within the budget, in a dimension 4x --memory", must=1)
def within_budget(bench: Bench) -> Outcome:
    ours = bench.once(squeeze_dimkey)
    used = 0
    for _ in range(3):
        ours.keys.look_up(seconds=2)
        used = max(used, ours.keys.server.anonymous_bytes())
    sizes = {"anonymous memory": used, "--memory": ours.budget_bytes}
    return compare(sizes, "B", lower_is_better=True)
