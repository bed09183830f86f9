"""Every call cuts long keys and wide rows into messages that the smallest server takes."""

import tracemalloc

import dimkey
import pyarrow as pa
import pytest

KEYS = [f"{number:0200}" for number in range(16_000)]
IDS = list(range(1, len(KEYS) + 1))


@pytest.fixture
def server(start_server):
    return start_server("--memory", "32M")


@pytest.mark.parametrize("kind", [list, pa.array])
def test_long_keys(trees, kind):
    assert trees.get_or_create(kind(KEYS)) == kind(IDS)
    assert trees.lookup(kind(KEYS)) == kind(IDS)
    assert trees.reverse(kind(IDS)) == kind(KEYS)


def test_long_keys_after_short_ones(trees):
    assert trees.get_or_create(["a"] * 20_000 + KEYS)[-1] == len(KEYS) + 1


def test_long_keys_in_frames(client, trees):
    frame, keys = pa.record_batch({"code": KEYS}), {"tree": "code"}
    assert client.assign(frame, keys)["tree_sk"].to_pylist() == IDS
    assert client.assign(frame, keys, dry_run=True)["tree"].new_keys == 0
    keyed = client.lookup_batches((frame[row : row + 1000] for row in IDS[::1000]), keys)
    assert pa.Table.from_batches(keyed)["tree_sk"].to_pylist() == IDS[1:]
    rows = client.assign_rows(({"code": key} for key in KEYS), keys)
    assert [row["tree_sk"] for row in rows] == IDS


def test_members_with_long_keys(client):
    # The server holds an import whole, so no size of message lets it take all of KEYS.
    frame = {"code": KEYS[:12_000], "id": IDS[:12_000]}
    assert client.import_("shop", frame, key="code", id="id", create=True).imported == 12_000
    client.alter("shop", attr="note")
    shops = client.dimension("shop")
    assert shops.load({"code": KEYS}).created == 4000
    assert shops.delete(KEYS).changed == len(KEYS)
    assert shops.erase(KEYS).members == len(KEYS)


def test_members_with_wide_rows(client):
    shops = client.dimension("shop", create=True, key="code", attr=["note"])
    frame = {"code": KEYS[:15], "note": [key * 1000 for key in KEYS[:15]]}
    assert shops.load(frame).created == 15
    options = {"new_attr": {"note": frame["note"]}, "attr": "note"}
    assert [note for _, note in shops.get_or_create(KEYS[15:30], **options)] == frame["note"]
    assert client.export("shop")["note"].to_pylist()[1:] == frame["note"] * 2


@pytest.mark.parametrize("write", [dimkey.Table.put, dimkey.Table.load])
def test_tables(client, write):
    notes = client.create_table("notes", column=["code", "note"], row_key="code")
    frame = {"code": KEYS, "note": ["n"] * len(KEYS)}
    write(notes, frame)
    assert notes.get(KEYS).to_pydict() == frame
    assert notes.delete(KEYS) == len(KEYS)


def test_wide_rows_are_packed_a_few_at_a_time(client):
    notes = client.create_table("notes", column=["line:int64", "note"], row_key="line")
    frame = {"line": ["bad"] * 4000, "note": ["n" * 100_000] * 4000}
    tracemalloc.start()
    try:
        with pytest.raises(dimkey.InvalidError, match="row 1: .*bad"):
            notes.put(frame)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 40 << 20
