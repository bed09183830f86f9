"""Tables against PostgreSQL: 5M rows of 58 bytes with random keys, four clients, batches of 1,000.
On each side a client has one request in flight."""

import random
import time
from functools import partial
from pathlib import Path

from harness import (
    ROOT,
    Bench,
    Dimkey,
    Outcome,
    Postgres,
    Server,
    compare,
    medians,
    row,
    shell,
    timed,
)

ROWS = 5_000_000
READ_SECONDS = 2
DRIVER = ROOT / "build/dimkey-table-load"
COPY = """
SET maintenance_work_mem = '1GB';
CREATE TABLE loaded (key text COLLATE "C", number bigint, text text);
\\copy loaded FROM '{file}' CSV HEADER
ALTER TABLE loaded ADD PRIMARY KEY (key) INCLUDE (number, text);
"""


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


def write_rows(bench: Bench) -> Path:
    chance, file = random.Random(5), bench.folder() / "rows.csv"
    with file.open("w") as out:
        out.write("key,number,text\n")
        for number in range(bench.scaled(ROWS)):
            out.write(f"{chance.getrandbits(80):020x},{number},{chance.getrandbits(120):030x}\n")
    return file


@row("table load, a file", must=1, aim=3)
def load(bench: Bench) -> Outcome:
    """Into an empty table, so PostgreSQL may copy first and build its index afterwards."""
    file, rows = write_rows(bench), bench.scaled(ROWS)
    with Dimkey(bench) as ours:
        columns = ["--column=key", "--column=number:int64", "--column=text"]
        ours.run("table", "create", "loaded", *columns, "--row-key=key")
        rates = {"dimkey": rows / timed(lambda: ours.run("table", "load", "loaded", file))}
        counts = {int(ours.run("table", "scan", "loaded", "--count"))}
    with Postgres(bench) as theirs:
        rates["postgres"] = rows / timed(lambda: theirs.sql(COPY.format(file=file)))
        counts.add(int(theirs.sql("SELECT count(*) FROM loaded")))
    if counts != {rows}:
        raise RuntimeError("a side lacks rows")
    return compare(rates, "rows/s")


@row("table gets", must=1, aim=3)
def gets(bench: Bench) -> Outcome:
    return compare_reads(bench, "get")


@row("table scans, 1,000 rows from a random key", must=1, aim=3)
def ranges(bench: Bench) -> Outcome:
    return compare_reads(bench, "range")


@row("table scans, the whole table", must=1, aim=3)
def scans(bench: Bench) -> Outcome:
    return compare_reads(bench, "scan")
