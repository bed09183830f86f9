"""Measures how much memory a run of the command, or a server, takes.

What counts is anonymous memory. Table files and spools that are mapped are page cache, which the
kernel takes back at will, so a process's own high-water mark would say too much.
"""

import resource
import subprocess
import tempfile
import threading
from pathlib import Path
from typing import Self

from conftest import TIMEOUT_SECONDS, Command, Result

MIB = 1 << 20
BUDGET = ("--memory", "32M")
# The budget's shares are ceilings that may be reached together, and the program comes on top.
NEAR_BUDGET = 48 * MIB
# A cap also counts what is reserved and never touched, such as the stacks of threads.
UNTOUCHED_BYTES = 160 * MIB
SAMPLE_SECONDS = 0.002


class Watch:
    """`with Watch(pid) as watch: ...` leaves the highest sample in `watch.peak`."""

    def __init__(self, pid: int) -> None:
        self.peak = 0
        self._status = Path(f"/proc/{pid}/status")
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._keep_sampling)

    def __enter__(self) -> Self:
        self._sample()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._thread.join()

    def _keep_sampling(self) -> None:
        while not self._ended.wait(SAMPLE_SECONDS):
            self._sample()

    def _sample(self) -> None:
        try:
            _, found, rest = self._status.read_text().partition("RssAnon:")
        except FileNotFoundError, ProcessLookupError:
            return
        if found:
            self.peak = max(self.peak, int(rest.split()[0]) << 10)


class Measured(Result):
    def __init__(self, done: subprocess.CompletedProcess[bytes], peak: int) -> None:
        super().__init__(done)
        self.peak = peak


def measure(
    command: Command, *words: object, code: int | None = 0, most: int | None = NEAR_BUDGET
) -> Measured:
    """Runs it to its end, and checks the exit code and that it took at most `most` bytes.

    Samples can miss a brief peak, so it also runs under a cap, past which allocations fail. Either
    check is left out for None. Large output belongs in a file, with -o.
    """
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        process = command.start(*words, stdin=subprocess.DEVNULL, stdout=out, stderr=err)
        try:
            if most is not None:
                cap = most + UNTOUCHED_BYTES
                resource.prlimit(process.pid, resource.RLIMIT_DATA, (cap, cap))
            with Watch(process.pid) as watch:
                process.wait(TIMEOUT_SECONDS)
        finally:
            process.kill()
        out.seek(0)
        err.seek(0)
        done = subprocess.CompletedProcess(process.args, process.wait(), out.read(), err.read())
    result = Measured(done, watch.peak)
    what = " ".join(map(str, words))[:200]
    assert code is None or result.code == code, f"{what}: exit {result.code}: {result.err}"
    assert most is None or result.peak <= most, f"{what}: took {result.peak // MIB} MiB"
    return result
