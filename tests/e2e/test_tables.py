"""`dimkey table`, as a user types it."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import duckdb
import pytest
from conftest import Command, Server
from manual import check_page

SALES = """Shop;Day;Total;Note
2;05.03.2024;1.000,50;four#five
-1;04.03.2024;7;
2;04.03.2024;0,25;it's
10;04.03.2024;3;x
"""
GERMAN = ("--date-format", "dmy", "--decimal-comma")


def make_sales(dimkey: Command, *more: str) -> None:
    columns = ["shop:int32", "day:date", "total:decimal(12,2)", "note"]
    flags = [f"--column={column}" for column in columns]
    dimkey("table", "create", "sales", *flags, "--row-key", "shop,day", *more)


def test_a_file_is_loaded_and_scanned_in_key_order(either: Command) -> None:
    make_sales(either)
    loaded = either("table", "load", "sales", "-", *GERMAN, input=SALES)
    assert "4 rows loaded, 0 replaced" in loaded.err
    assert either("table", "scan", "sales").out.splitlines() == [
        "shop,day,total,note",
        "-1,2024-03-04,7.00,",
        "2,2024-03-04,0.25,it's",
        "2,2024-03-05,1000.50,four#five",
        "10,2024-03-04,3.00,x",
    ]
    again = either("table", "load", "sales", "-", *GERMAN, "--json", input=SALES)
    assert again.json() == {"rows": 4, "replaced": 4, "rejected_rows": 0}
    assert either("table", "get", "sales", 2, "2024-03-04").column("total") == ["0.25"]
    assert "1 row" in either("table", "delete", "sales", 2, "2024-03-04").err
    assert "nothing there" in either("table", "get", "sales", 2, "2024-03-04", code=1).err


@pytest.mark.parametrize(
    ("conditions", "totals"),
    [
        (["shop=2", "day >= 2024-03-05"], ["1000.50"]),
        (["shop<2"], ["7.00"]),
        (["shop in (10, -1)"], ["7.00", "3.00"]),
        (["note is null"], ["7.00"]),
        (["note != x"], ["0.25", "1000.50"]),
        (["note='it''s'"], ["0.25"]),
        (["note^=four", "total>1"], ["1000.50"]),
        (["shop>2", "shop<2"], []),
    ],
)
def test_conditions(dimkey: Command, conditions: list[str], totals: list[str]) -> None:
    make_sales(dimkey)
    dimkey("table", "load", "sales", "-", *GERMAN, input=SALES)
    where = [f"--where={condition}" for condition in conditions]
    scanned = dimkey("table", "scan", "sales", *where, "--select", "total")
    assert scanned.out.splitlines() == ["total", *totals]
    assert dimkey("table", "scan", "sales", *where, "--count").out == f"{len(totals)}\n"


def test_mistakes_are_named(dimkey: Command) -> None:
    make_sales(dimkey)
    for code, words, message in [
        (2, ["scan", "sales", "--where", "note=a and shop=1"], "not one condition"),
        (2, ["scan", "sales", "--where", "note="], "not one condition"),
        (1, ["scan", "sales", "--where", "shop=x"], 'predicate on shop: "x" is not an integer'),
        (1, ["scan", "sales", "--select", "totl"], "only shop, day, total, note"),
        (1, ["scan", "sale"], "did you mean sales"),
        (1, ["get", "sales", "1"], "1 value was given for shop, day"),
        (1, ["put", "sales", "shop=1"], "day is missing"),
        (1, ["increment", "sales", "r", "d:n"], "plain cells"),
        (1, ["create", "sales", "--family", "f"], "another definition"),
        (1, ["create", "t", "--column", "x:float64", "--row-key", "x"], "never a key"),
        (1, ["create", "t", "--column", "x", "--row-key", "x", "--cell", "f:q=x"], "mapped twice"),
        (2, ["create", "t", "--column", "x"], "--row-key"),
    ]:
        assert message in dimkey("table", *words, code=code).err


def test_a_load_is_checked_whole_before_it_writes(either: Command, tmp_path: Path) -> None:
    make_sales(either)
    good = "shop,day,total\n" + "".join(f"{n},2024-03-04,1\n" for n in range(100_000))
    refused = either("table", "load", "sales", "-", input=good + "07,2024-03-04,2\n", code=1)
    assert "line 100002" in refused.err.replace(",", "")
    assert "(7, 2024-03-04)" in refused.err
    refused = either("table", "load", "sales", "-", input=good + "7,2024-03-05,x\n", code=1)
    assert "column total" in refused.err
    assert "--ignore" in either("table", "load", "sales", "-", input="shop,day,x\n", code=1).err
    assert either("table", "scan", "sales").rows() == []

    rejects = tmp_path / "rejects.csv"
    mixed = good.replace("\n5,", "\nfive,") + "7,2024-03-04,1.00\n8,soon,1\n"
    loaded = either("table", "load", "sales", "-", "--rejects", rejects, "--json", input=mixed)
    assert loaded.json() == {"rows": 100_000, "replaced": 1, "rejected_rows": 2}
    assert "note is not in the file" in loaded.err
    assert len(rejects.read_text().splitlines()) == 3
    assert len(either("table", "scan", "sales").rows()) == 99_999


def test_a_load_passes_over_unnamed_columns_and_others_if_told(dimkey: Command) -> None:
    make_sales(dimkey)
    dimkey("table", "load", "sales", "-", input="shop,day,\n1,2024-03-04,\n")
    dimkey("table", "load", "sales", "-", "--ignore-others", input="x,shop,day\n0,2,2024-03-04\n")
    assert dimkey("table", "scan", "sales").column("shop") == ["1", "2"]


def test_a_scan_does_not_run_on_into_the_next_table(dimkey: Command) -> None:
    for name in ("first", "second"):
        columns = ["--column=k", "--column=a", "--column=b", "--cell=f:a=a", "--cell=f:b=b"]
        dimkey("table", "create", name, *columns, "--row-key=k")
        dimkey("table", "put", name, "k=same", f"a={name}", f"b={name}")
    for name in ("first", "second"):
        assert dimkey("table", "scan", name).rows() == [{"k": "same", "a": name, "b": name}]


def test_work_that_memory_cannot_bound_is_refused(dimkey: Command) -> None:
    cells = [f"--{option}" for n in range(500) for option in (f"column=c{n}", f"cell=f:c{n}=c{n}")]
    dimkey("table", "create", "wide", "--column=k", *cells, "--row-key=k")
    long_keys = "k\n" + "".join(f"{n:01000}\n" for n in range(400))
    assert "256 MiB" in dimkey("table", "load", "wide", "-", input=long_keys, code=1).err
    assert dimkey("table", "scan", "wide").rows() == []

    scan = ("table", "scan", "wide", f"--where=k in ({','.join(map(str, range(10_000)))})")
    assert "raise --memory" in dimkey("--memory=32M", *scan, code=1).err
    dimkey("--memory=64M", *scan)


def test_an_idle_server_compacts_a_table_that_was_rewritten(server: Server) -> None:
    def stored_bytes() -> int:
        return sum(entry.stat().st_size for entry in os.scandir(server.data / "main"))

    server.command("table", "create", "t", "--column=k", "--column=v", "--row-key=k")
    rows = "k,v\n" + "".join(f"{n},{'~' * 10_000}\n" for n in range(300))
    for _ in range(4):
        server.command("table", "load", "t", "-", input=rows)
    deadline = time.monotonic() + 30
    while True:
        with suppress(FileNotFoundError):
            if stored_bytes() < 2.5 * len(rows):
                break
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_scan_does_not_step_over_a_damaged_block(dimkey: Command, store: Path) -> None:
    dimkey("table", "create", "t", "--column=k:int32", "--column=v", "--row-key=k")
    dimkey("table", "load", "t", "-", input="k,v\n" + "".join(f"{n},<{n}>\n" for n in range(900)))
    dimkey("compact")
    (file,) = [path for path in store.glob("main/*.ldb") if b"<300>" in path.read_bytes()]
    file.write_bytes(file.read_bytes().replace(b"<300>", b"<301>"))
    assert len(dimkey("table", "scan", "t", "--limit=100").rows()) == 100
    refused = dimkey("table", "scan", "t", "--limit=500", code=1)
    assert (refused.out, "is damaged" in refused.err) == ("", True)


@pytest.mark.parametrize("page", ["tables", "recovery"])
def test_the_manual_runs(page: str, tmp_path: Path) -> None:
    check_page(f"docs/{page}.md", tmp_path)


def test_force_unique_keeps_equal_keys(dimkey: Command) -> None:
    make_sales(dimkey, "--force-unique")
    for _ in range(2):
        rows = "shop,day,note\n1,2024-03-04,a\n1,2024-03-04,b\n"
        assert "0 replaced" in dimkey("table", "load", "sales", "-", input=rows).err
    assert dimkey("table", "get", "sales", 1, "2024-03-04").column("note") == list("abab")
    assert "4 rows" in dimkey("table", "delete", "sales", 1, "2024-03-04").err


def test_cells_show_the_mapping(dimkey: Command) -> None:
    types = ["int32", "int32", "int32", "text", "text", "int32"]
    columns = [f"--column=c{n}:{kind}" for n, kind in enumerate(types, 1)]
    cells = ["--cell", "a:b=c4,c5:delimited", "--cell", "a:c=c6:json"]
    dimkey("table", "create", "mixed", *columns, "--row-key", "c1,c2,c3", *cells)
    dimkey("table", "put", "mixed", "c1=1", "c2=2", "c3=3", "c4=four", "c5=five", "c6=6")
    stored = dimkey("table", "scan", "mixed", "--cells")
    assert stored.column("row") == ["\\x008000000100800000020080000003"] * 2
    assert stored.column("value") == ["four#five", '{"c6":6}']
    assert "a:b=c4,c5:delimited=#, a:c=c6:json" in dimkey("table", "describe", "mixed").out

    key = ["--row-key", "c1,c2,c3", "--row-key-encoding", "delimited=/"]
    dimkey("table", "create", "keys", *columns[:3], *key)
    dimkey("table", "put", "keys", "c1=1", "c2=2", "c3=3")
    assert dimkey("table", "scan", "keys", "--cells").column("row") == ["1/2/3"]
    for condition, ranges in [("c1=1", ["c1 = 1"]), ("c1>0", ["all rows"])]:
        plan = dimkey("table", "scan", "keys", "--where", condition, "--explain", "--json").json()
        assert (plan["ranges"], plan["rows_returned"]) == (ranges, 1)
    assert [table["name"] for table in dimkey("table", "list", "--json").json()] == [
        "keys",
        "mixed",
    ]


def test_plain_cells_keep_versions(either: Command) -> None:
    either("table", "create", "pages", "--family", "content:2", "--family", "hits")
    for day, title in [(3, "c"), (1, "a"), (2, "b")]:
        at = ("--timestamp", f"2024-01-0{day}")
        either("table", "put", "pages", "/home", f"content:title={title}", *at)
    either("table", "put", "pages", "/help", "content:title=café", "content:any:thing=a=b")

    def values(*words: object) -> list[str]:
        return either("table", *words).column("value")

    assert values("get", "pages", "/home") == ["c"]
    assert values("get", "pages", "/home", "content:title", "--versions", 9) == ["c", "b"]
    assert values("get", "pages", "/home", "--as-of", "2024-01-02 12:00") == ["b"]
    assert values("scan", "pages", "--prefix", "/he") == ["café", "a=b"]
    either("table", "delete", "pages", "/home", "content:title", "--timestamp", "2024-01-03")
    assert values("get", "pages", "/home") == ["b"]

    either("table", "put", "pages", "/home", "content:title=x", "--if", "c", code=1)
    either("table", "put", "pages", "/home", "content:title=x", "--if", "b")
    either("table", "put", "pages", "/home", "hits:all=40", "--if-absent")
    assert either("table", "increment", "pages", "/home", "hits:all", "--by=2").out == "42\n"
    refused = either("table", "increment", "pages", "/home", "content:title", code=1)
    assert "not a counter" in refused.err
    assert "only content, hits" in either("table", "put", "pages", "r", "f:c=1", code=1).err

    dump = either("table", "scan", "pages", "--versions", 2).out
    either("table", "create", "copy", "--family", "content:2", "--family", "hits")
    either("table", "load", "copy", "-", input=dump)
    assert either("table", "scan", "copy", "--versions", 2).out == dump


def test_increments_count_once_through_a_crash(server: Server) -> None:
    dimkey = server.command
    dimkey("table", "create", "t", "--family", "f")
    with ThreadPoolExecutor(4) as pool:
        runs = [pool.submit(dimkey, "table", "increment", "t", "r", "f:n") for _ in range(40)]
        runs[10].result()
        server.restart()
        assert sorted(int(run.result().out) for run in runs) == list(range(1, 41))


def test_ranges_indexes_and_splits_read_only_what_they_must(either: Command) -> None:
    make_sales(either)
    rows = "".join(f"{n // 20},2024-03-{n % 20 + 1:02},{n % 5000}\n" for n in range(60_000))
    either("table", "load", "sales", "-", input="shop,day,total\n" + rows)

    def explain(*words: str) -> tuple[str | None, int, int]:
        plan = either("table", "scan", "sales", "--explain", "--json", *words).json()
        return plan["index"], plan["rows_read"], plan["rows_returned"]

    narrow = ("--where=shop in (5,7)", "--where=day>2024-03-17")
    assert explain(*narrow) == (None, 6, 6)
    assert (
        "shop = 7 and day > 2024-03-17"
        in either("table", "scan", "sales", "--explain", *narrow).out
    )
    assert explain("--where=total=9") == (None, 60_000, 12)
    assert explain("--limit=3") == (None, 3, 3)
    either("table", "index", "sales", "total")
    assert explain("--where=total=9") == ("total", 12, 12)
    assert explain("--where=total>=0", "--where=shop=3") == (None, 20, 20)
    assert explain("--where=total<4000") == ("total", 48_000, 48_000)

    splits = either("table", "splits", "sales", "--count", 4, "--where=shop>=1000").out.split()
    sizes = [explain("--where=shop>=1000", f"--split={split}")[1] for split in splits]
    assert len(sizes) == 4
    assert sum(sizes) == 40_000
    assert all(8_000 < size < 12_000 for size in sizes)


def test_dimensions_are_scanned_but_not_written(either: Command) -> None:
    either("create", "product", "--key", "sku:nocase", "--key", "size:int32")
    pairs = "sku,size,id\nOak,10,1\nelm,9,2\nOAK,9,3\nn/a,,-1\n"
    either("import", "product", "-", "--key", "sku,size", "--id", "id", input=pairs)
    everything = either("table", "scan", "product")
    assert everything.out.split() == [
        "product_sk,sku,size",
        "2,elm,9",
        "3,oak,9",
        "1,oak,10",
        "0,,",
        "-1,n/a,",
    ]
    oaks = either("table", "scan", "product", "--where", "sku=OAK", "--where", "size>9")
    assert oaks.column("product_sk") == ["1"]
    assert "is a dimension" in either("table", "put", "product", "sku=x", "size=1", code=1).err
    assert "is a dimension" in either("table", "index", "product", "size", code=1).err


def test_a_dimension_scans_as_it_exports(either: Command) -> None:
    either("create", "shop", "--key", "code", "--attr", "size:int32:history", "--attr", "owner")
    for day, rows in [(1, "b,1,Ann\na,2,Bo\nd,3,Cy\n"), (2, "b,5,Ann\n")]:
        load = ("load", "shop", "-", "--key", "code", "--at", f"2024-01-0{day}")
        either(*load, input="code,size,owner\n" + rows)
    either("assign", "-", "--key", "shop=code", "--member", input="code\nc\n")
    either("rename", "shop", "d", "e")
    scanned = either("table", "scan", "shop")
    assert scanned.column("code") == ["a", "b", "c", "e", ""]
    assert sorted(scanned.out.split()) == sorted(either("export", "shop").out.split())
    large = either("table", "scan", "shop", "--where", "size>4", "--select", "shop_sk,owner")
    assert large.out.split() == ["shop_sk,owner", "4,Ann"]


def test_every_type_reads_back_in_duckdb(dimkey: Command, tmp_path: Path) -> None:
    cases = {
        "int64": ("BIGINT", "-9223372036854775808"),
        "date": ("DATE", "0001-01-01"),
        "timestamp": ("TIMESTAMP", "1969-12-31 23:59:59.00001"),
        "float64": ("DOUBLE", "1.7976931348623157e+308"),
        "decimal(38,20)": ("DECIMAL(38,20)", "-0.00000000000000000001"),
        "bool": ("BOOLEAN", "true"),
        "bytes": ("BLOB", "Dock 9"),
        "text": ("VARCHAR", ' "é", '),
    }
    columns = [f"--column=c{n}:{kind}" for n, kind in enumerate(cases)]
    dimkey("table", "create", "t", *columns, "--row-key", "c0")
    dimkey("table", "put", "t", *(f"c{n}={text}" for n, (_, text) in enumerate(cases.values())))
    dimkey("table", "scan", "t", "-o", tmp_path / "t.csv")
    types = json.dumps([kind for kind, _ in cases.values()]).replace('"', "'")
    with duckdb.connect() as database:
        load = f"CREATE TABLE t AS FROM read_csv(?, header = true, types = {types})"
        database.execute(load, [str(tmp_path / "t.csv")])
        read = database.execute("SELECT COLUMNS(*)::VARCHAR FROM t").fetchall()
    assert read == [tuple(text for _, text in cases.values())]


def test_empty_text_and_null_stay_apart_from_scan_to_load(dimkey: Command) -> None:
    def notes(table: str, rows: str, *options: str) -> list[str | None]:
        columns = ("--column", "id:int32", "--column", "note", "--row-key", "id")
        dimkey("table", "create", table, *columns)
        dimkey("table", "load", table, "-", *options, input=rows)
        return [row["note"] for row in dimkey("table", "scan", table, "--format", "json").json()]

    all_quoted = '"id","note"\n"1",""\n"2",\n"3"," "\n'
    assert notes("told", all_quoted, "--empty-text") == ["", None, " "]
    assert notes("copy", dimkey("table", "scan", "told").out) == ["", None, " "]
    assert notes("quoted", all_quoted) == [None, None, None]
