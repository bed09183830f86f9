"""Loads, versions, deletes, renames and erasures, with the mistakes that other tools have made."""

import itertools
import re
import sys
from datetime import UTC, datetime, timedelta

import duckdb
import pytest
from manual import ROOT, check_page


class Shop:
    """A dimension with an overwritten `name` and the history of `size`."""

    def __init__(self, command, name="shop"):
        self.command, self.name = command, name
        command("create", name, "--key=code", "--attr=name", "--attr=size:history")

    def load(self, rows, *options, code=0):
        """Gives the counts, or the error. Lines are apart by `|`."""
        words = ["load", self.name, "-", "--key=code", "--json", *options]
        result = self.command(*words, input=rows.replace("|", "\n") + "\n", code=code)
        return result.json() if code == 0 else result.err

    def export(self, *options, columns):
        rows = self.command("export", self.name, *options).rows()
        names = [f"{self.name}_sk" if name == "id" else name for name in columns.split()]
        return [",".join(row[name] for name in names).replace("T00:00:00Z", "") for row in rows]

    def versions(self, columns="id code size valid_from valid_to"):
        """Without the unknown member."""
        return self.export("--history", columns=columns)[1:]

    def key(self, facts, *options, verb="lookup"):
        words = [verb, "-", f"--key={self.name}=code", "--at-column=at", *options]
        return self.command(*words, input="code,at\n" + facts.replace("|", "\n") + "\n")

    def ids(self, facts, verb="lookup"):
        return self.key(facts, verb=verb).column(f"{self.name}_sk")

    def last_id(self):
        return self.command.counter(self.name)["last_id"]


@pytest.fixture
def shop(dimkey):
    return Shop(dimkey)


def counts(summary):
    return summary["created"], summary["changed"], summary["unchanged"]


def test_the_manual_s_examples(tmp_path):
    check_page("docs/history.md", tmp_path, replace={"$ python": f"$ {sys.executable}"})
    (mend,) = re.findall("```sql(.*?)```", (ROOT / "docs/history.md").read_text(), re.DOTALL)
    sql = duckdb.connect()
    sql.execute("SET TimeZone = 'UTC'")
    for table in ("fact_sales", "moved"):
        sql.execute(f"CREATE TABLE {table} AS FROM '{tmp_path / table}.csv'")
    sql.execute(mend)
    ids = sql.execute("SELECT list(customer_sk ORDER BY day) FROM fact_sales").fetchone()
    assert ids == ([1, 6, 2, 3, 5],)


def test_a_fact_may_come_before_its_member(either):
    shop = Shop(either)
    assert shop.ids("sku-81,2024-03-01", "assign") == ["1"]
    assert shop.versions("id size is_inferred") == ["1,,true"]
    assert shop.load("code,size|sku-81,small", "--at=2024-06-01")["filled"] == 1
    assert shop.versions("id size is_inferred") == ["1,small,false"]
    assert shop.ids("sku-81,2024-03-01") == ["1"]
    assert either("export", "shop", "--moved").rows() == []


def test_a_fact_older_than_every_version_gets_the_earliest(shop):
    shop.load("code,at,size|a,2024-06-01,small|a,2024-08-01,large", "--at-column=at")
    keyed = shop.key("a,2024-02-01|a,2024-07-15|a,2024-08-01", "--attr=shop.size")
    assert keyed.column("shop_size") == ["small", "small", "large"]
    assert "2 in range, 1 early" in keyed.err


