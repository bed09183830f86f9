"""A table file that can no longer be read: the cause and the way out are named, and work."""

import json
import os
import time

import pytest
from e2e.conftest import Command, Server
from rig.machine import Machine

GET = ("table", "get", "notes", "row", "f:text")


@pytest.fixture
def machine(tmp_path):
    """Its store has a cell in a table file, and then a sequence in the log."""
    machine = Machine(tmp_path / "machine")
    command = Command("--data", machine.data)
    command("init")
    command("table", "create", "notes", "--family", "f")
    command("table", "put", "notes", "row", "f:text=" + "word" * 4500)
    command("compact")
    command("next", "invoice", "--create")
    return machine


def largest_table(folder):
    return max(folder.glob("*.ldb"), key=lambda path: path.stat().st_size)


def failing_disk(machine, path):
    return machine.environment() | {"LAYER_UNREADABLE": str(path)}


def assert_names_the_way_out(message, table):
    assert str(table) in message
    assert "dimkey repair NEW_DIR" in message


def check_repair(machine, table, env=None):
    salvaged = machine.folder / "salvaged"
    repair = Command("--data", machine.data)("repair", salvaged, env=env)
    assert f"{table} is damaged" in repair.out
    assert Command("--data", salvaged).counter("invoice")["last_id"] == 1


def test_a_command_names_the_file_and_repair_gets_past_it(machine, tmp_path):
    table = largest_table(machine.data / "main")
    env = failing_disk(machine, table)
    (tmp_path / "out").mkdir()
    backup = Command("--data", machine.data)("backup", tmp_path / "out/backup", code=1, env=env)
    assert_names_the_way_out(backup.err, table)
    assert list((tmp_path / "out").iterdir()) == []
    check_repair(machine, table, env)


def test_a_server_logs_it_and_exits(machine):
    table = largest_table(machine.data / "main")
    words = ["serve", "--listen", "127.0.0.1:0", "--log-format", "json"]
    served = Command("--data", machine.data)(*words, code=1, env=failing_disk(machine, table))
    event = json.loads(served.err.splitlines()[-1])
    assert (event["level"], event["event"]) == ("error", "file_unreadable")
    assert_names_the_way_out(event["message"], table)


def test_sorted_rows_need_only_be_deleted(machine):
    command = Command("--data", machine.data)
    command("assign", "-", "--key", "tree=code", "--create", input="code\noak\n")
    command("table", "scan", "tree")
    env = failing_disk(machine, largest_table(machine.data / "rows"))
    assert "delete the store's rows folder" in command("table", "scan", "tree", code=1, env=env).err


# Within the last page, no signal comes: the mapped bytes turn to zeros.
@pytest.mark.parametrize("keep", [lambda size: 0, lambda size: size - 150], ids=["all", "end"])
def test_a_file_that_is_cut_short_under_a_server(machine, keep):
    server = Server(machine.data)
    server.start()
    try:
        assert "word" in server.command(*GET).out
        table = largest_table(machine.data / "main")
        os.truncate(table, keep(table.stat().st_size))
        time.sleep(1)  # the longest that the store goes without checking the sizes
        refusal = server.command(*GET, "--timeout", 2, code=1).err
        assert "is cut short" in refusal
        assert_names_the_way_out(refusal, table)
    finally:
        server.kill()
    check_repair(machine, table)
