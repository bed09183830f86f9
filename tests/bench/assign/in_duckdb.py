"""DuckDB's side of the `dimkey assign` rows. It also makes their input and checks their output."""

import os
import sys
import time

import duckdb

DIMENSIONS = ["customer", "product", "store"]
TYPES = {
    "order_id": "bigint",
    "day": "date",
    "customer": "varchar",
    "product": "varchar",
    "store": "varchar",
    "quantity": "int",
    "amount": "decimal(8,2)",
}
IDS = {f"{name}_sk": "bigint" for name in DIMENSIONS}


def connect(path: str = ":memory:") -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(path)
    database.execute("set enable_progress_bar = false")
    return database


def read(database: duckdb.DuckDBPyConnection, path: str, table: str, types: dict[str, str]) -> None:
    source = f"read_csv(?, auto_detect = false, header = true, columns = {types})"
    database.execute(f"create temp table {table} as from {source}", [path])


def generate(facts: str, rows: str, customers: str, products: str, stores: str) -> None:
    query = f"""
        select n as order_id, date '2024-01-01' + (n // 30000)::int as day,
          printf('CUS-%010d', hash(4 * n) % {customers}) as customer,
          printf('SKU-%07d', hash(4 * n + 1) % {products}) as product,
          printf('S%04d', hash(4 * n + 2) % {stores}) as store,
          1 + n % 9 as quantity, (hash(4 * n + 3) % 100000 / 100)::decimal(8,2) as amount
        from range({rows}) as numbers(n)"""
    connect().execute(f"copy ({query}) to ?", [facts])


def assign(facts: str, dimensions: str, keyed: str) -> None:
    """Prints its seconds. Parsing once into a typed table beat reading the file for each step, and
    passing the fields through as text. Unlike dimkey it may order rows and ids as it likes."""
    started = time.monotonic()
    with connect(dimensions) as database:
        database.execute("set preserve_insertion_order = false")
        read(database, facts, "facts", TYPES)
        database.begin()
        for name in DIMENSIONS:
            database.execute(f"""
                create table if not exists {name} (id bigint, key varchar);
                insert into {name}
                select (select coalesce(max(id), 0) from {name}) + row_number() over (), key
                from (select distinct facts.{name} as key
                      from facts anti join {name} on key = facts.{name})""")
        database.commit()
        ids = ", ".join(f"{name}.id as {name}_sk" for name in DIMENSIONS)
        joins = " ".join(f"join {name} on {name}.key = facts.{name}" for name in DIMENSIONS)
        database.execute(f"copy (select facts.*, {ids} from facts {joins}) to ?", [keyed])
    with open(keyed, "rb") as file:
        os.fdatasync(file.fileno())
    print(time.monotonic() - started)


def check(facts: str, keyed: str) -> None:
    """The same facts, and in each dimension one id for each key, from 1 without a gap."""
    database = connect()
    read(database, facts, "facts", TYPES)
    read(database, keyed, "keyed", TYPES | IDS)
    digest = f"select count(*), sum(hash({', '.join(TYPES)})) from"
    if database.sql(f"{digest} facts").fetchall() != database.sql(f"{digest} keyed").fetchall():
        sys.exit(f"{keyed} does not hold the facts")
    for name in DIMENSIONS:
        query = f"""
            select count(*), count(distinct key), count(distinct id), max(id) - min(id) + 1, max(id)
            from (select distinct {name} as key, {name}_sk as id from keyed)"""
        if len(set(database.sql(query).fetchall()[0])) != 1:
            sys.exit(f"{keyed} has wrong ids in {name}_sk")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
