"""PySpark on executors that are processes of their own."""

import os
import re
import runpy
import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal

import dimkey
import pytest
from conftest import EXAMPLES, ROOT, members
from pyspark import TaskContext
from pyspark.sql import functions

BATCH_ROWS = "spark.sql.execution.arrow.maxRecordsPerBatch"
KEYS = {"customer": "code", "product": ["sku", "size"]}
ROWS, CUSTOMERS, PRODUCTS = 12_000, 4000, 210


@pytest.fixture
def facts(spark):
    """Each of its four partitions reaches Python as 15 batches."""
    spark.conf.set(BATCH_ROWS, 200)
    yield spark.range(0, ROWS, numPartitions=4).selectExpr(
        "id",
        f"concat('c', id % {CUSTOMERS}) AS code",
        "concat('s', id % 30) AS sku",
        "CAST(id % 7 AS int) AS size",
    )
    spark.conf.unset(BATCH_ROWS)


def assert_dense(client, rows):
    """Each fact is there once, with the id that the store has for its key; and no id is burnt."""
    assert sorted(row.id for row in rows) == list(range(ROWS))
    customers = [row.customer_sk for row in rows]
    products = [row.product_sk for row in rows]
    assert customers == client.dimension("customer").lookup([row.code for row in rows])
    assert products == client.dimension("product").lookup([(row.sku, row.size) for row in rows])
    assert set(customers) == set(range(1, CUSTOMERS + 1))
    assert set(products) == set(range(1, PRODUCTS + 1))
    assert [counter.last_id for counter in client.counters()] == [CUSTOMERS, PRODUCTS]


def test_the_example(spark, server, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["example", server.address])
    runpy.run_path(EXAMPLES / "spark_orders.py")
    assert capsys.readouterr().out == "2 customers\n"


def test_the_manual(spark, server, client, tmp_path):
    (folder := tmp_path / "incoming").mkdir()
    (folder / "1.txt").write_text("yew\n")
    page = (ROOT / "docs/spark.md").read_text().replace("127.0.0.1:7411", server.address)
    blocks = re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    exec("".join(blocks).replace('"incoming"', repr(str(folder))), {"spark": spark})
    assert spark.table("keyed").first()[:] == ("yew", 3)
    assert members(client, "product") == 1


def test_assign_needs_no_shuffle(spark, server, client, facts, capsys):
    keyed = dimkey.spark.assign(facts, server.address, KEYS, create=True)
    keyed.explain()
    plan = capsys.readouterr().out
    assert "MapInArrow" in plan and "Exchange" not in plan
    assert_dense(client, keyed.collect())
    executors = spark.sparkContext._jsc.sc().getExecutorIds()
    assert executors.size() == 2


@pytest.mark.parametrize("two_phase", [False, True])
def test_failed_tasks_duplicates_and_a_restart(server, client, facts, tmp_path, two_phase):
    restarted, failures = tmp_path / "restarted", tmp_path / "failures"
    failures.mkdir()

    def flaky(batches):
        import time

        task = TaskContext.get()
        for number, batch in enumerate(batches):
            # The first task makes keys. The others wait half-way until the server has been killed.
            deadline = time.monotonic() + 120
            while number == 10 and task.partitionId() > 0 and not restarted.exists():
                assert time.monotonic() < deadline
                time.sleep(0.01)
            if number == 12 and task.attemptNumber() == 0 and task.partitionId() % 2:
                (failures / str(os.getpid())).touch()
                raise RuntimeError("this attempt fails on purpose")
            yield batch

    def some_created():
        return any(counter.members for counter in client.counters())

    source = facts.mapInArrow(flaky, facts.schema)
    if two_phase:
        restarted.touch()
    with server.restarted_when(some_created, then=restarted.touch):
        keyed = dimkey.spark.assign(source, client, KEYS, create=True, two_phase=two_phase)
        # Each partition is computed twice, as under speculation.
        rows = keyed.union(keyed).collect()
    assert any(failures.iterdir())
    assert rows[:ROWS] == rows[ROWS:]
    assert_dense(client, rows[:ROWS])


def test_two_phase_sends_each_miss_once(server, client, facts):
    client.dimension("customer", create=True).get_or_create(["c5", "c1"])
    keyed = dimkey.spark.assign(facts, server.address, KEYS, create=True, two_phase=True)
    assert [(c.members, c.races) for c in client.counters()] == [(CUSTOMERS, 0), (PRODUCTS, 0)]
    assert_dense(client, keyed.collect())