@pytest.mark.parametrize(
    "order", list(itertools.permutations(["01,A", "03,A", "02,B"])), ids=" ".join
)
def test_loads_in_any_order_give_one_timeline(shop, order):
    days = ["2024-01-15", "2024-02-15", "2024-03-15"]
    facts = "|".join(f"a,{day}" for day in days)
    issued = set()
    for month, size in (each.split(",") for each in order):
        shop.load(f"code,size|a,{size}", f"--at=2024-{month}-01")
        issued |= set(zip(days, shop.ids(facts), strict=True))
    assert shop.versions("size valid_from valid_to")[:3] == [
        "A,2024-01-01,2024-02-01",
        "B,2024-02-01,2024-03-01",
        "A,2024-03-01,",
    ]
    assert set(shop.command("reverse", "shop", *(id for _, id in issued)).column("code")) == {"a"}
    moves = shop.command("export", "shop", "--moved").rows()
    right = dict(zip(days, shop.ids(facts), strict=True))
    for day, id in issued:
        new_ids = [
            move["new_sk"]
            for move in moves
            if move["old_sk"] == id and move["moved_from"] <= day < (move["moved_to"] or "9999")
        ]
        assert new_ids == ([] if id == right[day] else [right[day]])


@pytest.mark.parametrize("days", [(1, 1, 1), (1, 2, 3)])
def test_a_repeated_row_with_a_null_adds_no_version(shop, days):
    summaries = [shop.load("code,name,size|a,Ash,", f"--at=2024-01-0{day}") for day in days]
    assert list(map(counts, summaries)) == [(1, 0, 0), (0, 0, 1), (0, 0, 1)]
    assert (shop.versions(), shop.last_id()) == (["1,a,,2024-01-01,"], 1)


def test_times_in_different_zones_are_compared_as_instants(shop):
    shop.load("code,size|a,small", "--at=2024-01-01T09:00+09:00")
    shop.command("delete", "shop", "a", "--at=2024-01-01T01:00Z")
    assert shop.versions() == ["1,a,small,2024-01-01,2024-01-01T01:00:00Z"]


@pytest.mark.parametrize("by_full_load", [False, True])
def test_a_deleted_member_comes_back_under_its_id(shop, by_full_load):
    shop.load("code,size|a,small|b,small", "--at=2024-01-01")
    for _ in range(2):
        if by_full_load:
            shop.load("code,size|b,small", "--at=2024-01-05", "--full")
        else:
            shop.command("delete", "shop", "a", "--at=2024-01-05")
    assert shop.export(columns="code is_deleted")[1:] == ["a,true", "b,false"]
    assert "1 after the end" in shop.key("a,2024-01-07").err
    shop.load("code,size|a,small", "--at=2024-01-09")
    assert shop.versions("shop_member_sk valid_from valid_to is_deleted")[:2] == [
        "1,2024-01-01,2024-01-05,false",
        "1,2024-01-09,,false",
    ]


def test_an_erased_member_leaves_only_its_ids(shop, store):
    rows = "|".join(f"secret key,2024-0{n}-01,secret name,secret {n}" for n in (1, 2, 3))
    shop.load(f"code,at,name,size|{rows}|b,2024-01-01,Birch,small", "--at-column=at")
    shop.command("rename", "shop", "secret key", "secret alias")
    shop.command("erase", "shop", "secret key")
    assert shop.command("reverse", "shop", 1, 2, 3).column("id_state") == ["erased"] * 3
    assert shop.versions("id code name size is_deleted") == [
        *(f"{id},,,,true" for id in (1, 2, 3)),
        "4,b,Birch,small,false",
    ]
    shop.command("compact")
    assert not any(b"secret" in file.read_bytes() for file in store.rglob("*") if file.is_file())
    assert shop.ids("secret key,2024-02-01|secret alias,2024-02-01", "assign") == ["5", "6"]


def test_inputs_and_replies_far_above_four_mebibytes(server):
    shop = Shop(server.command)
    keys = [f"{number:040}" for number in range(300_000)]
    notes = [f"{number:05}" * 1000 for number in range(2000)]
    rows = itertools.zip_longest(keys, notes, fillvalue="")
    shop.load("code,size|" + "|".join(map(",".join, rows)), "--at=2024-01-01")
    facts = [f"{key},2024-02-01" for key in keys]
    assert shop.ids("|".join(facts)) == [str(id) for id in range(1, 300_001)]
    assert shop.key("|".join(facts[:2000]), "--attr=shop.size").column("shop_size") == notes


