"""`import` and `export`, and what other programs make of an export."""

import csv
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import duckdb
import openpyxl
import pytest

IMPORT = ["import", "colour", "-", "--key", "name", "--id", "sk"]


def test_import_moves_the_counter_and_refuses_a_clash_by_name(either):
    pairs = "sk;Name\n900;blue\n7;red\n"
    assert either(*IMPORT, "--create", "--json", input=pairs).json()["imported"] == 2
    keyed = either("assign", "-", "--key", "colour=c", input="c\ngreen\nred\n")
    assert keyed.column("colour_sk") == ["901", "7"]
    before = either("export", "colour").out
    repeat = either(*IMPORT, "--create", "--json", input=pairs).json()
    assert (repeat["imported"], repeat["unchanged"], repeat["last_id"]) == (0, 2, 901)
    for clash, name in (("7,pink", "pink"), ("8,red", "red")):
        refusal = either(*IMPORT, input=f"sk,name\n\n5,fine\n{clash}\n", code=1).err
        assert name in refusal and "line 4" in refusal
    assert either("export", "colour").out == before


def test_a_fault_at_the_end_of_a_long_file_writes_nothing(either):
    pairs = "sk,name\n" + "".join(f"{n * 1000},colour-{n}\n" for n in range(1, 100_001))
    for last in ("1000,other\n", "ragged\n", "x,y\n"):
        assert "line 100002" in either(*IMPORT, "--create", input=pairs + last, code=1).err
    assert "100,000 imported" in either(*IMPORT, "--create", "--dry-run", input=pairs).err
    assert either("list", "--json").json() == []
    either(*IMPORT, "--create", input=pairs)
    assert either("export", "colour").out.split("\n", 2)[2] == pairs.split("\n", 1)[1]


def test_special_rows_keep_their_ids_and_match_no_key(dimkey):
    pairs = "sk,name\n-1,Unknown\n0,Not applicable\n-2,Late\n-5,black\n3,red\n"
    dimkey(*IMPORT, "--create", "--special", -2, input=pairs)
    assert dimkey("export", "colour").column("colour_sk") == ["-5", "-2", "-1", "0", "3"]
    found = dimkey("lookup", "-", "--key", "colour=name", input=pairs)
    assert found.column("colour_sk") == ["", "", "", "-5", "3"]


def test_import_sets_bad_rows_aside(dimkey, tmp_path):
    rejects = tmp_path / "rejects.csv"
    pairs = "sk,name\nten,red\n1,blue\nragged\n2,green\n"
    report = dimkey(*IMPORT, "--create", "--rejects", rejects, "--json", input=pairs).json()
    assert (report["rows"], report["imported"], report["rejected_rows"]) == (2, 2, 2)
    aside = list(csv.reader(rejects.read_text().splitlines()))[1:]
    assert [(line, row) for line, _, row in aside] == [("2", "ten,red"), ("4", "ragged")]


TEXTS = [
    None,
    "",
    "NULL",
    "0042",
    "=1+1",
    'a,"b"',
    "one\r\ntwo",
    "\\.",
    "a\\b\tc",
    "日本",
    "<r>&</r>",
]
MEMBERS = [(0, None, None)] + [(n + 1, "west", text) for n, text in enumerate(TEXTS)]


@pytest.fixture
def awkward(dimkey):
    """A dimension of keys that careless writers confuse."""
    fields = ["" if text is None else '"' + text.replace('"', '""') + '"' for text in TEXTS]
    pairs = "id,a,b\n" + "".join(f"{n + 1},west,{field}\n" for n, field in enumerate(fields))
    dimkey("import", "d", "-", "--key", "a,b", "--id", "id", "--create", input=pairs)
    return dimkey


def test_null_empty_and_the_word_null_stay_apart(awkward):
    rows = '1,west,\n2,west,""\n3,west,NULL\n'
    assert awkward("export", "d").out.startswith("d_sk,a,b\n0,,\n" + rows)
    assert [row["b"] for row in awkward("reverse", "d", 1, 2, 3, "--json").json()] == TEXTS[:3]
    lines = awkward("export", "d", "--format", "jsonl").out.splitlines()
    assert [tuple(json.loads(line).values()) for line in lines] == MEMBERS


