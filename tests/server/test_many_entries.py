"""A store with many small dimensions, sequences and tables, up to the limit of 100,000."""

import ctypes
import io
import itertools
import re
import time
import uuid
from pathlib import Path

import pytest
from harness import Code, keys, refused, run, wait_until

LIMIT = 100_000
LARGE_REPLIES = [("grpc.max_receive_message_length", -1)]
MAGIC = b"dimkey backup\n"
MIB = 1 << 20


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def sized(data):
    return varint(len(data)) + data


def read_sized(stream):
    """Of fewer than 128 bytes."""
    return stream.read(stream.read(1)[0])


def write_backup(path, header, records):
    hash_of = ctypes.CDLL("libxxhash.so.0").XXH3_64bits_withSeed
    hash_of.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64]
    hash_of.restype = ctypes.c_uint64
    parts = itertools.batched(sorted(records.items()), 1000, strict=False)
    frames = [b"".join(sized(key) + sized(value) for key, value in part) for part in parts]
    checksum = 0
    with open(path, "wb") as backup:
        backup.write(MAGIC)
        for frame in [header, *frames, b""]:
            checksum = hash_of(frame, len(frame), checksum)
            backup.write(len(frame).to_bytes(4) + frame + checksum.to_bytes(8))


def read_backup(path):
    """Of a store so small that its records take one frame."""
    backup = io.BytesIO(path.read_bytes().removeprefix(MAGIC))
    header = backup.read(int.from_bytes(backup.read(4)))
    backup.read(8)
    size = int.from_bytes(backup.read(4))
    frame = io.BytesIO(backup.read(size))
    records = {}
    while frame.tell() < size:
        key = read_sized(frame)
        records[key] = read_sized(frame)
    return header, records


def fill(store, count, *create):
    """Makes a store with that many entries like the one that the command `create` makes, and gives
    their names. Each create would wait for the disk, so they are written into a backup."""
    model, backup = store.with_name("model"), store.with_name("model.backup")
    run("init", "--data", model)
    run(*create, "--data", model)
    run("backup", backup, "--data", model)
    header, records = read_backup(backup)
    entry = io.BytesIO(records[b"E\0\0\0\1"])
    kind, _name, _id, definition = *(read_sized(entry) for _ in range(3)), entry.read()
    # In the worst order for a sorted list.
    names = [f"e{number:06}" for number in reversed(range(count))]
    for number, name in enumerate(names, 1):
        identity = sized(name.encode()) + sized(str(uuid.uuid4()).encode())
        records[b"E" + number.to_bytes(4)] = sized(kind) + identity + definition
        if b"N\0\0\0\1" in records:
            records[b"N" + number.to_bytes(4)] = records[b"N\0\0\0\1"]
    entries_made = 1 + 2 * (1 + 36)  # after the format, the store's id and its epoch
    state = records[b"s"]
    records[b"s"] = state[:entries_made] + varint(count) + state[entries_made + 1 :]
    write_backup(backup, header, records)
    run("restore", backup, "--data", store)
    run("resume", "--nothing-lost", "--data", store)
    return names


def key_in_all(client, method, names, key):
    """Gives the ids that the key has in any of the dimensions."""
    ids = set()
    for part in itertools.batched(names, 256, strict=False):
        reply = client.call(method, batches=[keys(name, key)["batches"][0] for name in part])
        ids |= {result.ids.values[0].integer for result in reply.results}
    return ids


def figure_of(server, file, name):
    text = Path(f"/proc/{server.process.pid}/{file}").read_text()
    return int(re.search(rf"{name}:\s*(\d+)", text)[1])


def wait_until_built(client):
    deadline = time.monotonic() + 300
    while any(counter.backlog for counter in client.call("Catalog/Counters").counters):
        assert time.monotonic() < deadline, "the rows were never built"
        time.sleep(0.5)


def wait_until_idle(server):
    def is_idle():
        before = figure_of(server, "io", "wchar")
        time.sleep(0.5)
        return figure_of(server, "io", "wchar") == before

    wait_until(is_idle)


@pytest.mark.unsanitized
def test_as_many_dimensions_as_a_store_holds_work_with_the_default_budget(serve, store, tmp_path):
    names = fill(store, LIMIT - 1, "create", "model")
    server = serve("--http", "127.0.0.1:0")
    client = server.client(options=LARGE_REPLIES)
    client.create("last")
    names.append("last")
    with refused(Code.RESOURCE_EXHAUSTED, "at most 100000"):
        client.create("too_many")
    assert key_in_all(client, "Keys/Assign", names, "oak") == {1}
    wait_until_built(client)
    wait_until_idle(server)
    assert figure_of(server, "status", "RssAnon") * 1024 < 3000 * LIMIT
    assert "index_spilled" not in server.log

    listed = run("list", "--server", server.address).stdout.splitlines()[1:]
    assert [line.split()[:2] for line in listed] == [[name, "1"] for name in sorted(names)]
    members = re.findall(r"^dimkey_members{.*} 1$", server.get("metrics")[1], re.MULTILINE)
    assert len(members) == LIMIT
    verified = list(client.start("Admin/Verify", [b""], timeout=300))
    assert [problem for reply in verified for problem in reply.problems] == []
    assert (verified[-1].entries, verified[-1].keys) == (LIMIT, LIMIT)
    run("backup", tmp_path / "backup", "--server", server.address)
    run("drop", "last", "--confirm", "last", "--server", server.address)
    client.create("in_its_place")
    server.stop()

    run("restore", tmp_path / "backup", "--data", tmp_path / "restored")
    restored = serve(usual=("--data", tmp_path / "restored", "--listen", "127.0.0.1:0"))
    assert key_in_all(restored.client(), "Keys/Lookup", names, "oak") == {1}


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    "create",
    [("next", "model", "--create"), ("table", "create", "model", "--family", "f")],
    ids=["sequences", "tables"],
)
def test_so_do_as_many_sequences_or_tables(serve, store, create):
    fill(store, LIMIT, *create)
    server = serve()
    client = server.client(options=LARGE_REPLIES)
    counters = client.call("Catalog/Counters").counters
    assert len(counters) + len(client.call("Tables/ListTables").tables) == LIMIT
    wait_until_idle(server)
    assert "entries 100,000" in run("verify", "--server", server.address).stderr


@pytest.mark.unsanitized
def test_small_dimensions_take_turns_in_a_small_budget(serve, store):
    names = fill(store, 6750, "create", "model")
    server = serve("--memory", "32M")
    client = server.client()
    for number, key in enumerate(["oak" * 100, "elm" * 300], 1):
        assert key_in_all(client, "Keys/Assign", names, key) == {number}
        assert figure_of(server, "status", "RssAnon") * 1024 < 40 * MIB
    assert key_in_all(client, "Keys/Lookup", names, "oak" * 100) == {1}
    wait_until_built(client)
    wait_until_idle(server)
    assert "index_spilled" not in server.log


def test_a_catalog_that_outgrows_the_budget_is_refused_with_the_figure_needed(store):
    fill(store, 10_000, "create", "model")
    small = ("--data", store, "--memory", "32M")
    assert "fill their share of --memory 32M" in run("create", "more", *small, code=1).stderr
    run("drop", "e000000", "--confirm", "e000000", *small)


def test_so_is_a_store_whose_catalog_is_far_too_large(store):
    fill(store, 20_000, "create", "model")
    refusal = run("list", "--data", store, "--memory", "32M", code=1).stderr
    needed = re.search(r"need --memory (\d+M) or more", refusal)[1]
    run("create", "more", "--data", store, "--memory", needed)
