"""`dimkey assign` on a file of facts, against DuckDB doing the same job in SQL. Each side keeps its
dimensions on disk, and its time ends when they and the keyed file are synced."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from harness import DIMKEY, Bench, Outcome, compare, medians, row, shell, timed

ROWS = 10_000_000
MEMBERS = {"customer": 2_000_000, "product": 200_000, "store": 1_000}


def duckdb(*arguments: object) -> str:
    script = "source tests/lib/venv.sh; ensure_venv tests/requirements.txt >&2"
    return shell(script + '; python tests/bench/assign/in_duckdb.py "$@"', *arguments)


@dataclass
class Job:
    facts: Path
    folder: Path

    def prepare(self, side: str, fresh: bool) -> tuple[Path, Path]:
        """Where a side keeps its dimensions, and its output."""
        home, keyed = self.folder / side, self.folder / f"{side}.csv"
        if fresh:
            shutil.rmtree(home, ignore_errors=True)
        home.mkdir(exist_ok=True)
        keyed.unlink(missing_ok=True)
        shell("sync")
        return home / "dimensions", keyed

    def run_dimkey(self, fresh: bool) -> float:
        store, keyed = self.prepare("dimkey", fresh)
        line = [DIMKEY, "assign", self.facts, "--create", "--data", store, "-o", keyed, "--json"]
        line += [f"--key={name}={name}" for name in MEMBERS]
        return timed(lambda: shell('"$@"', *line))

    def run_duckdb(self, fresh: bool) -> float:
        return float(duckdb("assign", self.facts, *self.prepare("duckdb", fresh)))

    def race(self, fresh: bool) -> Outcome:
        seconds = medians(
            {"dimkey": lambda: self.run_dimkey(fresh), "duckdb": lambda: self.run_duckdb(fresh)}
        )
        for side in seconds:
            duckdb("check", self.facts, self.folder / f"{side}.csv")
        return compare(seconds, "s", lower_is_better=True)


def make_job(bench: Bench) -> Job:
    folder = bench.folder()
    facts = folder / "facts.csv"
    duckdb("generate", facts, bench.scaled(ROWS), *map(bench.scaled, MEMBERS.values()))
    return Job(facts, folder)


@row("dimkey assign, first run", must=2.5, aim=5)
def first_run(bench: Bench) -> Outcome:
    return bench.once(make_job).race(fresh=True)


@row("dimkey assign, rerun", must=2.5, aim=5)
def rerun(bench: Bench) -> Outcome:
    job = bench.once(make_job)
    if not (job.folder / "duckdb").exists():
        job.run_dimkey(fresh=True)
        job.run_duckdb(fresh=True)
    return job.race(fresh=False)
