"""A warehouse's night on public data, checked in DuckDB against the source files."""

import duckdb
from conftest import Command

COSTS = ["product", "first_day", "last_day", "cost", "modified"]
LINES = ["po", "line", "due", "quantity", "product", *"abcdef"]


def test_a_nightly_load(server, sample_data, tmp_path):
    dimkey, source = server.command, sample_data / "adventureworks"
    costs, lines = source / "ProductCostHistory.csv", source / "PurchaseOrderDetail.csv"
    facts, products = tmp_path / "facts.tsv", tmp_path / "product.csv"

    dimkey("create", "product", "--key", "product:int32")
    dimkey("import", "product", source / "Product.csv", "--no-header", "--key", 1, "--id", 1)
    dimkey("alter", "product", "--attr", "cost:decimal(10,4):history")
    load = ["load", "product", costs, "--columns", ",".join(COSTS), "--key", "product"]
    load += ["--at-column", "first_day", "--through-column", "last_day", "--ignore", "modified"]
    dimkey(*load)
    assign = ["assign", lines, "--columns", ",".join(LINES), "--key", "product=product"]
    assign += ["--at-column", "due", "--max-new", 0]
    dimkey(*assign, "-o", facts)
    dimkey("export", "product", "--history", "-o", products)

    database = duckdb.connect()
    for name, path, names in (("costs", costs, COSTS), ("facts", facts, [*LINES, "product_sk"])):
        database.read_csv(str(path), header=False, sep="\t", names=names).create(name)
    database.read_csv(str(products)).create("products")
    joined = "facts join products using (product_sk)"
    same_product = "facts.product = products.product and facts.product = product_member_sk"
    assert database.sql(f"select count(*) from {joined} where {same_product}").fetchall() == [
        (8845,)
    ]
    in_range = "due >= first_day and (last_day is null or due < last_day + interval 1 day)"
    [(priced, right)] = database.sql(f"""
        select count(*), count_if(products.cost = costs.cost)
        from {joined} join costs on costs.product = facts.product and {in_range}""").fetchall()
    assert priced == right > 1000

    dimkey("backup", tmp_path / "backup")
    restored = Command("--data", tmp_path / "restored")
    restored("restore", tmp_path / "backup")
    restored("resume", "--nothing-lost")
    assert restored(*load, "--json").json()["unchanged"] == 395
    assert restored(*assign).bytes == facts.read_bytes()
    assert restored("export", "product", "--history").bytes == products.read_bytes()
