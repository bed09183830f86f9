"""Files as people save them give the ids of a clean one, or a message that names the cause."""

import csv
import gzip
import io
import json

import pytest

ROWS = [
    ["Städte code", "Note", "Amount"],
    ["007", "plain", "1"],
    ["Århus", 'with, all; the\tmarks | and "quotes"', "2"],
    ["7", "two\nlines", "3"],
    ["007", "", "4"],
]
IDS = ["1", "2", "3", "1"]
ASSIGN = ["assign", "-", "--create", "--key", "d=städte code"]


def saved(rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, **({"lineterminator": "\n"} | dialect)).writerows(rows)
    return text.getvalue()


def parsed(text, delimiter=","):
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_delimiters_and_line_endings(dimkey, delimiter, ending):
    text = saved(delimiter=delimiter, lineterminator=ending, quoting=csv.QUOTE_ALL)
    keyed = dimkey(*ASSIGN, input=text).out
    assert parsed(keyed, delimiter) == [[*r, i] for r, i in zip(ROWS, ["d_sk", *IDS], strict=True)]
    assert keyed.endswith("1\r\n") == (ending == "\r\n")


CLEAN = saved()
HEADER, BODY = CLEAN.split("\n", 1)
SAME = {
    "byte order mark": (CLEAN.encode("utf-8-sig"), []),
    "UTF-16LE": (b"\xff\xfe" + CLEAN.encode("utf-16-le"), []),
    "UTF-16BE": (b"\xfe\xff" + CLEAN.encode("utf-16-be"), []),
    "UTF-16 without a mark": (CLEAN.encode("utf-16-le"), ["--encoding", "UTF-16LE"]),
    "Windows": (CLEAN.encode("cp1252"), ["--encoding", "windows-1252"]),
    "mark outranks flag": (CLEAN.encode("utf-8-sig"), ["--encoding", "windows-1252"]),
    "no final newline": (CLEAN.rstrip(), []),
    "end of file mark": (CLEAN + "\x1a", []),
    "empty rows": (f"\n{HEADER}\n\n,,\n  \n{BODY},,\n\n", []),
    "titles": (f'Sales; "final\nby Städte code, 2024,,\n,,\n"open\n{CLEAN}', []),
    "separator line": ("sep=,\n" + CLEAN, []),
    "rule under the header": (f"{HEADER}\n-----,----,--\n{BODY}", []),
    "totals": (CLEAN + 'Total,,"1,000"\n,,\n\n', ["--totals", "skip"]),
    "no totals to skip": (CLEAN, ["--totals", "skip"]),
    "header row given": (f"Städte code\n{CLEAN}", ["--header-row", "2"]),
}


@pytest.mark.parametrize("name", SAME)
def test_the_same_output_as_for_a_clean_file(dimkey, name):
    expected = dimkey(*ASSIGN, input=CLEAN).bytes
    text, options = SAME[name]
    assert dimkey(*ASSIGN, *options, input=text).bytes == expected


@pytest.mark.parametrize(
    "header", ["STÄDTE CODE", "  Städte code\u00a0", '" Städte code"', "Sta\u0308dte code"]
)
def test_header_names_in_another_case_or_padded(dimkey, header):
    keyed = dimkey(*ASSIGN, input=f"{header},Note,Amount\n{BODY}")
    assert keyed.column("d_sk") == IDS
    assert keyed.out.startswith(f"{header},Note,Amount,d_sk\n")


