"""Tables: mapped columns, raw cells, and dimensions read as tables."""

import operator
import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from decimal import Decimal

import dimkey
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest


@pytest.fixture
def sales(client):
    columns = ["shop:int32", "line:int64", "item", "units:int64"]
    return client.create_table("sales", column=columns, row_key=["shop", "line"])


@pytest.fixture
def cells(client):
    return client.create_table("cells", family=["new", "kept:3"])


def day(number):
    return datetime(2024, 1, number, tzinfo=UTC)


def test_every_type_survives_from_each_kind_of_frame(client):
    rows = [
        {"k": -1, "t": "é#", "b": b"\0\xff", "f": 0.1, "d": Decimal("-12.50"), "y": True},
        {"k": 2**53 + 1, "t": None, "b": None, "f": None, "d": Decimal("0.00"), "y": None},
    ]
    rows = [
        row | {"day": date(1969, 12, 31), "at": day(2), "tiny": Decimal("1E-9")} for row in rows
    ]
    columns = ["k:int64", "t", "b:bytes", "f:float64", "d:decimal(9,2)", "y:bool", "day:date"]
    columns += ["at:timestamp", "tiny:decimal(12,10)"]
    cell = ["a:x=t,d:delimited=:", "a:y=f,y:json"]
    table = client.create_table(
        "typed", column=columns, row_key="k", row_key_encoding="delimited=/", cell=cell
    )
    arrow = pa.Table.from_pylist(rows)
    for frame in (rows, arrow, arrow.to_pandas(), pl.from_arrow(arrow)):
        assert table.put(frame) == 2
        assert table.scan().to_pylist() == rows
        assert table.delete(frame) == 2
    assert table.scan().schema.field("d").type == pa.decimal128(9, 2)
    assert table.put([]) == table.count() == 0


def test_scans_agree_with_a_model(sales):
    chance = random.Random(3)
    rows = [
        {"shop": shop, "line": line, "item": f"i{chance.randrange(99)}", "units": line % 5 or None}
        for shop in range(-10, 10)
        for line in range(2000)
    ]
    assert sales.load(pd.DataFrame(rows).astype({"units": "Int64"})) == dimkey.PutSummary(40_000, 0)
    tests = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le}
    tests |= {">": operator.gt, ">=": operator.ge}
    for name, test in tests.items():
        expected = [row for row in rows if test(row["shop"], -3) and row["units"] is None]
        where = [("shop", name, -3), ("units", "is null")]
        assert sales.scan(where=where).to_pylist() == expected
        assert sales.count(where=where) == len(expected)
    where = [("item", "starts with", "i9"), ("line", "in", pa.array([1, 7, 8]))]
    expected = [r["item"] for r in rows if r["item"][:2] == "i9" and r["line"] in (1, 7, 8)]
    assert sales.scan(where=where, select="item", limit=2).to_pydict() == {"item": expected[:2]}
    parts = [sales.scan_batches(split=split).read_all() for split in sales.splits(4)]
    assert pa.concat_tables(parts).to_pylist() == rows
    wanted = chance.sample(rows, 20_000)
    assert sales.get([(99, 0), *((r["shop"], r["line"]) for r in wanted)]).to_pylist() == wanted


def test_an_index_is_used(client, sales):
    sales.put([{"shop": 1, "line": line, "item": f"i{line % 100}"} for line in range(1000)])
    where = [("item", "=", "i7")]
    assert sales.explain(where=where).rows_read == 1000
    sales.index("item")
    how = pickle.loads(pickle.dumps(sales)).explain(where=where)
    assert (how.index, how.rows_read, how.rows_returned) == ("item", 10, 10)
    assert sales.indexes == client.table("sales").indexes == ["item"]


def test_load_checks_everything_first_and_put_says_how_far_it_got(sales):
    rows = {"shop": [1] * 30_001, "line": [*range(30_000), 0], "units": ["1"] * 30_000 + ["2"]}
    with pytest.raises(dimkey.Error, match="row 30001"):
        sales.load(rows)
    assert sales.count() == 0
    rows["units"][-1] = "two"
    with pytest.raises(dimkey.InvalidError, match="row 30001") as failure:
        sales.put(rows)
    assert 0 < failure.value.committed_rows == sales.count()
    assert sales.load({"shop": [1, 2], "line": [0, 0]}).replaced == 1


