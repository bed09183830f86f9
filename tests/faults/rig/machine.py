"""The real command and server, on a folder whose every change is traced."""

import os
import random
import signal
import subprocess
import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import dimkey
from e2e.conftest import DIMKEY, Command, Result, Server

from rig.disk import Disk, Event, Tree, read_trace, read_tree, without_origin, write_tree

LAYER = Path(DIMKEY).with_name("libfault_layer.so")
SMALLEST_MEMORY = ("--memory", "32M")
"""So that logs rotate at 512 KiB, and an index spills at 14 MiB."""


class Refusal(Exception):
    """A server did not start; this is what it said."""


def start(server: Server) -> None:
    server.log.write_text("")
    try:
        server.start()
    except AssertionError:
        server.stop()
        raise Refusal(server.log.read_text()) from None


@contextmanager
def serving(
    data: Path, env: dict[str, str] | None = None, memory: str = SMALLEST_MEMORY[1]
) -> Iterator[tuple[Server, dimkey.Client]]:
    server = Server(data, "--memory", memory, env=env)
    server.log = data.parent.with_suffix(".log")
    start(server)
    try:
        with dimkey.connect(server.address) as client:
            yield server, client
    finally:
        server.kill()


def comparable(tree: Tree) -> Tree:
    """Without LevelDB's LOG, which it writes through stdio, past the layer."""
    return {
        name: comparable(part) if isinstance(part, dict) else without_origin(name, part)
        for name, part in tree.items()
        if not name.startswith("LOG")
    }


class Machine:
    """Its disk is `root`, which starts as `tree`, and its store `data`."""

    def __init__(self, folder: Path, tree: Tree | None = None, seed: int = 0) -> None:
        folder.mkdir(exist_ok=True)
        self.folder = folder.resolve()
        self.first_tree = tree or {}
        self.seed = seed
        self.root = write_tree(self.folder / "disk", self.first_tree)
        self.data = self.root / "store"
        self.trace = self.folder / "trace"
        self.trace.write_bytes(b"")
        self.full_flag = self.folder / "full"
        self.omit = ""

    def environment(self, fault: str = "") -> dict[str, str]:
        """See layer.c."""
        return {
            "LD_PRELOAD": str(LAYER),
            "LAYER_ROOT": str(self.root),
            "LAYER_TRACE": str(self.trace),
            "LAYER_FULL": str(self.full_flag),
            "LAYER_FAULT": fault,
            "LAYER_OMIT": self.omit,
        }

    def now(self) -> int:
        return self.trace.stat().st_size

    def events(self) -> list[Event]:
        return list(read_trace(self.trace.read_bytes()))

    def has_faulted(self) -> bool:
        return any(event.kind == "fault" for event in self.events())

    def replayed(self) -> tuple[Disk, int]:
        disk, moment = Disk(self.root, self.first_tree, self.seed), 0
        for event in self.events():
            disk.replay(event)
            moment = event.end
        return disk, moment

    def settle(self, killed: bool) -> None:
        """After a process. A killed one may have made a change without tracing it: undo that."""
        disk, moment = self.replayed()
        if killed:
            os.truncate(self.trace, moment)
            write_tree(self.root, disk.shown())
        else:
            same = comparable(read_tree(self.root)) == comparable(disk.shown())
            assert same, "the layer missed a change"

    def run(self, *words: object, fault: str = "", input: str = "") -> Result:
        result = Command("--data", self.data)(
            *words, input=input, code=None, env=self.environment(fault)
        )
        self.settle(killed=result.code < 0)
        return result

    def moments(self, count: int, likely: Collection[int] = ()) -> list[int]:
        """The end, then a third each among `likely`, after changes of names, and anywhere."""
        chance, events = random.Random(self.seed), self.events()
        every = [event.end for event in events]
        if count >= len(every):
            return every
        named = [
            every[min(i + chance.randrange(4), len(every) - 1)]
            for i, event in enumerate(events)
            if event.kind not in ("write", "sync")
        ]
        pools = [sorted(likely) or every, named or every, every]
        return sorted([every[-1], *(chance.choice(pools[i % 3]) for i in range(count - 1))])

    def power_losses(self, moments: list[int]) -> Iterator[tuple[int, Tree]]:
        """For each of the rising `moments`, a disk that power loss just then may leave."""
        disk, events, replayed = Disk(self.root, self.first_tree, self.seed), self.events(), 0
        for moment in moments:
            while replayed < len(events) and events[replayed].end <= moment:
                disk.replay(events[replayed])
                replayed += 1
            yield moment, disk.after_power_loss()


class Supervised:
    """A server that is started again whenever it dies, each time with the next of `faults`."""

    def __init__(self, machine: Machine, faults: Iterable[str] = ()) -> None:
        self.machine = machine
        self.faults = iter(faults)
        self.server = Server(machine.data, *SMALLEST_MEMORY)
        self.server.log = machine.folder / "server.log"
        self.deaths = 0
        self.failure: BaseException | None = None
        self.stopping = threading.Event()
        self.watcher = threading.Thread(target=self.watch)

    def revive(self) -> None:
        while True:
            fault = next(self.faults, "")
            self.server.env = self.machine.environment(fault)
            try:
                return start(self.server)
            except Refusal as refusal:
                if not fault or "damaged" in str(refusal):
                    raise
                self.deaths += 1
                self.machine.settle(killed=True)

    def watch(self) -> None:
        try:
            while not self.stopping.is_set():
                try:
                    code = self.server.process.wait(0.05)
                except subprocess.TimeoutExpired:
                    continue
                planned = self.server.env["LAYER_FAULT"].startswith(("kill", "allocation"))
                assert planned, f"the server died with {code}: {self.server.log.read_text()}"
                self.server.kill()
                self.deaths += 1
                self.machine.settle(killed=True)
                self.revive()
        except BaseException as failure:
            self.failure = failure

    def __enter__(self) -> Supervised:
        self.revive()
        self.watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stopping.set()
        self.watcher.join()
        if self.server.process is not None:
            self.server.stop(signal.SIGKILL)
        if self.failure is not None:
            raise self.failure
        self.machine.settle(killed=True)
