"""Backups, fences, `verify`, `repair`, `drop` and `compact`, as an operator uses them."""

import os
import random
import shutil
import stat
import threading
import time
from pathlib import Path

import pytest
from conftest import Command


def assign(command, keys, dimension="d", verb="assign"):
    words = [verb, "-", "--key", f"{dimension}=k", *(["--create"] if verb == "assign" else [])]
    return command(*words, input="\n".join(["k", *keys]) + "\n").column(f"{dimension}_sk")


def look_up(command, keys, dimension="d"):
    return assign(command, keys, dimension, "lookup")


def refusal(command, key, dimension="d"):
    return command("assign", "-", "--key", f"{dimension}=k", input=f"k\n{key}\n", code=1).err


def contents(folder: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def holds(folder: Path, text: bytes) -> bool:
    return any(text in data for data in contents(folder).values())


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def restored(either, tmp_path):
    """From a backup with a=1 and one invoice number; b=2 and a second number came later."""
    assert assign(either, "a") == ["1"]
    either("next", "invoice", "--create")
    either("backup", tmp_path / "backup")
    assert assign(either, "b") == ["2"]
    either("next", "invoice")
    command = Command("--data", tmp_path / "restored")
    assert "dimkey resume" in command("restore", tmp_path / "backup").err
    return command


def test_a_restored_store_issues_nothing_until_it_is_resumed(restored):
    assert look_up(restored, "ab") == ["1", ""]
    assert assign(restored, "a") == ["1"]
    assert "dimkey resume" in refusal(restored, "c")
    assert "dimkey resume" in restored("next", "invoice", code=1).err
    restored("thaw", "d")
    restored("resume", code=2)
    restored("resume", "--nothing-lost", "--skip", 5, code=2)
    restored("resume", "--skip", 0, code=2)
    assert "dimkey resume" in refusal(restored, "c")

    restored("resume", "--skip", 1000)
    assert assign(restored, "cba") == ["1002", "1003", "1"]
    assert restored("next", "invoice").out.split() == ["1002", "1002"]
    assert assign(restored, "x", "later") == ["1001"]
    assert "does not wait" in restored("resume", "--skip", 1000, code=1).err
    restored("verify")


def test_resuming_after_an_import_keeps_sequences_frozen(restored):
    restored("import", "d", "-", "--key", "k", "--id", "id", input="k,id\na,1\nb,2\n")
    assert "dimkey thaw invoice" in restored("resume", "--reimported").err
    assert assign(restored, "cb") == ["3", "2"]
    assert "frozen" in restored("next", "invoice", code=1).err
    restored("thaw", "invoice", "--after", 2)
    assert restored("next", "invoice").out.split() == ["3", "3"]


def test_each_resume_draws_its_own_epoch(restored, tmp_path):
    other = Command("--data", tmp_path / "other")
    other("restore", "-", input=(tmp_path / "backup").read_bytes())
    assert restored("resume", "--nothing-lost").err != other("resume", "--nothing-lost").err
    assert assign(other, "c") == ["2"]


def test_a_damaged_backup_restores_nothing(dimkey, tmp_path):
    assign(dimkey, map(str, range(200_000)))
    backup = dimkey("backup", "-").bytes
    target = Command("--data", tmp_path / "target")
    chance = random.Random(1)
    spoiled = [
        b"",
        backup[:-1],
        backup[:-12],
        backup[: len(backup) // 2],
        backup + b"x",
        b"k\n" * 20,
    ]
    for place in (3, 16, 30, len(backup) - 1, *chance.sample(range(len(backup)), 4)):
        spoiled.append(backup[:place] + bytes([backup[place] ^ 1]) + backup[place + 1 :])
    for data in spoiled:
        assert "backup" in target("restore", "-", input=data, code=1).err
        target("restore", "-", "--dry-run", input=data, code=1)
        assert "no store" in target("list", code=1).err
    assert "pinned" in target("restore", "-", "--store-id", "0", input=backup, code=1).err
    target("restore", "-", input=backup)
    assert target("export", "d").out == dimkey("export", "d").out
    assert "empty folder" in target("restore", "-", input=backup, code=1).err


def test_a_backup_under_load_is_one_moment(server, tmp_path):
    def load(round_):
        rows = "".join(f"{round_}-{i}\n" for i in range(20_000))
        keys = ["--key", "one=k", "--key", "two=k", "--create"]
        server.command("assign", "-", *keys, input="k\n" + rows)

    load(0)
    writer = threading.Thread(target=lambda: [load(i) for i in range(1, 12)])
    writer.start()
    for i in range(4):
        server.command("backup", tmp_path / f"backup{i}")
        server.command("verify")
    writer.join()
    for i in range(4):
        copy = Command("--data", tmp_path / f"copy{i}")
        copy("restore", tmp_path / f"backup{i}")
        keys = copy("verify", "--json").json()["keys"]
        assert copy.counter("one")["members"] == copy.counter("two")["members"] == keys / 2


def test_files_are_private_whatever_the_umask(start_server, tmp_path):
    before = os.umask(0)
    try:
        (tmp_path / "open").mkdir()
        server = start_server(data=tmp_path / "open")
        assign(server.command, "ab")
        wait_until(lambda: server.command.counter("d")["backlog"] == 0)
        server.command("backup", tmp_path / "open" / "backup")
    finally:
        os.umask(before)
    assert (server.data / "rows").is_dir()
    for path in server.data.iterdir():
        inherits = path.is_dir() and "system.posix_acl_default" in os.listxattr(path)
        for each in [path, *(path.iterdir() if inherits else [])]:
            assert stat.S_IMODE(each.stat().st_mode) & 0o077 == 0, each


def test_freeze_and_thaw_fence_one_dimension(either):
    assign(either, "ab")
    assert "last id is 2" in either("freeze", "d").err
    assert "dimkey thaw d" in refusal(either, "c")
    assert assign(either, "ba") == ["2", "1"]
    assert assign(either, "c", "other") == ["1"]
    either("import", "d", "-", "--key", "k", "--id", "id", input="k,id\nc,7\n")
    either("thaw", "d", "--after", 3)
    assert assign(either, "ec") == ["8", "7"]
    assert "did you mean other" in either("freeze", "othr", code=1).err


def test_a_drop_needs_the_name_again(either):
    assign(either, "ab")
    assign(either, "xy", "kept")
    either("next", "invoice", "--create")
    assert "--confirm d" in either("drop", "d", code=2).err
    either("drop", "d", "--confirm", "kept", code=1)
    assert look_up(either, "b") == ["2"]
    assert "dropped dimension d" in either("drop", "d", input="d\n").err
    assert "dropped sequence" in either("drop", "invoice", "--confirm", "invoice").err
    assert "did you mean kept" in either("drop", "kep", "--confirm", "kep", code=1).err
    assert assign(either, "b") == ["1"]
    assert look_up(either, "y", "kept") == ["2"]
    assert either("verify", "--json").json()["entries"] == 2


def test_a_drop_gives_back_the_disk(server):
    def size():
        return sum(entry.stat().st_size for entry in server.data.glob("*/*.ldb"))

    assign(server.command, (f"{i:060}" for i in range(200_000)))
    wait_until(lambda: server.command.counter("d")["backlog"] == 0)
    server.restart()
    before = size()
    server.command("drop", "d", "--confirm", "d")
    server.stop()
    assert size() < before / 10


def test_compact_takes_dropped_bytes_off_the_disk(server):
    assign(server.command, (f"secret{i}" for i in range(100)), "gone")
    assign(server.command, "ab")
    server.command("next", "invoice", "--create")
    wait_until(lambda: server.command.counter("gone")["backlog"] == 0)
    server.command("drop", "gone", "--confirm", "gone")
    assert b"secret" not in server.command("backup", "-").bytes
    store = Command("--data", server.data)
    assert "in use" in store("compact", code=1).err
    server.stop()
    assert holds(server.data, b"secret")
    store("compact")
    assert not holds(server.data, b"secret")
    assert assign(store, "cb") == ["3", "2"]
    assert store("next", "invoice").out.split() == ["2", "2"]
    store("verify")


def test_compact_takes_an_erased_member_off_the_disk(server):
    command = server.command
    command("create", "d", "--key", "k", "--attr", "city:text:history")
    for day, city in ((1, "secret town"), (2, "secret city")):
        rows = f"k,city\nsecret name,{city}\nkept,Oslo\n"
        command("load", "d", "-", "--key", "k", "--at", f"2024-01-0{day}", input=rows)
    command("rename", "d", "secret name", "secret alias")
    wait_until(lambda: command.counter("d")["backlog"] == 0)
    command("erase", "d", "secret alias")
    history = command("export", "d", "--history").out
    assert b"secret" not in command("backup", "-").bytes
    server.stop()
    assert holds(server.data / "main", b"secret") and holds(server.data / "rows", b"secret")
    store = Command("--data", server.data)
    store("compact")
    assert not holds(server.data, b"secret")
    assert store("export", "d", "--history").out == history
    store("verify")


def test_repair_names_what_it_lost_and_leaves_the_old_folder_alone(server, tmp_path):
    for name in ("first", "second", "third"):
        assign(server.command, [name + "1", name + "2"])
    server.kill()
    store = Command("--data", server.data)
    (log,) = (server.data / "main").glob("*.log")
    log.write_bytes(log.read_bytes().replace(b"second1", b"sekond1"))
    before = contents(server.data)
    assert "dimkey repair" in refusal(store, "second1")
    assert "dimkey repair" in store("verify", code=1).err
    assert "outside" in store("repair", server.data / "inner", code=1).err

    problems = store("repair", tmp_path / "new", "--json").json()["problems"]
    assert any("ids without a key: 3 to 4" in problem for problem in problems)
    assert contents(server.data) == before
    salvaged = Command("--data", tmp_path / "new")
    assert look_up(salvaged, ["first2", "second1", "sekond1", "third1"]) == ["2", "", "", "5"]
    assert "dimkey resume" in refusal(salvaged, "second1")
    salvaged("import", "d", "-", "--key", "k", "--id", "id", input="k,id\nsecond1,3\nsecond2,4\n")
    salvaged("resume", "--reimported")
    assert assign(salvaged, ["second1", "fourth"]) == ["3", "7"]
    salvaged("verify")


def test_repair_of_a_sound_store_loses_nothing(dimkey, tmp_path):
    assign(dimkey, "ab")
    assert "nothing was lost" in dimkey("repair", tmp_path / "new").err
    assert Command("--data", tmp_path / "new")("export", "d").out == dimkey("export", "d").out


def test_verify_finds_rows_that_are_not_this_stores(start_server, tmp_path):
    first = start_server()
    assign(first.command, "a")
    first.stop()
    second = start_server(data=Path(shutil.copytree(first.data, tmp_path / "second")))
    second.command("resume", "--nothing-lost")
    first.start()
    for server, key in ((first, "b"), (second, "c")):
        assign(server.command, key)
        wait_until(lambda server=server: server.command.counter("d")["backlog"] == 0)
        server.command("verify")
        server.stop()
    shutil.rmtree(first.data / "rows")
    shutil.copytree(second.data / "rows", first.data / "rows")
    assert "delete that folder" in Command("--data", first.data)("verify", code=1).out
    shutil.rmtree(first.data / "rows")
    Command("--data", first.data)("verify")