def test_quotes_inside_fields_and_spaces_around_them(dimkey):
    text = 'n,k\n1,5" pipe\n2,"5"" pipe"\n3, "a,b" \n4,"a,b"\n'
    keyed = dimkey("assign", "-", "--create", "--key", "d=k", input=text)
    assert keyed.out == 'n,k,d_sk\n1,5" pipe,1\n2,"5"" pipe",1\n3, "a,b" ,2\n4,"a,b",2\n'
    words = ["assign", "-", "--create", "--key", "e=k", "--no-quotes"]
    assert dimkey(*words, input='k\tn\n"a\t1\n"a"\t2\n').out == 'k\tn\te_sk\n"a\t1\t1\n"a"\t2\t2\n'


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("a,b\tx\nc,d\tx\n", ["--no-header", "--key", "d=2"], "a,b\tx\t1\nc,d\tx\t1\n"),
        ("1,5;x\n2;y\n3,5;x\n", ["--no-header", "--key", "d=2"], "1,5;x;1\n2;y;2\n3,5;x;1\n"),
        ("x\ny\n", ["--no-header", "--key", "d=1"], "x,1\ny,2\n"),
        ("", ["--no-header", "--key", "d=3"], ""),
        ("1|x\n", ["--columns", "n,k", "--key", "d=K"], "1|x|1\n"),
        ("1,2024\nx,y\n", ["--header-row", "1", "--key", "d=2024"], "1,2024,d_sk\nx,y,1\n"),
        ("k,k\nx,y\n", ["--header-row=1", "--columns=a,b", "--key=d=b"], "k,k,d_sk\nx,y,1\n"),
        ("k:n\nx:1\n", ["--delimiter", ":", "--key", "d=k"], "k:n:d_sk\nx:1:1\n"),
        ('k\nx;y\n\n""\n', ["--key", "d=k"], 'k,d_sk\nx;y,1\n"",0\n'),
        ("k,n", ["--key", "d=k"], "k,n,d_sk\n"),
        ("k,n\nTotal,1\n", ["--key", "d=k", "--totals", "keep"], "k,n,d_sk\nTotal,1,1\n"),
        ("k,n\nTotal,1\nx,2\n", ["--key", "d=k"], "k,n,d_sk\nTotal,1,1\nx,2,2\n"),
        ("k,n\nTotal,Paris 8\n", ["--key", "d=k"], "k,n,d_sk\nTotal,Paris 8,1\n"),
        ("k,n\nTotal 7,1\n", ["--key", "d=k"], "k,n,d_sk\nTotal 7,1,1\n"),
    ],
)
def test_layouts(dimkey, text, options, expected):
    assert dimkey("assign", "-", "--create", *options, input=text).out == expected


