"""The time `now` is the store's: once for a batch job, and anew for each part of a stream."""

import dimkey
import pytest

KEYS = {"shop": "value"}


@pytest.fixture
def load_tier(client_behind):
    shops = client_behind.dimension("shop", create=True, key="code", attr=["tier:history"])
    return lambda tier: shops.load({"code": ["s1"], "tier": [tier]}, at="now")


def test_a_batch_job_keeps_the_stores_time_of_the_call(spark, client_behind, load_tier):
    facts = spark.range(2, numPartitions=2).selectExpr("'s1' AS value")
    load_tier("small")
    load_tier("medium")
    assigned = dimkey.spark.assign(facts, client_behind, KEYS, at="now")
    looked_up = dimkey.spark.lookup(facts, client_behind, KEYS, at="NOW")
    load_tier("large")
    assert [row.shop_sk for row in assigned.union(looked_up).collect()] == [2] * 4


def test_a_stream_moves_on(spark, client_behind, load_tier, tmp_path):
    (folder := tmp_path / "in").mkdir()
    (folder / "1.txt").write_text("s1\n")
    load_tier("small")
    keyed = dimkey.spark.assign(spark.readStream.text(str(folder)), client_behind, KEYS, at="now")
    load_tier("large")
    sink = keyed.writeStream.format("memory").queryName("moved_on")
    sink.trigger(availableNow=True).start().awaitTermination()
    assert spark.table("moved_on").first().shop_sk == 2
