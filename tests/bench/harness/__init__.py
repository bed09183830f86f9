"""The benchmark's harness. Each module in tests/bench/rows/ adds rows:

    @row("what is timed", must=2, aim=5)
    def example(bench: Bench) -> Outcome:
        with Dimkey(bench) as ours, Postgres(bench) as theirs:
            seconds = medians({"dimkey": lambda: ..., "postgres": lambda: ...})
        return compare(seconds, "s", lower_is_better=True)

A row checks every side's answers, and raises if one is wrong. Modules use the standard library
alone; work that needs more runs in a program of its own, through `shell`.
"""

from harness.bench import CACHE, DIMKEY, ROOT, Bench, ensure_packages, note, shell, timed
from harness.figures import Outcome, compare, medians, row
from harness.load import Keys, Run
from harness.servers import Dimkey, Postgres, Redis, Server, Valkey, free_port

__all__ = [
    "CACHE",
    "DIMKEY",
    "ROOT",
    "Bench",
    "Dimkey",
    "Keys",
    "Outcome",
    "Postgres",
    "Redis",
    "Run",
    "Server",
    "Valkey",
    "compare",
    "ensure_packages",
    "free_port",
    "medians",
    "note",
    "row",
    "shell",
    "timed",
]