def test_a_column_left_out_stays_and_an_empty_one_is_null(shop):
    shop.load("code,name,size|a,Ash,small", "--at=2024-01-01")
    shop.load("code,name|a,Aspen", "--at=2024-03-01")
    shop.load("code,name,size|a,Alder,", "--at=2024-02-01")
    assert shop.versions("name size valid_from") == ["Aspen,small,2024-01-01", "Aspen,,2024-02-01"]


def test_attributes_can_be_added_later(dimkey):
    dimkey("assign", "-", "--create", "--key=shop=code", input="code\na\n")
    dimkey("alter", "shop", "--attr=name")
    dimkey("load", "shop", "-", "--key=code", "--at=2024-01-01", input="code,name\na,Ash\n")
    dimkey("alter", "shop", "--attr=size:history")
    shop = Shop(dimkey)
    assert "--at" in shop.load("code,size|a,small", code=1)
    assert counts(shop.load("code,name,size|a,Ash,", "--at=2024-02-01")) == (0, 0, 1)
    shop.load("code,size|a,small", "--at=2024-03-01")
    assert shop.versions("id name size valid_to") == ["1,Ash,,2024-03-01", "2,Ash,small,"]


def test_another_row_for_the_same_instant_must_be_a_correction(shop):
    shop.load("code,size|a,small", "--at=2024-01-01")
    refusal = shop.load("code,size|b,small|a,large", "--at=2024-01-01", code=1)
    assert all(part in refusal for part in ("line 3", 'size is "small", not "large"', "--correct"))
    twice = "code,size|a,large|a,huge"
    assert "two different rows" in shop.load(twice, "--at=2024-01-01", "--correct", code=1)
    assert counts(shop.load("code,size|a,large", "--at=2024-01-01", "--correct")) == (0, 1, 0)
    assert shop.versions() == ["1,a,large,2024-01-01,"]


@pytest.mark.parametrize(
    ("last_row", "cause"), [("z,someday,small", "someday"), ("z,2024-01-01,large", "--correct")]
)
def test_a_large_file_is_checked_whole_before_any_of_it_is_applied(shop, last_row, cause):
    shop.ids("|".join(f"k{number},2024-01-01" for number in range(110_000)), "assign")
    shop.load("code,size|z,small", "--at=2024-01-01")
    rows = "|".join(f"k{number},2024-01-01,small" for number in range(110_000))
    refusal = shop.load(f"code,at,size|{rows}|{last_row}", "--at-column=at", code=1)
    assert cause in refusal and "line 110" in refusal
    assert shop.command("get", "shop", "k0", "--json").json()["is_inferred"]


def test_a_load_too_large_for_the_memory_budget_changes_nothing(shop):
    rows = "code,size|" + "|".join(f"k{number},small" for number in range(100_000))
    assert "--memory" in shop.load(rows, "--at=2024-01-01", "--memory=32M", code=1)
    assert shop.last_id() == 0


def test_sources_with_end_dates(shop):
    through = ["--at-column=since", "--through-column=last"]
    shop.load("code,since,last,size|a,2024-01-01,,small", *through)
    rows = "code,since,last,size|a,2024-01-01,2024-01-31,small|a,2024-03-01,9999-12-31,large"
    shop.load(rows, *through)
    shop.load("code,since,last,size|a,2024-01-01,,small", *through)
    assert shop.versions() == ["1,a,small,2024-01-01,2024-02-01", "2,a,large,2024-03-01,"]
    assert shop.ids("a,2024-02-15") == ["1"]
    backwards = "code,since,until|a,2024-05-01,2024-04-01"
    assert "before it begins" in shop.load(
        backwards, "--at-column=since", "--to-column=until", code=1
    )


def test_a_full_load_closes_absent_members_even_if_they_come_later(shop):
    shop.ids("inferred,2024-01-01", "assign")
    shop.load("code,size|a,small|b,small", "--at=2024-01-01", "--full")
    for dry_run in (["--dry-run"], []):
        assert shop.load("code,size|a,small", "--at=2024-03-01", "--full", *dry_run)["closed"] == 1
    shop.load("code,size|late,small", "--at=2024-02-01")
    assert shop.versions("code valid_to is_deleted") == [
        "inferred,,false",
        "a,,false",
        "b,2024-03-01,true",
        "late,2024-03-01,true",
    ]