def test_dry_run_and_max_new_create_nothing_past_the_limit(client, facts):
    # Two spellings of each key: only the server knows that they are one.
    padded = facts.withColumn("code", functions.expr("if(id < 6000, code, concat(code, ' '))"))
    seen = dimkey.spark.assign(padded, client, KEYS, create=True, dry_run=True)
    assert (seen["customer"].new_keys, seen["product"].new_keys) == (CUSTOMERS, PRODUCTS)
    with pytest.raises(dimkey.TooManyNewKeysError, match=f"customer would get {CUSTOMERS} new"):
        dimkey.spark.assign(padded, client, KEYS, create=True, max_new=CUSTOMERS - 1)
    assert client.counters() == []
    keyed = dimkey.spark.assign(padded, client, KEYS, create=True, max_new=CUSTOMERS)
    assert_dense(client, keyed.collect())
    dimkey.spark.assign(facts, client, KEYS, max_new=0)


def test_max_new_fetches_only_enough_to_refuse(spark, client, trees):
    flood = spark.range(300_000).selectExpr("CAST(id AS string) AS code")
    with pytest.raises(dimkey.TooManyNewKeysError, match="at least 100000 new"):
        dimkey.spark.assign(flood, client, {"tree": "code"}, max_new=5)
    assert members(client, "tree") == 0


def test_lookup_with_odd_columns_and_types(spark, client):
    first, noon = 2**62 + 1, datetime(2024, 1, 1, 12, tzinfo=UTC)
    parts = ["n:int64", "day:date", "at:timestamp"]
    client.dimension("d", create=True, key=parts, start=first).get_or_create(
        [(2**53 + 1, date(2024, 1, 1), noon)]
    )
    rows = [(n, date(2024, 1, 1), noon, Decimal("1.50"), [1]) for n in (2**53 + 1, 2**53, None)]
    schema = "`a.b` long, Day date, at timestamp, x decimal(5, 2), y array<int>"
    facts = spark.createDataFrame([*rows, (None,) * 5], schema).toDF("a.b", "Day", "at", "x", "x")
    keyed = dimkey.spark.lookup(facts, client, {"d": ["a.b", "day", "at"]})
    assert keyed.columns == [*facts.columns, "d_sk"]
    got = keyed.collect()
    assert [row[:5] for row in got] == [row[:] for row in facts.collect()]
    assert [row[5] for row in got] == [first, None, None, 0]


def test_rejects_bar_a_row_in_both_phases(spark, client, trees):
    client.dimension("number", create=True, key="n:int64")
    facts = spark.createDataFrame([("oak", "1"), ("elm", "one")], "t string, n string")
    keys = {"tree": "t", "number": "n"}
    good, bad = dimkey.spark.assign(facts, client, keys, two_phase=True, rejects="why").collect()
    assert good[2:] == (1, 1, None) and bad[2:4] == (None, None) and "one" in bad.why
    assert members(client, "tree") == 1


def test_mistakes_are_found_before_any_task(client, trees, facts):
    with pytest.raises(dimkey.NotFoundError):
        dimkey.spark.assign(facts, client, {"absent": "code"})
    with pytest.raises(dimkey.InvalidError, match="no column 'cod'"):
        dimkey.spark.lookup(facts, client, {"tree": "cod"})
    with pytest.raises(dimkey.InvalidError, match="already a column"):
        dimkey.spark.assign(facts, client, {"sku:tree": "code"})
    with pytest.raises(dimkey.InvalidError):
        dimkey.spark.assign(facts, client, {"tree": ["code", "sku"]})


def test_structured_streaming(spark, server, client, tmp_path):
    (folder := tmp_path / "in").mkdir()
    stream = spark.readStream.text(str(folder))
    with pytest.raises(dimkey.InvalidError, match="foreachBatch"):
        dimkey.spark.assign(stream, server.address, {"tree": "value"}, max_new=1)
    keyed = dimkey.spark.assign(stream, server.address, {"tree": "value"}, create=True)
    again = []

    def key_again(batch, _):
        options = {"create": True, "max_new": 2}
        again.extend(dimkey.spark.assign(batch, client, {"copy": "value"}, **options).collect())

    query = keyed.writeStream.foreachBatch(key_again).start()
    try:
        for number, lines in enumerate(["oak\n", "elm\noak\n"]):
            (tmp_path / "next").write_text(lines)
            (tmp_path / "next").rename(folder / f"{number}.txt")
            query.processAllAvailable()
            server.restart()
    finally:
        query.stop()
    assert [row[:] for row in again] == [("oak", 1, 1), ("elm", 2, 2), ("oak", 1, 1)]


