"""What all rows of one run share, and ways to run programs."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

ROOT = Path(__file__).resolve().parents[3]
DIMKEY = ROOT / "build/dimkey"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "dimkey"


@dataclass
class Bench:
    scale: float
    peers: list[str]
    scratch: Path
    cleanup: ExitStack
    """Closed after the last row of each module."""
    shared: dict[object, object] = field(default_factory=dict)

    def scaled(self, size: int) -> int:
        return max(1, round(size * self.scale))

    def folder(self) -> Path:
        """A new empty folder, removed after the module's last row."""
        made = tempfile.TemporaryDirectory(dir=self.scratch)
        return Path(self.cleanup.enter_context(made))

    def once[T](self, make: Callable[[Bench], T]) -> T:
        """What `make` gives, made once for all the rows of a module."""
        if make not in self.shared:
            self.shared[make] = make(self)
            self.cleanup.callback(self.shared.pop, make)
        return cast(T, self.shared[make])


def note(text: str) -> None:
    print(f"  {text}", file=sys.stderr, flush=True)


def shell(script: str, *arguments: object) -> str:
    """Runs Bash from the repository root, with `arguments` as $1..., and gives its stdout."""
    command = ["bash", "-euo", "pipefail", "-c", script, "bench", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def ensure_packages(*names: str) -> None:
    shell('source ops/lib/packages.sh; ensure_packages "$@"', *names)


def timed(work: Callable[[], object]) -> float:
    """In seconds."""
    started = time.monotonic()
    work()
    return time.monotonic() - started