def test_a_full_load_that_was_cut_short_is_refused(shop):
    shop.load("code|a|b|c", "--at=2024-01-01", "--full")
    for rows in ("code", "code|a"):
        assert "--allow-shrink" in shop.load(rows, "--at=2024-02-01", "--full", code=1)
    assert shop.load("code", "--at=2024-02-01", "--full", "--allow-shrink")["closed"] == 3


def test_a_corrected_full_load_closes_those_that_only_the_wrong_one_had(shop):
    for month in (1, 2):
        shop.load("code,size|a,small|b,small", f"--at=2024-0{month}-01", "--full")
    again = ["code,size|a,small|c,small", "--at=2024-02-01", "--full"]
    assert shop.load(*again, "--dry-run")["closed"] == 0
    assert shop.load(*again, "--correct")["closed"] == 1
    assert shop.versions("code valid_to") == ["a,", "b,2024-02-01", "c,"]


def test_snapshots_that_change_nothing_take_no_room(shop):
    rows = "code,size|" + "|".join(f"k{number},small" for number in range(2000))
    sizes = []
    for night in range(12):
        at = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(days=night, seconds=night**2 * 1.234567)
        shop.load(rows, f"--at={at.isoformat()}", "--full")
        sizes.append(len(shop.command("backup", "-").bytes))
    assert sizes[-1] - sizes[3] < 2000


def test_a_renamed_member_answers_to_both_keys(shop):
    shop.load("code,size|old,small|other,small", "--at=2024-01-01")
    shop.command("rename", "shop", "old", "new")
    assert "never merged" in shop.command("rename", "shop", "other", "old", code=1).err
    assert shop.load("code,size|old,large|other,small", "--at=2024-02-01", "--full")["closed"] == 0
    assert shop.ids("old,2024-01-15|new,2024-01-15|new,2024-02-15", "assign") == ["1", "1", "3"]
    assert shop.versions("id code") == ["1,new", "3,new", "2,other"]


def test_a_warehouse_s_table_is_imported_with_its_ids_and_carried_on(shop, dimkey):
    table = """sk,code,name,size,since,until
70,a,Ash,large,2024-03-01,9999-12-31
20,a,Ash,small,2024-01-01,2024-03-01
35,b,Birch,small,2024-01-01,2024-02-01
"""
    words = ["--key=code", "--id=sk", "--at-column=since", "--to-column=until"]
    dimkey("import", "shop", "-", *words, input=table)
    assert shop.ids("a,2024-02-01|a,2024-03-01|b,2024-05-01") == ["20", "70", "35"]
    assert dimkey("export", "shop", "--moved").rows() == []
    shop.load("code,size|a,huge", "--at=2024-04-01")
    dimkey("delete", "shop", "unseen", "--at=2024-04-01")
    assert shop.versions("id shop_member_sk")[:4] == ["20,20", "70,20", "71,20", "35,35"]
    exported = dimkey("export", "shop", "--history").out
    Shop(dimkey, "twin")
    dimkey("import", "twin", "-", "--key=code", "--id=shop_sk", input=exported)
    assert dimkey("export", "twin", "--history").out.replace("twin", "shop") == exported


def test_order_lines_against_the_cost_history_of_adventureworks(dimkey, sample_data):
    folder = sample_data / "adventureworks"
    dimkey("create", "product", "--key=id:int32", "--attr=cost:decimal(19,4):history")
    costs = [folder / "ProductCostHistory.csv", "--columns=id,since,last,cost,modified"]
    times = ["--at-column=since", "--through-column=last", "--ignore=modified"]
    dimkey("load", "product", *costs, "--no-header", "--key=id", *times)
    lines = [folder / "PurchaseOrderDetail.csv", "--no-header"]
    summary = dimkey("lookup", *lines, "--key=product=5", "--at-column=3").err
    assert "6,892 missing" in summary
    assert "1,770 in range, 161 early, 22 after the end" in summary