def test_loads_count_the_rows_that_they_replace(client):
    chance = random.Random(5)
    cells = ["once:a=a", "often:b=b", "once:c=c"]
    for name, options in ("one", {}), ("three", {"cell": cells, "family": ["once", "often:2"]}):
        table = client.create_table(name, column=["k", "a", "b", "c"], row_key=["k"], **options)
        table.index("c")
        model = {}
        for size in 300, 3000, 30, 3000:
            keys = [str(chance.randrange(5000)) for _ in range(size)]
            rows = [{"k": key, **dict.fromkeys("abc", f"{key} of {len(model)}")} for key in keys]
            fresh = set(keys) - set(model)
            assert table.load(rows).replaced == size - len(fresh)
            model |= {row["k"]: row for row in rows}
        assert table.scan().to_pylist() == [model[key] for key in sorted(model)]
        assert table.count(where=[("c", ">", "")]) == len(model)


def test_a_load_that_is_sent_again_writes_no_row_twice(client, monkeypatch):
    events = client.create_table(
        "events", column=["k", "n:int32"], row_key=["k"], force_unique=True
    )
    rows = {"k": [f"{n % 7:0100}" for n in range(30_000)], "n": list(range(30_000))}
    same_id = dimkey.table.request_id()
    monkeypatch.setattr(dimkey.table, "request_id", lambda: same_id)
    assert events.load(rows) == events.load(rows) == dimkey.PutSummary(30_000, 0)
    assert events.scan()["n"].to_pylist() == sorted(rows["n"], key=lambda n: n % 7)


def test_versions_of_cells(cells):
    versions = [
        {"row": "r", "family": "kept", "column": "c", "timestamp": day(n), "value": f"v{n}"}
        for n in range(1, 5)
    ]
    cells.put(versions)
    assert cells.get(["r"])["value"].to_pylist() == [b"v4"]
    assert cells.get([("r", "kept")], versions=9)["value"].to_pylist() == [b"v4", b"v3", b"v2"]
    assert cells.scan(as_of=day(3))["value"].to_pylist() == [b"v3"]
    for careless in ({"row": ["r"], "column": ["c"]}, {"row": ["r"], "famly": ["new"]}):
        with pytest.raises(dimkey.InvalidError, match="fami?ly"):
            cells.delete(careless)
    assert cells.delete([("r", "kept", "c", day(4))]) == 1
    assert cells.delete(["r"]) == 2


def test_counters_and_checked_puts_are_atomic(cells):
    with ThreadPoolExecutor(4) as pool:
        counts = list(pool.map(lambda _: cells.increment([("r", "new", "n", 2)])[0], range(40)))
        claims = list(pool.map(cells.check_and_put, ([("r", "new", "o", None, o)] for o in "abcd")))
    assert sorted(counts) == list(range(2, 82, 2))
    assert sorted(claims) == [[False], [False], [False], [True]]
    assert cells.check_and_put([("r", "new", "n", "80", "x", "kept", "c")]) == [True]
    assert cells.get([("r", "kept", "c")])["value"].to_pylist() == [b"x"]


def test_a_dimension_is_read_but_not_written_as_a_table(client, trees, sales):
    trees.get_or_create(["oak", "elm"])
    table = client.table("tree")
    assert table.scan(where=[("key", "=", "elm")]).to_pylist() == [{"tree_sk": 2, "key": "elm"}]
    with pytest.raises(dimkey.Error, match="dimension"):
        table.put({"tree_sk": [9], "key": ["ash"]})
    assert [each.kind for each in client.tables()] == ["mapped", "dimension"]


def test_mistakes_are_named(client, sales):
    for where in ([("shop", "~", 1)], ("shop", "=", 1), [("shop", "=")], "shop=1"):
        with pytest.raises(dimkey.InvalidError, match="COLUMN, OPERATOR, VALUE"):
            sales.scan(where=where)
    with pytest.raises(dimkey.InvalidError, match="limit"):
        sales.scan(limit=0)
    with pytest.raises(dimkey.InvalidError, match="tuple of 2"):
        sales.get([1])
    with pytest.raises(dimkey.InvalidError, match="FAMILY:QUALIFIER"):
        client.create_table("bad", column="a", row_key="a", cell="a")
