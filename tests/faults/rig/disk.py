"""Replays the trace of layer.c, and works out what power loss may leave at any point of it.

Syncing a file saves its bytes, and syncing a folder its names; neither saves the other. Of the
rest, any sector of any write may be lost, and each folder keeps its changes up to some point. What
a failed sync did not save, no later sync saves.
"""

import random
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

SECTOR = 512
MARK_COMMIT_BYTES = 16
Tree = dict[str, "bytes | Tree"]


@dataclass(frozen=True)
class Event:
    kind: str
    number: int
    path: str
    other: str
    data: memoryview
    end: int
    """Its end in the trace: a moment in time."""


def read_trace(trace: bytes) -> Iterator[Event]:
    """Without a last event that was cut short."""
    view, position = memoryview(trace), 0
    while (start := trace.find(b"\n", position) + 1) > 0:
        kind, number, size, path, other = trace[position : start - 1].decode().split("\t")
        position = start + int(size)
        if position > len(trace):
            return
        yield Event(kind, int(number), path, other, view[start:position], position)


def resize(contents: bytearray, size: int) -> None:
    contents[size:] = b""
    contents += bytes(size - len(contents))


def apply(contents: bytearray, offset: int, data: memoryview | None) -> None:
    if data is None or offset > len(contents):
        resize(contents, offset)
    if data is not None:
        contents[offset : offset + len(data)] = data


def tear(contents: bytearray, offset: int, data: memoryview, chance: random.Random) -> None:
    """The file grows, but only some sectors get their bytes."""
    end = offset + len(data)
    resize(contents, max(len(contents), end))
    sectors = range(offset // SECTOR, (end - 1) // SECTOR + 1)
    lost = set(chance.sample(sectors, chance.choice([1, chance.randint(1, len(sectors))])))
    for sector in set(sectors) - lost:
        first, last = max(sector * SECTOR, offset), min((sector + 1) * SECTOR, end)
        contents[first:last] = data[first - offset : last - offset]


class File:
    def __init__(self, contents: bytes = b"") -> None:
        self.saved = bytearray(contents)
        self.shown = bytearray(contents)
        self.waiting: list[tuple[int, memoryview | None]] = []

    def change(self, offset: int, data: memoryview | None) -> None:
        """Without `data`, to that size."""
        apply(self.shown, offset, data)
        self.waiting.append((offset, data))

    def sync(self) -> None:
        for offset, data in self.waiting:
            apply(self.saved, offset, data)
        self.waiting = []

    def fail_sync(self, chance: random.Random) -> None:
        self.saved, self.waiting = bytearray(self.survivor(chance)), []

    def survivor(self, chance: random.Random | None) -> bytes:
        if chance is None:
            return bytes(self.shown)
        contents = bytearray(self.saved)
        kept = chance.choice([0, len(self.waiting), chance.randint(0, len(self.waiting))])
        for offset, data in self.waiting[:kept]:
            if data is not None and chance.random() < 2 / (kept + 2):
                tear(contents, offset, data, chance)
            else:
                apply(contents, offset, data)
        if len(contents) > len(self.saved) and chance.random() < 0.25:
            resize(contents, chance.randint(len(self.saved), len(contents)))
        return bytes(contents)


class Folder:
    def __init__(self, tree: Tree | None = None) -> None:
        names = {
            name: File(part) if isinstance(part, bytes) else Folder(part)
            for name, part in (tree or {}).items()
        }
        self.states: list[dict[str, File | Folder]] = [names]
        """Its names as saved, and after each change since."""

    def change(self, changes: dict[str, File | Folder | None]) -> None:
        merged = self.states[-1] | changes
        self.states.append({name: part for name, part in merged.items() if part is not None})

    def sync(self) -> None:
        del self.states[:-1]

    def fail_sync(self, chance: random.Random) -> None:
        """Its changes go on waiting."""

    def survivor(self, chance: random.Random | None) -> Tree:
        first, last = self.states[0], self.states[-1]
        names = chance.choice([first, last, chance.choice(self.states)]) if chance else last
        return {name: part.survivor(chance) for name, part in names.items()}


class Disk:
    def __init__(self, root: Path, tree: Tree, seed: int) -> None:
        self.prefix = str(root)
        self.root = Folder(tree)
        self.chance = random.Random(seed)

    def find(self, path: str) -> File | Folder | None:
        part: File | Folder | None = self.root
        for name in filter(None, path.removeprefix(self.prefix).split("/")):
            part = part.states[-1].get(name) if isinstance(part, Folder) else None
        return part

    def rename(self, event: Event) -> None:
        """Within one folder it is a single change."""
        old, new = Path(event.path), Path(event.other)
        source, target = self.find(str(old.parent)), self.find(str(new.parent))
        arrives = {new.name: self.find(event.path)}
        leaves = {old.name: self.find(event.other) if event.number else None}
        if source is target:
            source.change(leaves | arrives)
        else:
            target.change(arrives)
            source.change(leaves)

    def replay(self, event: Event) -> None:
        part = self.find(event.path)
        parent, _, name = event.path.rpartition("/")
        match event.kind:
            case "create" if part is None:
                self.find(parent).change({name: File()})
            case "create" if event.number:
                part.change(0, None)
            case "mkdir":
                self.find(parent).change({name: Folder()})
            case "remove":
                self.find(parent).change({name: None})
            case "rename":
                self.rename(event)
            case "write" if part is not None:
                part.change(event.number, event.data)
            case "resize" if part is not None:
                part.change(event.number, None)
            case "sync" if part is not None:
                part.sync()
            case "failed_sync" if part is not None:
                part.fail_sync(self.chance)

    def shown(self) -> Tree:
        return self.root.survivor(None)

    def after_power_loss(self) -> Tree:
        return self.root.survivor(self.chance)


def read_tree(folder: Path) -> Tree:
    return {
        path.name: read_tree(path) if path.is_dir() else path.read_bytes()
        for path in sorted(folder.iterdir())
    }


def without_origin(name: str, contents: bytes) -> bytes:
    """A store's mark goes on to name its own inode, which no folder that is built here can have."""
    return contents[:MARK_COMMIT_BYTES] if name == "mark" else contents


def write_tree(folder: Path, tree: Tree) -> Path:
    """In the place of whatever is there. A store takes it for its own folder, not for a copy."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name, part in tree.items():
        if isinstance(part, bytes):
            (folder / name).write_bytes(without_origin(name, part))
        else:
            write_tree(folder / name, part)
    return folder
