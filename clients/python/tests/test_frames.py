"""Whole frames, and the options of assign and lookup."""

from itertools import pairwise

import dimkey
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import members

FACTS = {"sku": ["a", "b", "a"], "size": [1, 2, 1], "origin": list("XYZ"), "dest": list("YWX")}
KEYS = {"product": ["sku", "size"], "origin_sk:airport": "origin", "dest_sk:airport": "dest"}
IDS = {"product_sk": [1, 2, 1], "origin_sk": [1, 2, 4], "dest_sk": [2, 3, 1]}
FRAMES = {
    "dict": (FACTS, dict),
    "records": (pa.table(FACTS).to_pylist(), lambda rows: pa.Table.from_pylist(rows).to_pydict()),
    "table": (pa.table(FACTS), pa.Table.to_pydict),
    "batch": (pa.record_batch(FACTS), pa.RecordBatch.to_pydict),
    "pandas": (pd.DataFrame(FACTS, index=[7, 7, 3]), lambda frame: frame.to_dict("list")),
    "polars": (pl.DataFrame(FACTS), lambda frame: frame.to_dict(as_series=False)),
    "numpy": (
        np.array(list(zip(*FACTS.values(), strict=True)), [(n, "O") for n in FACTS]),
        lambda frame: {name: frame[name].tolist() for name in frame.dtype.names},
    ),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_each_kind_of_frame(client, kind):
    frame, as_dict = FRAMES[kind]
    keyed = client.assign(frame, KEYS, create=True)
    assert type(keyed) is type(frame)
    assert as_dict(keyed) == as_dict(client.lookup(frame, KEYS)) == FACTS | IDS
    assert as_dict(frame) == FACTS
    assert client.dimension("product").key == ["sku:text", "size:int64"]
    if kind != "dict":
        assert len(client.assign(frame[:0], KEYS)) == 0


def test_pandas_keeps_its_index_and_can_be_written_to(client):
    keyed = client.assign(FRAMES["pandas"][0], KEYS, create=True)
    assert keyed.index.tolist() == [7, 7, 3]
    keyed.loc[3, "dest_sk"] = 9
    assert keyed["dest_sk"].tolist() == [2, 3, 9]


def test_names_of_columns(client):
    keyed = client.assign(FACTS, ["airport=ORIGIN", "airport=dest"], create=True)
    assert list(keyed)[4:] == ["ORIGIN_sk", "dest_sk"]
    assert client.assign({"Order No": ["7"]}, {"order": "Order No"}, create=True)["order_sk"] == [1]
    with pytest.raises(dimkey.InvalidError, match="no column 'orign' among .*'origin'"):
        client.assign(FACTS, {"airport": "orign"})
    with pytest.raises(dimkey.InvalidError, match="already a column 'Dest'"):
        client.assign(FACTS, {"Dest:airport": "origin"})
    with pytest.raises(dimkey.NotFoundError, match="airport"):
        client.assign(FACTS, {"airprt": "origin"})
    with pytest.raises(dimkey.InvalidError, match="equally long"):
        client.assign({"a": ["x"], "b": []}, ["airport=a", "airport=b"])
    with pytest.raises(TypeError, match="unknown option 'maxnew'"):
        client.assign(FACTS, KEYS, maxnew=0)


def test_misses_and_nulls_are_counted_apart(client, trees):
    trees.get_or_create(["known"])
    facts, summary = {"code": ["known", "new", None]}, dimkey.Summary()
    assert client.lookup(facts, {"tree": "code"}, summary=summary)["tree_sk"] == [1, None, 0]
    assert summary == dimkey.Summary(3, 0, {"tree": dimkey.Counts(1, 0, 1, 1)})
    assert client.lookup(facts, {"tree": "code"}, on_miss="unknown")["tree_sk"] == [1, 0, 0]
    with pytest.raises(dimkey.NotFoundError, match="row 2"):
        client.lookup(facts, {"tree": "code"}, on_miss="fail")


def test_a_spelling_of_null_is_stored_with_a_new_dimension(client):
    client.assign({"code": ["NA"]}, {"plane": "code"}, create=True, null="NA")
    assert client.dimension("plane").get_or_create(["NA", "N1"]) == [0, 1]


def test_rejected_rows_create_nothing(client, trees):
    client.dimension("number", create=True, key="n:int64")
    numbers = ["1"] * 40_000
    numbers[1] = numbers[39_000] = "one"
    facts = pl.DataFrame({"n": numbers, "t": [f"t{row}" for row in range(40_000)]})
    keyed = client.assign(facts, {"tree": "t", "number": "n"}, rejects="why")
    bad = keyed.filter(pl.col("why").is_not_null())
    assert bad.select("t", "tree_sk", "number_sk").rows() == [
        ("t1", None, None),
        ("t39000", None, None),
    ]
    assert "one" in bad["why"][0]
    assert members(client, "tree") == 39_998


def test_dry_run_points_out_near_matches(client, trees):
    trees.get_or_create(["Oak", "0042"])
    facts = {"t": ["oak", "42", "Oak", "elm", "elm "], "n": ["x"] * 5}
    seen = client.assign(facts, {"TREE": "t", "fresh": "n"}, create=True, dry_run=True)
    assert (seen["TREE"].new_keys, seen["fresh"].new_keys, len(seen["TREE"].samples)) == (3, 1, 3)
    assert sorted(match.known_id for match in seen["TREE"].near_matches) == [1, 2]
    assert trees.get_or_create(["Oak", "ash"], dry_run=True).new_keys == 1
    assert [(counter.name, counter.members) for counter in client.counters()] == [("tree", 2)]


def test_max_new_refuses_before_it_creates(client, trees):
    facts = pa.table({"t": [f"t{row % 50_000}" for row in range(100_000)], "n": ["x"] * 100_000})
    keys = {"tree": "t", "fresh": "n"}
    for limit in (49_999, {"Tree": 0}, {"fresh": 0}):
        with pytest.raises(dimkey.TooManyNewKeysError, match="new keys, but max_new"):
            client.assign(facts, keys, create=True, max_new=limit)
    with pytest.raises(dimkey.InvalidError, match="'tre', which no key uses"):
        client.assign(facts, keys, create=True, max_new={"tre": 0})
    with pytest.raises(dimkey.TooManyNewKeysError):
        trees.get_or_create(["a", "b"], max_new=1)
    with pytest.raises(dimkey.InvalidError, match="row 30001"):
        trees.get_or_create(["a"] * 30_000 + [7], max_new=1)
    assert [(counter.name, counter.members) for counter in client.counters()] == [("tree", 0)]
    client.assign(facts, keys, create=True, max_new=50_000)
    assert client.assign(facts, keys, max_new=0)["tree_sk"][-1].as_py() == 50_000


def test_small_record_batches_come_back_as_they_went_in(client):
    client.dimension("n", create=True, key="n:int64")
    sizes = [3, 1, 0, *[700] * 30, 20_000, 2, 2, *[1] * 70]
    starts = np.cumsum([0, *sizes])
    # The padding makes a run too large for one request, and a NULL id keeps its replies apart.
    values = [f"{n:>300}" for n in range(sum(sizes))]
    values[10] = "bad"
    column = pa.array(values)
    frames = [pa.record_batch({"n": column[start:stop]}) for start, stop in pairwise(starts)]
    frames[-71] = frames[-71].replace_schema_metadata({"source": "other"})
    frames += [pa.record_batch({"n": ["x", "1"]}), pa.table({"n": ["2"]})]
    keyed = list(client.assign_batches(frames, {"n": "n"}, rejects="cause"))
    for frame, result in zip(frames, keyed, strict=True):
        assert result.select(["n"]).equals(frame, check_metadata=True)
    ids = [id for frame in keyed for id in frame["n_sk"].to_pylist()]
    assert ids == [*range(1, 11), None, *range(11, sum(sizes)), None, 2, 3]
    assert keyed[-2]["cause"].is_valid().to_pylist() == [True, False]


def test_batches_before_a_failing_source_are_still_keyed(client, trees):
    def frames():
        yield from (pa.record_batch({"t": [key]}) for key in ("oak", "elm"))
        raise OSError("the source broke")

    keyed = client.assign_batches(frames(), {"tree": "t"})
    assert [next(keyed)["tree_sk"].to_pylist() for _ in range(2)] == [[1], [2]]
    with pytest.raises(OSError, match="broke"):
        next(keyed)


def test_rows_one_at_a_time_keep_their_order_and_values(client, trees):
    def rows():
        reused = {}
        for number in range(5000):
            reused |= {"t": f"t{number % 3000}", "n": number}
            yield reused
        raise OSError("the source broke")

    keyed = client.assign_rows(rows(), {"tree": "t"})
    for number in range(5000):
        assert next(keyed) == {"t": f"t{number % 3000}", "n": number, "tree_sk": number % 3000 + 1}
    with pytest.raises(OSError, match="broke"):
        next(keyed)
    with pytest.raises(dimkey.NotFoundError, match="row 3001"):
        asked = ({"t": f"t{number}"} for number in range(4000))
        list(client.lookup_rows(asked, {"tree": "t"}, on_miss="fail"))
    assert list(client.lookup_rows([], {"tree": "t"})) == []


def test_batches_share_one_stream_and_one_row_count(client, trees):
    sizes = [3, 0, 40_000, 1]
    starts = np.cumsum([0, *sizes])
    frames = [
        pl.DataFrame({"t": [f"t{start + row}" for row in range(size)]}, {"t": pl.String})
        for start, size in zip(starts, sizes, strict=False)
    ]
    keyed = list(client.assign_batches(iter(frames), {"tree": "t"}))
    assert list(map(len, keyed)) == sizes
    assert pl.concat(keyed)["tree_sk"].to_list() == list(range(1, 40_005))
    assert list(client.lookup_batches([], {"tree": "t"})) == []
    with pytest.raises(dimkey.NotFoundError, match="row 40006"):
        list(client.lookup_batches([*frames, {"t": ["t0", "?"]}], {"tree": "t"}, on_miss="fail"))
