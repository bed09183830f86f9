"""The command line itself, and the commands that need no file."""

import json
import re
import subprocess

import pytest


def test_every_command_has_help(bare):
    names = re.findall(r"^  ([a-z]+) {2,}[A-Z]", bare("--help").out, re.MULTILINE)
    assert {"init", "serve", "assign", "lookup", "import", "export"} <= set(names)
    for name in names:
        text = bare(name, "--help").out
        assert text.startswith(f"Usage: dimkey {name} ")
        assert bare("help", name).out == text
    assert re.fullmatch(r"dimkey \d+\.\d+\.\d+\ntzdata \d{4}[a-z]\n", bare("--version").out)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "no command"),
        (["asign"], "did you mean assign"),
        (["list", "--colour"], "--colour: unknown option"),
        (["list", "extra"], "one argument too many"),
        (["describe"], "an argument is missing"),
        (["list", "--server", "127.0.0.1:1"], "not both"),
        (["list", "--memory", "lots"], "--memory must be a size"),
        (["list", "--timeout", "0"], "--timeout must be a time"),
        (["create", "a-b"], "letters, digits and _"),
        (["create", "d", "--key", "k:string"], "is not a type"),
        (["create", "d", "--start", "9223372036854775808"], "fits 64 bits"),
        (["next", "s", "--count", "0"], "at least 1"),
        (["alter", "d"], "--max-id"),
        (["reverse", "d", "one"], "an id must be"),
        (["assign", "-"], "--key"),
        (["assign", "-", "--key", "d"], "[OUT:]DIM=COL"),
        (["assign", "-", "--key", "d=a,"], "[OUT:]DIM=COL"),
        (["assign", "-", "--key", "d=1"], "--no-header"),
        (["assign", "-", "--key", "d=a", "--delimiter", "ab"], "--delimiter"),
        (["lookup", "-", "--key", "d=a", "--on-miss", "skip"], "empty|unknown|fail"),
        (["export", "d", "--format", "xml"], "csv|jsonl"),
    ],
)
def test_wrong_usage_exits_with_2_and_makes_nothing(dimkey, store, words, cause):
    assert cause in dimkey(*words, code=2).err
    assert not store.exists()


def test_no_store_is_ever_implied(bare, dimkey, store):
    assert "no store is named" in bare("create", "d", code=2).err
    for words in (["list"], ["counters"], ["next", "s"], ["assign", "-", "--key", "d=a"]):
        assert str(store) in dimkey(*words, input="a\nx\n", code=1).err
    assert not store.exists()


def test_global_options_stand_anywhere_and_outrank_variables(bare, store, server):
    bare("--data", store, "create", "here")
    both = {"DIMKEY_DATA": str(store), "DIMKEY_SERVER": server.address}
    assert "here" in bare("list", f"--data={store}", env=both).out
    assert "here" not in bare("list", "--server", server.address, env=both).out
    assert "here" in bare("list", env={"DIMKEY_DATA": str(store)}).out
    assert "here" not in bare("list", env={"DIMKEY_SERVER": server.address}).out
    assert "both" in bare("list", env=both, code=2).err


def test_store_id_refuses_any_other_store(bare, dimkey, server, tmp_path):
    store_id = dimkey("init").out.strip()
    dimkey("init", code=1)
    dimkey("create", "d", "--store-id", store_id)
    assert dimkey("describe", "d", "--json").json()["store_id"] == store_id
    assert store_id in server.command("create", "d", "--store-id", store_id, code=1).err
    assert server.command("list", "--json").json() == []
    bare("create", "d", "--data", tmp_path / "lost", "--store-id", store_id, code=1)
    assert not (tmp_path / "lost").exists()


def test_a_server_that_is_down_exits_with_75(server):
    server.stop()
    assert server.address in server.command("list", "--timeout", "200ms", code=75).err