def test_export_then_import_gives_the_same_dimension(awkward, server):
    specials = "id,a,b\n-1,Unknown,\n-9223372036854775806,least,\n9223372036854775807,most,\n"
    awkward("import", "d", "-", "--key", "a,b", "--id", "id", input=specials)
    exported = awkward("export", "d").bytes
    server.command("import", "d", "-", "--key", "a,b", "--id", "d_sk", "--create", input=exported)
    assert server.command("export", "d").bytes == exported
    assert server.command.counter("d")["members"] == awkward.counter("d")["members"]


TYPED = 'id,n,day,at,raw\n1,-7,2024-02-29,2024-02-29T09:30:00.25Z,\\x00ff\n2,8,,,"a,b"\n'


@pytest.fixture
def typed(dimkey):
    parts = ["n:int64", "day:date", "at:timestamp", "raw:bytes"]
    dimkey("create", "t", *(word for part in parts for word in ("--key", part)))
    dimkey("import", "t", "-", "--key", "n,day,at,raw", "--id", "id", input=TYPED)
    return dimkey


def test_typed_parts_come_back_as_they_went_in(typed):
    assert typed("export", "t").out.splitlines()[2:] == TYPED.splitlines()[1:]


def test_duckdb_loads_an_export(awkward, typed, tmp_path):
    for name in ("d.csv", "d.jsonl", "t.csv"):
        awkward("export", name[0], "-o", tmp_path / name)
    query = f"from read_csv('{tmp_path}/d.csv', allow_quoted_nulls = false)"
    assert duckdb.sql(query).fetchall() == MEMBERS
    assert duckdb.sql(f"from '{tmp_path}/d.jsonl'").fetchall() == MEMBERS
    query = (
        f"select n, day + 1 = '2024-03-01', epoch_ms(\"at\") from '{tmp_path}/t.csv' where t_sk = 1"
    )
    assert duckdb.sql(query).fetchall() == [(-7, True, 1709199000250)]


@pytest.fixture
def postgres():
    """Runs SQL, with input for COPY, on a server of its own that has only a Unix socket."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb")).parent
    owner = {"user": "postgres"} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder:
        if owner:
            shutil.chown(folder, "postgres")

        def run(program, *words, input=b""):
            line = [programs / program, *words]
            options = {"cwd": folder, "stdout": subprocess.PIPE, "check": True}
            return subprocess.run(line, input=input, **options, **owner).stdout

        run("initdb", "--no-sync", "--auth=trust", "--encoding=UTF8", "--locale=C", "data")
        settings = f"-F -c listen_addresses= -k {folder}"
        run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", settings)
        psql = ["psql", "-XAtq", "-h", folder, "-d", "postgres", "-c"]
        yield lambda sql, input=b"": run(*psql, sql, input=input)
        run("pg_ctl", "stop", "-D", "data", "-m", "immediate")


def test_postgresql_loads_an_export(awkward, typed, postgres):
    postgres("create table d (d_sk bigint primary key, a text, b text)")
    postgres("create table t (t_sk bigint, n bigint, day date, at timestamptz, raw bytea)")
    for name in "dt":
        postgres(f"copy {name} from stdin (format csv, header match)", typed("export", name).bytes)
    loaded = json.loads(postgres("select json_agg(d order by d_sk) from d"))
    assert [tuple(row.values()) for row in loaded] == MEMBERS
    query = "select n, day, extract(epoch from at), encode(raw, 'hex') from t where t_sk > 0"
    assert postgres(query) == b"-7|2024-02-29|1709199000.250000|00ff\n8|||612c62\n"


def test_a_workbook_keeps_text_as_text(awkward, tmp_path):
    large = 2**62 + 1
    awkward("import", "d", "-", "--key", "a,b", "--id", "id", input=f"id,a,b\n{large},_x0041_,\0\n")
    awkward("export", "d", "-o", tmp_path / "d.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "d.xlsx").active
    assert {cell.data_type for cell in sheet["C"] if cell.value is not None} == {"s"}

    def value(cell):
        return openpyxl.utils.escape.unescape(cell) if isinstance(cell, str) else cell

    expected = [("d_sk", "a", "b"), *((n, a, b or None) for n, a, b in MEMBERS)]
    expected.append((str(large), "_x0041_", "\0"))
    assert [tuple(map(value, row)) for row in sheet.values] == expected


def test_a_failed_export_leaves_no_file(dimkey, tmp_path):
    dimkey("init")
    for name in ("d.csv", "d.xlsx"):
        dimkey("export", "d", "-o", tmp_path / name, code=1)
    assert [each.name for each in tmp_path.iterdir()] == ["store"]