def test_history_is_loaded_whole_and_keyed_as_of(spark, client):
    client.dimension("product", create=True, key="sku", attr=["cost:decimal(9,2):history"])
    versions = spark.range(0, 3000, numPartitions=2).selectExpr(
        "concat('p', id % 1000) AS sku",
        "CAST(id / 100 AS decimal(9, 2)) AS cost",
        "date_add(DATE'2024-01-01', int(id / 1000) * 10) AS since",
    )
    with pytest.raises(dimkey.ConflictError):
        dimkey.spark.load(versions, client, "product", ignore="since", at="2024-01-01")
    assert members(client, "product") == 0
    loaded = dimkey.spark.load(versions, client, "product", at_column="since")
    assert (loaded.created, loaded.versions) == (1000, 2000)

    rows = [("p7", date(2024, 1, 10)), ("p7", date(2024, 1, 11)), ("new", date(2024, 1, 11))]
    facts, keys = spark.createDataFrame(rows, "sku string, day date"), {"product": "sku"}
    options = {"at_column": "day", "attr": {"product": ["cost", "is_inferred"]}, "max_new": 1}
    assert [row[3:] for row in dimkey.spark.assign(facts, client, keys, **options).collect()] == [
        (Decimal("0.07"), False),
        (Decimal("10.07"), False),
        (None, True),
    ]
    with pytest.raises(dimkey.InvalidError, match="history"):
        dimkey.spark.lookup(facts, client, keys)


def test_an_import_and_a_load_make_their_dimensions(spark, client):
    shops = spark.sql(
        "SELECT * FROM VALUES ('a', 7, 'Rome'), ('b', 3, 'Oslo') AS t(code, sk, city)"
    )
    assert (
        dimkey.spark.import_(shops, client, "shop", key="code", id="sk", create=True).imported == 2
    )
    assert client.dimension("shop").get_or_create(["b", "c"]) == [3, 8]
    with pytest.raises(dimkey.InvalidError, match="key="):
        dimkey.spark.load(shops, client, "site", create=True)
    options = {"create": True, "key": "code", "ignore": "sk", "at": "2024-01-01"}
    assert dimkey.spark.load(shops, client, "site", dry_run=True, **options).created == 2
    assert [each.name for each in client.dimensions()] == ["shop"]
    assert [dimkey.spark.load(shops, client, "site", **options).created for _ in "12"] == [2, 0]
    assert client.dimension("site").attributes == ["city:text:history"]


@pytest.mark.parametrize("leaving_out", [{"ignore": "lease"}, {"ignore_others": True}])
def test_an_import_leaves_out_a_column_that_arrow_cannot_hold(spark, client, leaving_out):
    shops = spark.sql("SELECT 'a' AS code, 7 AS sk, INTERVAL '1-6' YEAR TO MONTH AS lease")
    dimkey.spark.import_(shops, client, "shop", key="code", id="sk", create=True, **leaving_out)
    assert client.dimension("shop").lookup(["a"]) == [7]


def test_members_are_deleted_renamed_erased_and_exported(spark, client):
    client.dimension("shop", create=True, key="code", attr=["city"]).get_or_create(["a", "b", "c"])
    row = spark.sql("SELECT 'a' AS gone, 'b' AS was, 'B' AS now, 'c' AS secret")
    assert dimkey.spark.delete(row, client, "shop", key="gone").changed == 1
    assert dimkey.spark.rename(row, client, "shop", key="was", new_key="now") == 1
    assert dimkey.spark.erase(row, client, "shop", key="secret").members == 1
    exported = dimkey.spark.export(spark, client, "shop").where("code IS NOT NULL").collect()
    assert [(row.shop_sk, row.code, row.is_deleted) for row in exported] == [
        (1, "a", True),
        (2, "B", False),
    ]


def test_executors_use_tls_a_token_and_the_address_that_answers(spark, start_server, tmp_path):
    def command(*line):
        return subprocess.check_output([os.environ["DIMKEY"], *line], text=True)

    command("certs", tmp_path)
    gone = start_server()
    gone.stop()
    server = start_server(
        "--tls-cert", tmp_path / "server.pem", "--tls-key", tmp_path / "server.key"
    )
    server.stop()
    token = command("access", "token", "etl", "--admin", "*", "--data", server.data)
    (tmp_path / "token").write_text(token)
    server.start()

    facts = spark.range(0, 4, numPartitions=4).selectExpr("'oak' AS name")
    both, keys = f"{gone.address},{server.address}", {"tree": "name"}
    options = {"create": True, "tls_ca": tmp_path / "ca.pem"}
    with pytest.raises(dimkey.Error, match="token"):
        dimkey.spark.assign(facts, both, keys, **options)
    keyed = dimkey.spark.assign(facts, both, keys, token_file=tmp_path / "token", **options)
    assert [row.tree_sk for row in keyed.collect()] == [1] * 4
