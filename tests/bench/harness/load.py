"""Load from the compiled driver, which checks every answer."""

import json
from dataclasses import dataclass

from harness.bench import ROOT, shell
from harness.servers import Dimkey, Server

DRIVER = ROOT / "build/dimkey-load"
BATCH = 1000
DEPTH = 32
"""Batches that each client of every side keeps in flight, unless a row says otherwise."""


@dataclass(frozen=True)
class Run:
    keys: int
    started: float
    """By time.monotonic."""
    seconds: float
    p99_seconds: float
    longest_seconds: float
    next: int

    @property
    def rate(self) -> float:
        return self.keys / self.seconds


class Keys:
    """The numbered keys of one server. In dimkey they are in `bench0`, `bench1` and so on; in Redis
    in the hash `bench`; in PostgreSQL in the table `bench`. Keyword options go to the driver:
    `clients` (4), `batch`, `depth`, `seconds` and `rate`."""

    def __init__(self, server: Server, shape: str = "random", dimensions: int = 1) -> None:
        self.server = server
        self.shape = shape
        self.dimensions = dimensions
        self.known = 0
        """Reads are of this many keys: those that `create` made."""
        self.total = 0
        self.runs = 0

    def create(self, count: int, **options: float) -> Run:
        run = self._drive("create", count, options)
        self.known = self.total
        return run

    def look_up(self, **options: float) -> Run:
        """Uniformly random known keys, for a second."""
        return self._drive(
            "lookup", min(self.known, int(options.get("batch", BATCH)) * 500_000), options
        )

    def mix(self, count: int, **options: float) -> Run:
        """Get-or-create of 95% known keys with Zipf skew, and 5% new ones."""
        return self._drive("mixed", count, options)

    def _drive(self, work: str, count: int, options: dict[str, float]) -> Run:
        self.runs += 1
        flags: dict[str, object] = {
            "backend": self.server.backend,
            "address": self.server.address,
            "ids_file": self.server.folder / "ids",
            "work": work,
            "shape": self.shape,
            "dimensions": self.dimensions,
            "known": self.known,
            "next": self.total,
            "count": count,
            "seed": self.runs,
            "batch": BATCH,
            "depth": DEPTH,
            **options,
        }
        if isinstance(self.server, Dimkey) and self.server.tls_ca:
            flags["tls_ca"] = self.server.tls_ca
        output = shell('"$@"', DRIVER, *(f"--{name}={value}" for name, value in flags.items()))
        run = Run(**json.loads(output))
        self.total = run.next
        return run