REFUSED = {
    "short row": ('k,n\n"a\nb",1\nc\n', [], ["line 4", "1 field, not 2", "--rejects"]),
    "long row": ("k,n\r\na,1\r\n\r\nb,1,2\r\n", [], ["line 4", "3 fields, not 2"]),
    "open quote": ('k,n\na,1\n"b,2\nc,3\n', [], ["line 3", "quote is left open", "--no-quotes"]),
    "open quote in a long file": ('k,n\n"b,2\n' + "c,3\n" * 3_000_000, [], ["line 2", "left open"]),
    "text after a quote": ('k,n\n"a"b,1\n', [], ["line 2", "closing quote"]),
    "endless row": ("k,n\na,1\n" + "x" * 9_000_000, ["--dry-run"], ["line 3", "8 MiB"]),
    "header again": ("k,n\na,1\n\ufeffk,n\n", [], ["line 3", "repeats the header"]),
    "totals": ('m;k;n\nx;a;1\n;"GRAND TOTAL:";1,5\n', [], ["line 3", "--totals skip"]),
    "other encoding": (b"k,n\na,1\nb,\xe9\n", [], ["line 3", "UTF-8", "--encoding"]),
    "other encoding in the header": (b"k,\xe9\na,1\n", [], ["line 1", "--encoding"]),
    "invalid in the encoding": (b"k\na\n\x81\n", ["--encoding", "cp1252"], ["line 3", "cp1252"]),
    "half a character": ("k\na\nb".encode("utf-16")[:-1], [], ["line 3", "UTF-16"]),
    "unknown encoding": ("k\na\n", ["--encoding", "klingon"], ["klingon", "iconv -l"]),
    "UTF-16 without a mark": ("k\na\n".encode("utf-16-le"), [], ["--encoding UTF-16LE"]),
    "compressed": (gzip.compress(b"k\na\n"), [], ["gzip", "zcat"]),
    "workbook": (b"PK\x03\x04....", [], ["save it as CSV"]),
    "empty": ("", [], ["empty"]),
    "no such column": ("Report\nkk;n\na;1\n", [], ['did you mean "kk"', "line 2", "--no-header"]),
    "column twice": ("k,n,k\na,1,b\n", [], ["2 columns named", "--columns"]),
    "title like the header": ("K\nk;n\na;1\n", [], ["line 1 and line 2", "--header-row"]),
    "filter like the header": ("k,All,,\nk,n,m,o\n", [], ["line 1 and line 2", "--header-row"]),
    "two delimiters": ("1,5;a\n2,5;b\n", ["--columns", "n,k"], ["','", "';'", "--delimiter"]),
    "too few names": ("a,b,c\n", ["--columns", "n,k"], ["line 1", "3 fields, not 2"]),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refusals_name_their_cause_and_create_no_key(dimkey, name):
    text, options, parts = REFUSED[name]
    dimkey("create", "d")
    refusal = dimkey("assign", "-", "--key", "d=k", *options, input=text, code=1)
    assert all(part in refusal.err for part in parts), refusal.err
    assert refusal.out == "" and dimkey.counter("d")["members"] == 0


def test_totals_are_found_only_at_the_end_of_a_long_file(dimkey):
    """With 16,384 rows to a block, one of these ends each block."""
    text = "k,id\n" + "Total,1\n" * 16_384 * 2 + "\n" * 10
    words = ["import", "d", "-", "--create", "--key", "k", "--id", "id"]
    assert "line 32769: the last row looks like totals" in dimkey(*words, input=text, code=1).err
    assert "a row of totals skipped" in dimkey(*words, "--totals", "skip", input=text).err


@pytest.mark.parametrize(
    ("words", "name"),
    [
        (["assign", "-", "--key", "d=k"], "out.xlsx"),
        (["lookup", "-", "--key", "d=k"], "out.csv.gz"),
        (["export", "d"], "out.parquet"),
        (["reverse", "d", "0"], "out.tsv"),
    ],
)
def test_no_file_is_written_under_the_ending_of_another_format(dimkey, tmp_path, words, name):
    dimkey("create", "d")
    assert "ending" in dimkey(*words, "-o", tmp_path / name, input="k\na\n", code=2).err
    assert not (tmp_path / name).exists() and dimkey.counter("d")["members"] == 0


def test_the_order_of_day_and_month_is_never_guessed(dimkey):
    dimkey("create", "day", "--key", "day:date")
    words = ["assign", "-", "--key", "day=k"]
    text = "k\n2024-02-01\n01/02/2024\n"
    refusal = dimkey(*words, input=text, code=1).err
    assert "line 3" in refusal and "--date-format" in refusal
    assert dimkey(*words, "--date-format", "dmy", input=text).column("day_sk") == ["1", "1"]
    assert dimkey(*words, "--date-format", "mdy", input=text).column("day_sk") == ["1", "2"]


@pytest.mark.parametrize(("number", "point", "comma"), [("1,000", 1000, 1), ("2.000", 2, 2000)])
def test_the_mark_of_thousands_is_never_guessed(either, number, point, comma):
    either("create", "n", "--key", "n:int32")
    words, text = ["assign", "-", "--key", "n=k"], f'k\n"{number}"\n'
    refusal = either(*words, input=text, code=1).err
    assert all(part in refusal for part in ("line 2", "--decimal-point", "--decimal-comma"))
    assert (
        "not both" in either(*words, "--decimal-point", "--decimal-comma", input=text, code=1).err
    )
    either(*words, "--decimal-point", input=text)
    either(*words, "--decimal-comma", input=text)
    assert either("reverse", "n", 1, 2).column("n") == [str(point), str(comma)]


def test_times_take_the_zone_given(dimkey):
    dimkey("create", "at", "--key", "at:timestamp")
    text = "k\n2024-07-01T10:00:00Z\n2024-07-01 12:00\n"
    keyed = dimkey("assign", "-", "--key", "at=k", "--timezone", "Europe/Paris", input=text)
    assert keyed.column("at_sk") == ["1", "1"]


def test_csv_spectrum_reads_as_its_json_says(dimkey, sample_data):
    files = sorted((sample_data / "csv-spectrum/csvs").iterdir())
    assert len(files) == 11
    for file in files:
        expected = json.loads((file.parents[1] / "json" / f"{file.stem}.json").read_text())
        key = f"{file.stem}={','.join(expected[0])}"
        dimkey("assign", file, "--create", "--key", key)
        members = dimkey("export", file.stem, "--json").json()[1:]
        assert [
            {name: member[name] or "" for name in expected[0]} for member in members
        ] == expected


@pytest.mark.parametrize(
    ("name", "column", "options", "rows", "members"),
    [
        ("messy/de-election-districts.csv", "wkr_nr", [], 299, 299),
        ("messy/stateprovince-utf16.csv", "2,3", ["--no-header"], 181, 181),
        ("messy/avengers-url-keys.csv", "url", ["--encoding", "windows-1252"], 173, 173),
        ("adventureworks/PurchaseOrderDetail.csv", "5", ["--no-header"], 8845, 265),
        ("adventureworks/ProductCostHistory.csv", "1", ["--no-header"], 395, 293),
    ],
)
def test_public_files(dimkey, sample_data, name, column, options, rows, members):
    words = ["assign", sample_data / name, "--create", "--key", f"d={column}", *options]
    report = dimkey(*words, "--json", "-o", "/dev/null").json()
    assert (report["rows"], report["keys"][0]["created"]) == (rows, members)
