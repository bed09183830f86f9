"""Every command stays near the least budget, with many rows, wide rows and long keys."""

import hashlib
import itertools
import re
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
from conftest import Command
from peak_memory import BUDGET, MIB, NEAR_BUDGET, Watch, measure

pytestmark = pytest.mark.unsanitized

NOTES = [f"note{number}" for number in range(8)]
ATTRIBUTES = ["tier", *NOTES]
JANUARY = ("--at", "2026-01-01")
FEBRUARY = ("--at", "2026-02-01")


@dataclass
class Shape:
    """Small members come first, so that no average and no first sample shows the large ones."""

    folder: Path
    small: int
    large: int = 0
    key_bytes: int = 0
    note_bytes: int = 0

    @property
    def rows(self):
        return self.small + self.large

    @property
    def ids(self):
        return range(1, self.rows + 1)

    @property
    def last_ids(self):
        return self.ids[-(self.large or 20_000) :]

    def scattered_ids(self, long_keys):
        """Few enough for one small call, and each with a stored record to itself."""
        if self.key_bytes:
            return self.last_ids[-long_keys:]
        return self.last_ids if self.large else self.ids[:: self.rows // 20_000]

    @property
    def most_while_assigning(self):
        """LevelDB's indexes of long keys come on top of full shares for the index and the sort."""
        return 64 * MIB if self.key_bytes else NEAR_BUDGET

    def key(self, id):
        return f"k{id:08}".ljust(self.key_bytes if id > self.small else 0, "x")

    def values(self, id):
        note = f"n{id}".ljust(self.note_bytes, "y") if self.note_bytes and id > self.small else ""
        return f"t{id % 7}" + f",{note}" * len(NOTES)

    def file(self, name, header, lines: Iterable[str]):
        path = self.folder / name
        if not path.exists():
            with path.open("w") as out:
                out.write(header + "\n")
                out.writelines(line + "\n" for line in lines)
        return path

    @property
    def members(self):
        lines = (f"{self.key(id)},{self.values(id)}" for id in self.ids)
        return self.file("members.csv", ",".join(["code", *ATTRIBUTES]), lines)

    @property
    def keys(self):
        return self.file("keys.csv", "code,n", (f"{self.key(id)},{id}" for id in self.ids))

    def keyed(self) -> Iterator[str]:
        """What `keys` becomes with its ids and all attributes."""
        return (f"{self.key(id)},{id},{id},{self.values(id)}" for id in self.ids)


SHAPES = {
    "many rows": {"small": 600_000},
    "wide rows": {"small": 6_000, "large": 300, "note_bytes": 25_000},
    "long keys": {"small": 30_000, "large": 3_000, "key_bytes": 16_000},
}


@pytest.fixture(scope="module", params=SHAPES)
def shape(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shape")
    yield Shape(folder, **SHAPES[request.param])
    shutil.rmtree(folder)


@pytest.fixture(autouse=True)
def free_the_disk(tmp_path):
    yield
    shutil.rmtree(tmp_path)


@pytest.fixture
def tight(store):
    """The command on the store of `dimkey`, with the least budget."""
    return Command("--data", store, *BUDGET)


def create(command):
    command("create", "d", "--key", "code", *(f"--attr={name}:history" for name in ATTRIBUTES))


@pytest.fixture(scope="module")
def loaded_once(shape):
    command = Command("--data", shape.folder / "store")
    create(command)
    command("load", "d", shape.members, "--key", "code", *JANUARY)
    command("list")  # Opening reads the last write back, at whatever size its budget allowed.
    return shape.folder / "store"


@pytest.fixture
def loaded(loaded_once, dimkey, store):
    shutil.copytree(loaded_once, store)
    dimkey("resume", "--nothing-lost")


def assert_rows(path, lines: Iterable[str]):
    """The file has these lines below its header."""
    expected = hashlib.sha1()
    for line in lines:
        expected.update(line.encode() + b"\n")
    with path.open("rb") as file:
        file.readline()
        assert hashlib.sha1(file.read()).digest() == expected.digest()


def count_lines(path):
    return path.read_bytes().count(b"\n")


def run_with_advised_budget(store, *words):
    """Runs a job that is refused at the least budget, with the one that the refusal names."""
    refused = measure(Command("--data", store, *BUDGET), *words, code=1)
    advice = re.search(r"raise --memory to (\d+)M", refused.err)
    assert advice, refused.err
    budget = int(advice[1])
    return measure(Command("--data", store, "--memory", f"{budget}M"), *words, most=budget * MIB)


def read_members(command, shape, out):
    every_attribute = [f"--attr=d.{name}" for name in ATTRIBUTES]
    measure(command, "lookup", shape.keys, "--key=d=code", *JANUARY, *every_attribute, "-o", out)
    assert_rows(out, shape.keyed())

    measure(command, "reverse", "d", *shape.last_ids, "-o", out)
    assert_rows(out, (f"{id},{shape.key(id)},member" for id in shape.last_ids))

    measure(command, "export", "d", "-o", out)
    rows = (f"{id},{shape.key(id)},{shape.values(id)},false,false,{id}" for id in shape.ids)
    assert_rows(out, itertools.chain(["0" + "," * (len(ATTRIBUTES) + 2) + "false,false,0"], rows))


def change_members(command, shape):
    """With narrow rows, whatever is stored of their members."""
    ids = shape.scattered_ids(200)
    keys = [shape.key(id) for id in ids]
    tiers = shape.file("tiers.csv", "code,tier", (f"{key},gold" for key in keys))
    load = ["load", "d", tiers, "--key", "code", *FEBRUARY, "--json"]
    assert measure(command, *load, "--dry-run").json()["changed"] == len(keys)
    assert measure(command, *load).json()["changed"] == len(keys)

    delete = ["delete", "d", "--file", tiers, "--key", "code", "--at", "2026-03-01", "--json"]
    assert measure(command, *delete).json()["deleted"] == len(keys)


def close_members(command, shape):
    one = shape.file("one.csv", "code,tier", [f"{shape.key(1)},t1"])
    full = ["load", "d", one, "--key", "code", "--full", "--allow-shrink", "--json"]
    assert measure(command, *full, *FEBRUARY, "--dry-run").json()["closed"] == shape.rows - 1
    assert measure(command, *full, *FEBRUARY).json()["closed"] == shape.rows - 1
    assert measure(command, *full, *JANUARY, "--correct").json()["closed"] == shape.rows - 1


def test_assign(tight, shape, tmp_path):
    out = tmp_path / "out.csv"
    assign = ["assign", shape.members, "--key=d=code", "--create", "-o", out]
    measure(tight, *assign, most=shape.most_while_assigning)
    assert_rows(out, (f"{shape.key(id)},{shape.values(id)},{id}" for id in shape.ids))
    checked = measure(tight, "assign", shape.members, "--key=d=code", "--dry-run", "--json")
    assert checked.json()["dimensions"][0]["new_keys"] == 0
    foreseen = measure(
        tight, "assign", shape.members, "--key=e=code", "--create", "--dry-run", "--json"
    )
    assert foreseen.json()["dimensions"][0]["new_keys"] == shape.rows


def test_assign_with_new_attributes(tight, shape, tmp_path):
    create(tight)
    seeds = [f"--new-attr=d.{name}={name}" for name in ATTRIBUTES]
    out = tmp_path / "out.csv"
    assign = ["assign", shape.members, "--key=d=code", "--member", *seeds, "-o", out]
    measure(tight, *assign, most=shape.most_while_assigning)
    last = measure(tight, "get", "d", shape.key(shape.rows)).out.splitlines()[1]
    assert last.startswith(f"{shape.rows},{shape.key(shape.rows)},{shape.values(shape.rows)},true")


def test_reads(tight, loaded, shape, tmp_path):
    out = tmp_path / "out.csv"
    read_members(tight, shape, out)
    measure(tight, "lookup", shape.members, "--key=d=code", *JANUARY, "-o", out)
    assert count_lines(out) == 1 + shape.rows
    measure(tight, "table", "scan", "d", "-o", out)
    assert count_lines(out) == 2 + shape.rows
    assert measure(tight, "counters", "--json").json()[0]["members"] == shape.rows
    assert "d" in measure(tight, "list").out
    assert "note7" in measure(tight, "describe", "d").out


def test_exports(tight, loaded, shape, tmp_path):
    out = tmp_path / "out"
    for options in (["--format=jsonl"], ["--format=json"], ["--format=xlsx"], ["--history"]):
        report = measure(tight, "export", "d", *options, "-o", out)
        assert f"exported {shape.rows + 1:,} rows" in report.err
    assert "exported 0 rows" in measure(tight, "export", "d", "--moved", "-o", out).err


def test_small_loads_of_large_members(tight, loaded, shape):
    change_members(tight, shape)


def test_full_loads_that_close_every_member(tight, loaded, shape):
    close_members(tight, shape)


def test_rename_and_erase(tight, loaded, shape):
    ids = shape.scattered_ids(50)
    pairs = shape.file("pairs.csv", "old,new", (f"{shape.key(id)},r{id}" for id in ids))
    rename = ["rename", "d", "--file", pairs, "--key", "old", "--new-key", "new", "--json"]
    assert measure(tight, *rename).json()["renamed"] == len(ids)
    erase = ["erase", "d", "--file", pairs, "--key", "new", "--json"]
    assert measure(tight, *erase).json()["erased"] == len(ids)


def test_a_load_that_is_too_large_names_a_budget_that_holds_it(dimkey, store, shape):
    create(dimkey)
    load = ["load", "d", shape.members, "--key", "code", *JANUARY, "--full", "--json"]
    assert run_with_advised_budget(store, *load).json()["created"] == shape.rows


def test_an_import_that_is_too_large_names_a_budget_that_holds_it(
    dimkey, loaded, store, shape, tmp_path
):
    export = tmp_path / "export.csv"
    dimkey("export", "d", "--history", "-o", export)
    words = ["import", "copy", export, "--key", "code", "--id", "d_sk", "--create", "--json"]
    assert run_with_advised_budget(store, *words).json()["imported"] == shape.rows


def test_tables(tight, store, shape, tmp_path):
    shape = replace(shape, folder=tmp_path, small=min(shape.small, 250_000))
    columns = [f"--column={name}" for name in ["code", *ATTRIBUTES]]
    measure(tight, "table", "create", "t", *columns, "--row-key", "code")
    load = ["table", "load", "t", shape.members, "--json"]
    if not shape.large:
        assert run_with_advised_budget(store, *load).json()["rows"] == shape.rows
    else:
        assert measure(tight, *load).json()["rows"] == shape.rows
    measure(tight, "table", "index", "t", "note0" if shape.note_bytes else "tier")

    out = tmp_path / "out.csv"
    measure(tight, "table", "scan", "t", "-o", out)
    assert_rows(out, (f"{shape.key(id)},{shape.values(id)}" for id in shape.ids))
    measure(tight, "table", "scan", "t", "--where", "tier=t0", "-o", out)
    assert count_lines(out) == 1 + shape.rows // 7
    assert measure(tight, "table", "splits", "t", "--count", 4).out.count("\n") > 1

    if shape.note_bytes:
        assert (
            measure(tight, "table", "load", "t", shape.keys, "--ignore=n", "--json").json()[
                "replaced"
            ]
            == shape.rows
        )
        measure(tight, "table", "scan", "t", "-o", out)
        assert_rows(out, (shape.key(id) + "," * len(ATTRIBUTES) for id in shape.ids))

    last = shape.key(shape.rows)
    measure(tight, "table", "put", "t", f"code={last}", "tier=gold")
    assert measure(tight, "table", "get", "t", last).column("tier") == ["gold"]
    measure(tight, "table", "delete", "t", last)
    measure(tight, "verify")
    measure(tight, "drop", "t", "--confirm", "t")


def test_maintenance(tight, loaded, shape, tmp_path):
    measure(tight, "verify")
    measure(tight, "backup", tmp_path / "backup")
    restored = Command("--data", tmp_path / "restored", *BUDGET)
    measure(restored, "restore", tmp_path / "backup")
    measure(restored, "resume", "--nothing-lost")
    measure(tight, "repair", tmp_path / "repaired")
    measure(tight, "compact")
    for command in (tight, restored, Command("--data", tmp_path / "repaired", *BUDGET)):
        assert measure(command, "counters", "--json").json()[0]["members"] == shape.rows
    measure(tight, "alter", "d", "--attr", "more")
    measure(tight, "freeze", "d")
    measure(tight, "thaw", "d")
    assert measure(tight, "next", "s", "--create").out.split() == ["1", "1"]
    measure(tight, "drop", "d", "--confirm", "d")


def test_a_server(start_server, store, loaded, shape, tmp_path):
    server = start_server(*BUDGET, data=store)
    with Watch(server.process.pid) as watch:
        read_members(server.command, shape, tmp_path / "out.csv")
        measure(server.command, "backup", tmp_path / "backup")
        assign = ["assign", shape.members, "--key=other=code", "--create"]
        measure(server.command, *assign, "-o", tmp_path / "out.csv")
        change_members(server.command, shape)
    assert watch.peak <= shape.most_while_assigning


@pytest.mark.parametrize(
    ("columns", "field_bytes", "rows"),
    [(250, 0, 40_000), (1, 7 * MIB, 12)],
    ids=["fields", "bytes"],
)
def test_keying_a_file_of_huge_rows(tight, tmp_path, columns, field_bytes, rows):
    names = ",".join(f"c{number}" for number in range(columns))
    rest = ("," + "x" * field_bytes) * columns
    facts = Shape(tmp_path, rows).file(
        "facts.csv", f"code,{names}", (f"{n}{rest}" for n in range(rows))
    )
    measure(tight, "assign", facts, "--key=d=code", "--create", "-o", tmp_path / "out.csv")
    assert_rows(tmp_path / "out.csv", (f"{n}{rest},{n + 1}" for n in range(rows)))
