"""Wherever a large import stops, no id of its file goes to another key."""

import pytest
from e2e.conftest import Command
from rig.disk import read_tree, write_tree
from rig.machine import Machine

KEYS = 2500  # of a kilobyte, for two commits
LAST_ID = KEYS + 1
IMPORT = ("import", "d", "-", "--key", "code", "--id", "sk")
ROWS = "sk,code\n" + "".join(f"{id},{id:01000}\n" for id in range(2, LAST_ID + 1))
ASSIGN = ("assign", "-", "--key", "d=code")


def make_store(path):
    command = Command("--data", path)
    command(*ASSIGN, "--create", input="code\nfirst\n")
    return command


@pytest.fixture
def stopped_stores(tmp_path):
    """One for each number of keys that an unfinished import can leave."""
    make_store(write_tree(tmp_path / "before", {}) / "store")
    machine = Machine(tmp_path / "machine", read_tree(tmp_path / "before"))
    assert machine.run(*IMPORT, input=ROWS).code == 0
    synced = [event.end for event in machine.events() if event.kind == "sync"]
    stores = {}
    for moment, tree in machine.power_losses(synced):
        command = Command("--data", write_tree(tmp_path / str(moment), tree) / "store")
        probe = command(*ASSIGN, "--timeout", 1, input="code\nprobe\n", code=None)
        if "is being imported" in probe.err:
            stores[command.counter("d")["members"]] = command
    assert len(stores) == 2 and min(stores) == 1
    return stores.values()


def test_thaw_gives_it_up_and_a_second_run_ends_it(stopped_stores, tmp_path):
    for number, command in enumerate(stopped_stores):
        export = ["export", "d", "--cursor-file", tmp_path / f"cursor-{number}", "-o"]
        command(*export, tmp_path / "early.csv")
        if number == 0:
            command("thaw", "d")
            assert command(*ASSIGN, input="code\nnew\n").column("d_sk") == [str(LAST_ID + 1)]
        assert command.counter("d")["last_id"] >= LAST_ID
        command(*IMPORT, input=ROWS)
        command("verify")
        assert command("lookup", "-", "--key", "d=code", input=ROWS).column("d_sk") == [
            str(id) for id in range(2, LAST_ID + 1)
        ]
        command(*export, tmp_path / "late.csv")
        assert f"\n{LAST_ID}," in (tmp_path / "late.csv").read_text()


def test_a_dry_run_and_a_refusal_use_no_id_up(tmp_path):
    command = make_store(tmp_path / "store")
    command(*IMPORT, "--dry-run", input=ROWS)
    assert "already has id 1" in command(*IMPORT, input=ROWS + "9999,first\n", code=1).err
    assert command(*ASSIGN, input="code\nnew\n").column("d_sk") == ["2"]


def test_an_export_since_a_cursor_has_only_the_new_ids(tmp_path):
    command = make_store(tmp_path / "store")
    export = ["export", "d", "--cursor-file", tmp_path / "cursor", "-o", tmp_path / "d.csv"]
    command(*export)
    command(*IMPORT, input=ROWS)
    assert "exported 2,500 rows" in command(*export).err


def test_the_id_of_a_rejected_row_is_not_issued(tmp_path):
    command = Command("--data", tmp_path / "store")
    command("create", "d", "--key", "code:int64")
    options = ["--rejects", tmp_path / "rejects.csv", "--json"]
    for more in (["--dry-run"], []):
        done = command(*IMPORT, *options, *more, input="sk,code\n1,10\n2,twenty\n")
        assert done.json()["last_id"] == 2
    assert command(*ASSIGN, input="code\n30\n").column("d_sk") == ["3"]
    command(*IMPORT, input="sk,code\n2,20\n")
