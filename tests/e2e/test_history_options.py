"""The options for attributes and history on the commands that key, show and export."""

import csv

import pytest

LOAD = ["load", "shop", "-", "--key", "code", "--at-column", "at"]
VERSIONS = """code,at,size,rent
a,2024-06-01,small,10.50
a,2024-08-01,"large, new",12.00
"""
FACTS = "shop,day\na,2024-02-01\na,2024-07-15\na,2024-08-01\nb,2024-08-01\n,2024-08-01\n"
LOOKUP = ["lookup", "-", "--key", "shop=shop"]


@pytest.fixture
def shops(either):
    attributes = ["--attr", "size:history", "--attr", "rent:decimal(6,2)"]
    either("create", "shop", "--key", "code", *attributes)
    either(*LOAD, input=VERSIONS)
    return either


def test_create_alter_and_describe_attributes(shops):
    shops("alter", "shop", "--attr", "open:bool:history")
    assert shops("describe", "shop", "--json").json()["attributes"] == [
        {"name": "size", "type": "text", "history": True},
        {"name": "rent", "type": "decimal(6,2)", "history": False},
        {"name": "open", "type": "bool", "history": True},
    ]
    assert "size:text:history, rent:decimal(6,2), open" in shops("describe", "shop").out


def test_each_fact_gets_the_version_of_its_time(shops):
    words = [*LOOKUP, "--at-column", "day", "--attr", "shop.size", "--attr", "pays:shop.rent"]
    keyed = shops(*words, input=FACTS)
    assert keyed.out.splitlines() == [
        "shop,day,shop_sk,shop_size,pays",
        "a,2024-02-01,1,small,12.00",
        "a,2024-07-15,1,small,12.00",
        'a,2024-08-01,2,"large, new",12.00',
        "b,2024-08-01,,,",
        ",2024-08-01,0,,",
    ]
    assert "1 missing, 1 null (2 in range, 1 early, 0 after the end" in keyed.err
    assert "line 3" in shops(*words, input="shop,day\na,2024-02-01\na,\n", code=1).err


def test_a_time_or_member_must_be_named(shops):
    assert "--at-column" in shops(*LOOKUP, input=FACTS, code=1).err
    shops(*LOOKUP, "--at", "now", "--at-column", "day", input=FACTS, code=2)
    assert shops(*LOOKUP, "--at", "2024-07-01", input=FACTS).column("shop_sk")[:3] == ["1"] * 3
    now = shops(*LOOKUP, "--at", "now", "--date-format", "%d.%m.%Y", input=FACTS)
    assert now.column("shop_sk")[:3] == ["2"] * 3
    words = ["assign", "-", "--create", "--key", "shop=shop", "--key", "day=day", "--member"]
    keyed = shops(*words, "--max-new", 3, "--attr", "shop.size", input=FACTS)
    assert keyed.out.startswith("shop,day,shop_member_sk,shop_size,day_sk\n")
    assert keyed.column("shop_member_sk") == ["1", "1", "1", "3", "0"]


def test_new_members_take_attributes_from_the_key_that_is_named(either):
    either("create", "port", "--attr", "city")
    facts = "from;to;to_city\nOSL;BGO;Bergen\nBGO;OSL;Oslo\n"
    words = ["assign", "-", "--key", "port=from", "--key", "port=to"]
    assert "several keys" in either(*words, "--new-attr=port.city=to_city", input=facts, code=2).err
    assert "already has" in either(*words, "--attr", "port.city", input=facts, code=1).err
    assert "DIM.NAME" in either(*words, "--attr", "ship.city", input=facts, code=2).err
    keyed = either(*words, "--new-attr=to_sk.city=to_city", "--attr=from_sk.city", input=facts)
    assert keyed.column("from_city", ";") == ["", "Bergen"]
    assert either("get", "port", "BGO").out == (
        "port_sk,key,city,is_inferred,is_deleted\n2,BGO,Bergen,true,false\n"
    )


def test_large_attributes_come_back_in_order(either):
    either("create", "d", "--attr", "note")
    notes = [f"{n:05}" * 1000 for n in range(5000)]
    rows = "".join(f"k{n},{note}\n" for n, note in enumerate(notes))
    either("load", "d", "-", "--key", "k", input="k,note\n" + rows)
    keys = "k\n" + "".join(f"k{n}\n" for n in range(5000))
    found = either("lookup", "-", "--key", "d=k", "--attr", "d.note", input=keys)
    assert found.column("d_note") == notes


def test_get_shows_the_latest_version_or_that_of_a_time(shops):
    assert shops("get", "shop", "a", "--json").json()["size"] == "large, new"
    assert shops("get", "shop", "a", "--at", "2024-07-01", "--json").json() == {
        "shop_sk": 1,
        "code": "a",
        "size": "small",
        "rent": "12.00",
        "is_inferred": False,
        "is_deleted": False,
        "shop_member_sk": 1,
        "valid_from": "2024-06-01T00:00:00Z",
        "valid_to": "2024-08-01T00:00:00Z",
    }


def test_a_cursor_file_moves_only_when_the_export_succeeds(shops, tmp_path):
    cursor = tmp_path / "cursor"
    words = ["export", "shop", "--history", "--cursor-file", cursor]
    out = tmp_path / "out.csv"

    def exported(column):
        shops(*words, "-o", out)
        return [row[column] for row in csv.DictReader(out.read_text().splitlines())]

    assert exported("shop_sk") == ["0", "1", "2"]
    assert exported("shop_sk") == []
    shops(*LOAD, input="code,at,size\na,2024-07-01,medium\n")
    shops(*words, "-o", tmp_path / "missing" / "out.csv", code=1)
    shops(*words, "-o", cursor, code=2)
    assert "medium" in exported("size")
    assert exported("size") == []
    (moved,) = shops("export", "shop", "--moved").rows()
    assert (moved["old_sk"], moved["new_sk"]) == ("1", "3")
    cursor.write_text("some,other\nfile,here\n")
    assert "not a cursor file" in shops(*words, "-o", out, code=1).err
