"""A warehouse's night from Spark on public data, checked in DuckDB against the source files."""

import os
import subprocess
from pathlib import Path

import dimkey
import duckdb
import pytest

COSTS = ["product", "first_day", "last_day", "cost", "modified"]
LINES = ["po", "line", "due", "quantity", "product", *"abcdef"]


def command(*line):
    subprocess.run([os.environ["DIMKEY"], *map(str, line)], check=True)


@pytest.mark.skipif("DIMKEY_SAMPLE_DATA" not in os.environ, reason="$DIMKEY_SAMPLE_DATA is not set")
def test_a_nightly_load(spark, server, client, tmp_path):
    source = Path(os.environ["DIMKEY_SAMPLE_DATA"]) / "adventureworks"

    def read(name):
        return spark.read.csv(str(source / name), sep="\t")

    def key_facts(folder):
        lines = read("PurchaseOrderDetail.csv").toDF(*LINES)
        keyed = dimkey.spark.assign(lines, client, ["product=product"], at_column="due", max_new=0)
        keyed.write.parquet(str(folder))
        return duckdb.read_parquet(f"{folder}/*.parquet")

    known = read("Product.csv").selectExpr("CAST(_c0 AS int) AS product", "_c0 AS id")
    imported = dimkey.spark.import_(known, client, "product", key="product", id="id", create=True)
    assert imported.imported == known.count()
    client.alter("product", attr="cost:decimal(10,4):history")
    costs = read("ProductCostHistory.csv").toDF(*COSTS).drop("modified")
    dimkey.spark.load(costs, client, "product", at_column="first_day", through_column="last_day")
    facts = key_facts(tmp_path / "facts")
    dimkey.spark.export(spark, client, "product", history=True).write.parquet(f"{tmp_path}/product")

    facts.create_view("facts")
    duckdb.read_parquet(f"{tmp_path}/product/*.parquet").create_view("products")
    path = str(source / "ProductCostHistory.csv")
    duckdb.read_csv(path, header=False, sep="\t", names=COSTS).create_view("costs")
    joined = "facts join products using (product_sk)"
    same = "facts.product::int = product_member_sk"
    assert duckdb.sql(f"select count(*) from {joined} where {same}").fetchall() == [(8845,)]
    [(priced, right)] = duckdb.sql(f"""
        select count(*), count_if(products.cost = costs.cost)
        from {joined} join costs on costs.product = facts.product::int
          and due::date between first_day and coalesce(last_day, 'infinity')""").fetchall()
    assert priced == right > 1000

    command("backup", tmp_path / "backup", "--server", server.address)
    server.data = tmp_path / "restored"
    command("restore", tmp_path / "backup", "--data", server.data)
    command("resume", "--nothing-lost", "--data", server.data)
    server.restart()
    assert sorted(key_facts(tmp_path / "again").fetchall()) == sorted(facts.fetchall())
