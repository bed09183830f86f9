"""Attributes and versions, from frames."""

from datetime import UTC, date, datetime

import dimkey
import pandas as pd
import pyarrow as pa
import pytest

ATTRIBUTES = ["shop_name", "tier:int32:history"]


@pytest.fixture
def shops(client):
    """s1 has two versions, s2 is deleted, and s3 is inferred."""
    shops = client.dimension("shop", create=True, key="code", attr=ATTRIBUTES)
    rows = {"code": ["s1", "s2"], "Shop name": ["Ash", None], "tier": [1, 1]}
    assert shops.load(pd.DataFrame(rows), at=date(2024, 6, 1)).created == 2
    later = pa.table({"code": ["s1"], "level": [2], "from": [date(2024, 8, 1)]})
    assert shops.load(later, attr={"tier": "level"}, at_column="from").versions == 1
    assert shops.delete(["s2"], at="2024-09-01").changed == 1
    assert shops.get_or_create(["s3"], member=True) == [4]
    return shops


def test_facts_get_the_version_of_their_time(client, shops):
    days = [datetime(2024, month, 1, tzinfo=UTC) for month in (2, 7, 8)]
    summary = dimkey.Summary()
    facts = pd.DataFrame({"code": ["s1"] * 3, "day": days})
    keyed = client.assign(facts, ["shop=code"], at_column="day", summary=summary)
    assert (list(keyed["shop_sk"]), summary.dimensions["shop"].early) == ([1, 1, 3], 1)
    assert list(client.lookup(facts, ["shop=code"], member=True)["shop_member_sk"]) == [1, 1, 1]
    assert shops.get("s1", at="2024-08-02") == {
        "shop_sk": 3,
        "shop_name": "Ash",
        "tier": 2,
        "is_deleted": False,
    }
    with pytest.raises(dimkey.InvalidError, match="history"):
        shops.lookup(["s1"])


def test_no_column_is_dropped_unless_it_is_ignored(shops):
    rows = {"code": ["s4"], "tier": [3], "note": ["new"]}
    with pytest.raises(dimkey.InvalidError, match="'note'"):
        shops.load(rows, at="now")
    assert shops.load(rows, at="now", ignore="note", dry_run=True).created == 1
    assert shops.load(rows, at="now", ignore_others=True).created == 1


def test_rename_and_erase(shops):
    assert shops.rename(["s1"], ["t1"]) == 1
    assert shops.lookup(["s1", "t1"], member=True) == [1, 1]
    assert shops.erase(["t1", "nobody"]) == dimkey.EraseSummary(members=1, ids=2, unknown=1)
    assert shops.states([1, 2, 3]) == ["erased", "member", "erased"]


def test_a_cursor_gives_only_later_changes(client, shops):
    since = dimkey.cursor(client.export("shop"))
    shops.load({"code": ["s3"], "tier": [5]}, at="2024-10-01")
    assert client.export("shop", since=since)["code"].to_pylist() == ["s3"]


def test_an_exported_history_is_imported_whole(client, shops):
    table = client.export("shop", history=True)
    client.dimension("copy", create=True, key="code", attr=ATTRIBUTES)
    client.import_("copy", table, key="code", id="shop_sk")
    assert client.export("copy", history=True).columns == table.columns


def test_an_import_makes_the_attributes_of_an_export(client):
    trees = client.dimension("tree", create=True, attr="height:float64")
    trees.load({"key": ["oak", "elm"], "height": [20.5, None]})
    trees.delete(["elm"])
    trees.get_or_create(["yew"])
    table = client.export("tree")
    client.import_("copy", table, key="key", id="tree_sk", create=True)
    assert client.dimension("copy").attributes == ["height:float64"]
    assert client.export("copy").columns == table.columns