def test_create_describe_list_and_alter(either):
    words = ["create", "Product", "--key", "sku", "--key", "size:int32", "--start", "010"]
    words += ["--max-id", "10", "--unknown-id", "-1", "--null", "NA"]
    either(*words)
    either(*words)
    either("create", "product", code=1)
    described = either("describe", "PRODUCT", "--json").json()
    assert described["key"] == [{"name": "sku", "type": "text"}, {"name": "size", "type": "int32"}]
    assert [described[name] for name in ("start", "max_id", "unknown_id")] == [10, 10, -1]
    assert described["nulls"] == ["NA"]
    assert "sku:text, size:int32" in either("describe", "product").out
    assert re.search(r"Product +0 +sku:text, size:int32", either("list").out)
    assert "Product" in either("describe", "prodcut", code=1).err

    assign = ["assign", "-", "--key", "product=a,b"]
    either(*assign, input="a,b\nu,1\nv,2\n", code=1)
    assert either.counter("product")["members"] == 0
    either("alter", "product", "--max-id", "9223372036854775807")
    keyed = either(*assign, input="a,b\nu,1\nv,2\nNA,\n")
    assert keyed.column("product_sk") == ["10", "11", "-1"]


def test_get_and_reverse(either):
    either("create", "stock", "--key", "place:nocase", "--key", "day:date")
    either("assign", "-", "--key", "stock=p,d", input='p,d\n"Oslo, N",2024-02-29\n,2024-03-01\n')
    assert either("get", "stock", "OSLO, n", "29.02.2024", "--date-format", "dmy").out == (
        'stock_sk,place,day\n1,"oslo, n",2024-02-29\n'
    )
    assert either("get", "stock", "", "2024-03-01", "--json").json() == {
        "stock_sk": 2,
        "place": None,
        "day": "2024-03-01",
    }
    assert "bergen" in either("get", "stock", "bergen", "2024-03-01", code=1).err
    assert "has 2 parts" in either("get", "stock", "bergen", code=1).err
    assert either.counter("stock")["members"] == 2

    assert either("reverse", "stock", 2, 0).out == (
        "stock_sk,place,day,id_state\n2,,2024-03-01,member\n0,,,unknown\n"
    )
    absent = either("reverse", "stock", -7, 1, "--json", code=1)
    assert [row["id_state"] for row in absent.json()] == ["absent", "member"]
    assert "never issued id -7" in absent.err


def test_next_never_repeats_a_number(either):
    assert either("next", "invoice", "--create", "--start", 100, "--max-id", 110).out == "100 100\n"
    assert either("next", "invoice", "--count", 10).out == "101 110\n"
    either("next", "invoice", code=1)
    either("alter", "invoice", "--max-id", 200)
    assert either("next", "invoice", "--json").json() == {"first": 111, "last": 111}
    assert "invoice" in either("next", "invoices", code=1).err


def test_counters_is_a_table_or_json(server):
    dimkey = server.command
    dimkey("create", "tree", "--max-id", 5000)
    dimkey("next", "run", "--create", "--count", 1200)
    for _ in range(2):
        dimkey("assign", "-", "--key", "tree=k", input="k\noak\nelm\n")
    header, run, tree = (re.split(r" {2,}", line) for line in dimkey("counters").out.splitlines())
    assert header[:6] == ["NAME", "KIND", "MEMBERS", "LAST ID", "HEADROOM", "LOOKUPS"]
    assert run[:4] == ["run", "sequence", "1,200", "1,200"]
    assert tree[:8] == ["tree", "dimension", "2", "2", "4,998", "4", "50.0%", "0"]
    wanted = {"name": "tree", "kind": "dimension", "members": 2, "last_id": 2, "races": 0}
    assert wanted.items() <= dimkey.counter("tree").items()


def test_counters_watch_shows_rates(server):
    dimkey = server.command
    dimkey("create", "tree")
    words = ["counters", "--watch", "--interval", "50ms", "--json"]
    with dimkey.start(*words, stdout=subprocess.PIPE) as watch:
        try:
            assert json.loads(watch.stdout.readline())[0]["members"] == 0
            dimkey("assign", "-", "--key", "tree=k", input="k\noak\n")
            reports = (json.loads(line)[0] for line in watch.stdout)
            assert next(each for each in reports if each["members"])["members_per_second"] > 0
            assert next(reports)["members_per_second"] == 0
        finally:
            watch.kill()


def test_a_failed_write_to_stdout_is_a_failure(dimkey):
    dimkey("create", "d")
    for words in (["list"], ["export", "d"], ["next", "s", "--create"]):
        with open("/dev/full", "wb") as full:
            process = dimkey.start(*words, stdout=full, stderr=subprocess.PIPE)
        assert b"No space left" in process.communicate()[1]
        assert process.returncode == 1
