"""A million facts keyed by time, against an ASOF join in DuckDB."""

import duckdb

# Times fall on whole hours, so that many facts lie exactly on the edge of a version.
GENERATE = """
CREATE TABLE seen AS
  SELECT DISTINCT ON (code, since) 'c' || hash(n, 'code') % 20000 AS code,
    TIMESTAMP '2024-01-01' + to_hours((hash(n, 'since') % 200)::INT) AS since,
    nullif(hash(n, 'size') % 4, 0) AS size, hash(n, 'gone') % 15 = 0 AS gone, n % 3 AS file
  FROM range(150000) AS numbers(n) ORDER BY n;
CREATE TABLE fact AS
  SELECT n, 'c' || hash(n, 'fact') % 21000 AS code,
    TIMESTAMP '2024-01-01' + to_hours((hash(n, 'sold') % 220)::INT - 10) AS sold
  FROM range(1000000) AS numbers(n);
"""

# The versions, from the source rows alone. The first one reaches back without end.
VERSIONS = """
CREATE TABLE version AS
  SELECT code, since, size,
    CASE WHEN since = min(since) OVER (PARTITION BY code) THEN '-infinity' ELSE since END AS reach
  FROM (
    FROM seen WINDOW member AS (PARTITION BY code ORDER BY since)
    QUALIFY NOT gone
      AND (lag(gone, 1, true) OVER member OR size IS DISTINCT FROM lag(size) OVER member))
"""

COMPARE = """
SELECT count(*), count(version.code), count(*) FILTER (
    keyed.customer_size IS DISTINCT FROM version.size
    OR keyed.customer_sk IS DISTINCT FROM coalesce(exported.customer_sk, never_live.customer_sk))
FROM keyed
ASOF LEFT JOIN version ON keyed.code = version.code AND keyed.sold >= version.reach
LEFT JOIN (FROM exported WHERE valid_from IS DISTINCT FROM valid_to) exported
  ON exported.code = version.code AND exported.valid_from = version.since
LEFT JOIN (FROM exported WHERE is_inferred) never_live ON never_live.code = keyed.code
"""


def test_as_of_ids_agree_with_an_asof_join(dimkey, tmp_path):
    sql = duckdb.connect(config={"threads": 2})
    sql.execute(GENERATE + VERSIONS)
    dimkey("create", "customer", "--key=code", "--attr=size:int32:history")
    rows, facts, keyed, exported = (tmp_path / f"{n}.csv" for n in ("rows", "facts", "k", "e"))
    for file in range(3):
        sql.execute(
            f"COPY (SELECT code, since, size, gone FROM seen WHERE file = {file}) TO '{rows}'"
        )
        dimkey("load", "customer", rows, "--key=code", "--at-column=since", "--deleted-column=gone")
    sql.execute(f"COPY fact TO '{facts}'")
    words = ["--key=customer=code", "--at-column=sold", "--attr=customer.size"]
    dimkey("lookup", facts, *words, "-o", keyed)
    dimkey("export", "customer", "--history", "-o", exported)

    sql.execute(f"CREATE TABLE keyed AS FROM '{keyed}'")
    types = "{valid_from: 'TIMESTAMP', valid_to: 'TIMESTAMP'}"
    sql.execute(f"CREATE TABLE exported AS FROM read_csv('{exported}', types = {types})")
    total, matched, wrong = sql.execute(COMPARE).fetchone()
    assert (total, wrong) == (1_000_000, 0) and 900_000 < matched < total
