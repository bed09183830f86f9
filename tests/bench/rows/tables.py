"""Tables against PostgreSQL: 5M rows of 58 bytes with random keys, four clients, batches of 1,000.
On each side a client has one request in flight."""

import time
from functools import partial
from pathlib import Path

from harness import ROOT, Bench, Dimkey, Outcome, Postgres, Server, compare, medians, row, shell

ROWS = 5_000_000
READ_SECONDS = 2
DRIVER = ROOT / "build/dimkey-table-load"


def drive(bench: Bench, server: Server, work: str) -> float:
    """In rows a second."""
    arguments = [server.backend, server.address, work, bench.scaled(ROWS), READ_SECONDS]
    return float(shell('"$@"', DRIVER, *arguments))


def wait_until_idle(server: Server) -> None:
    """So that one side's compactions do not run in the other's time."""

    def cpu_ticks() -> int:
        return sum(map(int, Path(f"/proc/{server.process.pid}/stat").read_text().split()[13:15]))

    before = -10
    while (now := cpu_ticks()) > before + 2:
        before = now
        time.sleep(1)


def filled_sides(bench: Bench) -> dict[Server, float]:
    """Each side, with the rate at which it was filled."""
    shell("cmake --build build --target dimkey-table-load >>build/build.log")
    sides: dict[Server, float] = {}
    for kind in (Dimkey, Postgres):
        server = bench.cleanup.enter_context(kind(bench))
        sides[server] = drive(bench, server, "put")
        server.settle()
        wait_until_idle(server)
    return sides


def compare_reads(bench: Bench, work: str) -> Outcome:
    sides = bench.once(filled_sides)
    rates = medians({server.name: partial(drive, bench, server, work) for server in sides})
    return compare(rates, "rows/s")


@row("table puts", must=1, aim=3)
def puts(bench: Bench) -> Outcome:
    sides = bench.once(filled_sides)
    return compare({server.name: rate for server, rate in sides.items()}, "rows/s")


@row("table gets", must=1, aim=3)
def gets(bench: Bench) -> Outcome:
    return compare_reads(bench, "get")


@row("table scans, 1,000 rows from a random key", must=1, aim=3)
def ranges(bench: Bench) -> Outcome:
    return compare_reads(bench, "range")


@row("table scans, the whole table", must=1, aim=3)
def scans(bench: Bench) -> Outcome:
    return compare_reads(bench, "scan")
