"""Import and export, as Arrow."""

from datetime import date

import dimkey
import duckdb
import pandas as pd
import pyarrow as pa
import pytest
from conftest import members

COLOURS = {"colour": ["red", "blue"], "sk": [7, 900]}


def test_import_moves_the_counter_and_refuses_a_clash(client):
    def take(frame, **options):
        return client.import_("colour", frame, key="colour", id="sk", create=True, **options)

    assert take(COLOURS, dry_run=True).imported == 2
    assert client.dimensions() == []
    assert take(pd.DataFrame(COLOURS)) == dimkey.ImportSummary(2, 2, 0, 0, 900, [])
    assert client.dimension("colour").get_or_create(["green", "red"]) == [901, 7]
    assert take(pa.table(COLOURS)).unchanged == 2
    for colour, id in (("pink", 7), ("red", 8)):
        with pytest.raises(dimkey.ConflictError, match=colour):
            take({"colour": ["teal", colour], "sk": [1000, id]})
    assert members(client, "colour") == 3


def test_special_rows_keep_their_ids_and_match_no_key(client):
    rows = {"name": ["Unknown", "Not applicable", "oak"], "sk": [-1, -2, 5]}
    summary = client.import_(
        "tree", rows, key="name", id="sk", create=True, special=[-2], unknown_id=-9
    )
    assert summary.special == 2
    assert client.dimension("tree").lookup(rows["name"]) == [None, None, 5]
    assert client.export("tree")["tree_sk"].to_pylist() == [-9, -2, -1, 5]


def test_bad_rows_can_be_set_aside(client, trees):
    rows = {"key": ["a", "b"], "sk": ["4", "four"]}
    summary = client.import_("tree", rows, key="key", id="sk", rejects=True)
    assert (summary.imported, [reject.row for reject in summary.rejects]) == (1, [2])


def test_a_late_bad_value_imports_nothing(client, trees):
    rows = {"key": [*map(str, range(50_000)), 7], "sk": list(range(1, 50_002))}
    with pytest.raises(dimkey.InvalidError, match="row 50001"):
        client.import_("tree", rows, key="key", id="sk")
    assert members(client, "tree") == 0


def test_export_then_import_gives_the_same_dimension(client):
    parts = ["sku:nocase", "size:int32", "day:date"]
    keys = [(f"sku{n}", n % 7 or None, date(2024, 1, 1 + n % 28)) for n in range(100_000)]
    client.dimension("product", create=True, key=parts).get_or_create(keys)
    table = client.export("product")
    assert table.schema.types == [pa.int64(), pa.string(), pa.int32(), pa.date32()]
    client.import_("copy", table, key=["sku", "size", "day"], id="product_sk", create=True)
    assert client.dimension("copy").key == parts
    assert client.export("copy").columns == table.columns
    rows = duckdb.from_arrow(client.export_batches("copy")).order("copy_sk").fetchall()
    assert rows == [(0, None, None, None), *((id, *key) for id, key in enumerate(keys, 1))]


def test_export_of_nothing(client, trees):
    assert client.export("tree").to_pydict() == {"tree_sk": [0], "key": [None]}
    with pytest.raises(dimkey.NotFoundError):
        client.export_batches("absent")
