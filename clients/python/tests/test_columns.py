"""A column of each kind gives the same ids, and comes back as that kind."""

import random
from datetime import date, datetime, timedelta, timezone

import dimkey
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import members

KEYS = ["oak", None, "élm", "oak", "", "a\0b"]
IDS = [1, 0, 2, 1, 3, 4]
PADDED = ["x", "y", "z", *KEYS, "w"]
COLUMNS = {
    "tuple": (tuple(KEYS), list),
    "arrow": (pa.array(KEYS), pa.Int64Array),
    "large": (pa.array(KEYS, pa.large_string()), pa.Int64Array),
    "view": (pa.array(PADDED, pa.string_view())[3:-1], pa.Int64Array),
    "sliced": (pa.array(PADDED)[3:-1], pa.Int64Array),
    "dictionary": (pa.array(PADDED).dictionary_encode()[3:-1], pa.Int64Array),
    "null in dictionary": (pa.array(KEYS).dictionary_encode("encode"), pa.Int64Array),
    "chunked": (pa.chunked_array([PADDED[:4], [], PADDED[4:]], pa.string())[3:-1], pa.ChunkedArray),
    "chunked dictionaries": (
        pa.chunked_array([pa.array(part).dictionary_encode() for part in (KEYS[:3], KEYS[3:])]),
        pa.ChunkedArray,
    ),
    "numpy objects": (np.array(KEYS, object), np.ndarray),
    "numpy masked": (np.ma.array([k or "" for k in KEYS], mask=[0, 1, 0, 0, 0, 0]), np.ndarray),
    "pandas": (pd.Series(KEYS), pd.Series),
    "pandas objects": (pd.Series([np.nan if k is None else k for k in KEYS], dtype="O"), pd.Series),
    "pandas categories": (pd.Series(KEYS, dtype="category"), pd.Series),
    "pandas index": (pd.Index(KEYS), pd.Series),
    "polars": (pl.Series(PADDED)[3:-1], pl.Series),
    "polars categories": (pl.Series(KEYS, dtype=pl.Categorical), pl.Series),
    "polars objects": (pl.Series(KEYS, dtype=pl.Object), pl.Series),
}


def as_list(column):
    return column.to_pylist() if hasattr(column, "to_pylist") else pa.array(column).to_pylist()


def test_each_kind_of_column(client):
    for number, (name, (column, kind)) in enumerate(COLUMNS.items()):
        dimension = client.dimension(f"d{number}", create=True)
        assert as_list(dimension.lookup(column)) == [None, 0, None, None, None, None], name
        ids = dimension.get_or_create(column)
        assert isinstance(ids, kind), name
        assert as_list(ids) == IDS, name
        assert as_list(dimension.reverse(ids)) == KEYS, name
        assert len(dimension.reverse(dimension.get_or_create(column[:0]))) == 0, name


def test_ids_never_pass_through_floats(client):
    first = 2**62 + 1
    dimension = client.dimension("big", create=True, key="n:int64", start=first)
    dimension.get_or_create([2**53 + 1])
    keys = [2**53 + 1, 2**53]
    for column in (np.array(keys), pd.Series(keys), pl.Series(keys), pa.array(keys)):
        ids = dimension.lookup(column)
        assert as_list(ids) == [first, None]
        assert as_list(dimension.reverse(ids)) == [2**53 + 1, None]
    assert dimension.lookup(pd.Series([2**53 + 1, None], dtype="Int64")).tolist() == [first, 0]
    assert dimension.lookup(pd.Series(keys[:1])).dtype == "Int64"
    assert dimension.get_or_create(pd.Series(keys[:1])).dtype == "int64"


def test_random_slices_agree_with_a_model(trees):
    chance = random.Random(7)
    values = [
        None if chance.random() < 0.1 else f"ké{chance.randrange(9000)}" for _ in range(60000)
    ]
    cuts = [0, *sorted(chance.sample(range(60000), 5)), 60000]
    column = pa.chunked_array([values[a:b] for a, b in zip(cuts, cuts[1:], strict=False)])
    model = {None: 0}
    for _ in range(8):
        start, stop = sorted(chance.sample(range(60000), 2))
        expected = [model.setdefault(value, len(model)) for value in values[start:stop]]
        assert trees.get_or_create(column[start:stop]).to_pylist() == expected
        assert trees.lookup(values[start:stop]) == expected


def test_null_empty_and_the_word_null_stay_apart(client):
    regions = client.dimension("region", create=True, key=["name", "code"])
    keys = [("west", None), ("west", ""), ("west", "NULL"), ("west", None)]
    assert regions.get_or_create(keys) == [1, 2, 3, 1]
    assert regions.reverse([1, 2, 3, 4, 0]) == [*keys[:3], None, None]
    assert regions.states([1, 4, 0]) == ["member", "absent", "unknown"]
    assert regions.reverse(pa.array([2, 1])).to_pydict() == {
        "name": ["west"] * 2,
        "code": ["", None],
    }
    assert client.export("region")["code"].to_pylist() == [None, None, "", "NULL"]
    assert regions.get_or_create_one(["west", ""]) == 2
    assert regions.lookup_one(None) == 0


def test_times_with_and_without_a_zone(client):
    times = client.dimension("moment", create=True, key="at:timestamp")
    midnight, nine = datetime(2024, 1, 1), datetime(2024, 1, 1, 9)
    tokyo = nine.replace(tzinfo=timezone(timedelta(hours=9)))
    assert times.get_or_create([midnight, tokyo]) == [1, 1]
    for column in ([nine], pa.array([nine]), pd.Series([nine], dtype="M8[ns]"), pl.Series([nine])):
        assert as_list(times.lookup(column)) == [None]
        assert as_list(times.lookup(column, timezone="Asia/Tokyo")) == [1]
    assert times.lookup(pa.array([tokyo]), timezone="-05:00").to_pylist() == [1]
    assert times.reverse([1]) == [tokyo]
    for finer in ([pd.Timestamp(1)], pd.Series([pd.Timestamp(1)])):
        with pytest.raises(dimkey.InvalidError, match="microsecond|lose data"):
            times.get_or_create(finer)


def test_typed_parts_come_back_typed(client):
    mixed = client.dimension("mixed", create=True, key=["n:int32", "day:date", "raw:bytes"])
    keys = [(np.int16(-7), date(1969, 12, 31), b"\xff"), (None, date(2024, 2, 29), b"")]
    assert mixed.reverse(mixed.get_or_create(keys)) == keys
    assert mixed.reverse(pa.array([1])).schema.types == [pa.int32(), pa.date32(), pa.binary()]


@pytest.mark.parametrize(
    ("keys", "row", "cause"),
    [
        (["a", 42], 2, "int 42 among values of type str"),
        (["a", float("nan")], 2, "float nan"),
        (["a", None, "\ud800"], 3, "surrogates"),
        ([1, 2**63], 2, "64 bits"),
        ([None, object()], 2, "cannot send the object"),
        (pd.Series([date(2024, 1, 1), datetime(2024, 1, 1, 9)]), 2, "datetime"),
        (pa.array([[1]]), None, "column of list"),
        (pa.array([2**63], pa.uint64()), None, "column of uint64"),
        (np.array([["a"]]), None, "one axis"),
    ],
)
def test_a_value_that_cannot_be_sent_is_named(client, trees, keys, row, cause):
    with pytest.raises(dimkey.InvalidError, match=cause) as failure:
        trees.get_or_create(keys)
    assert failure.value.row == row
    assert members(client, "tree") == 0


def test_numbers_are_no_text_keys(trees):
    for keys in ([42], [True], [4.0], pd.Series([42, None]), np.array([42])):
        with pytest.raises(dimkey.InvalidError):
            trees.get_or_create(keys)
    assert trees.get_or_create(pd.Series([np.nan, np.nan])).tolist() == [0, 0]
    with pytest.raises(TypeError, match="one value"):
        trees.get_or_create("oak")


def test_a_tuple_of_the_wrong_length_is_named(client):
    pairs = client.dimension("pair", create=True, key=["a", "b"])
    for odd in (("x",), ("x", "y", "z"), "xy"):
        with pytest.raises(dimkey.InvalidError, match="row 2: expected a tuple of 2"):
            pairs.get_or_create([("x", "y"), odd])


def test_calls_far_past_one_message(trees):
    keys = [f"{number:040}" for number in range(300_000)]
    ids = list(range(1, 300_001))
    assert trees.get_or_create(keys) == ids
    assert trees.lookup(pa.array(keys)).to_pylist() == ids
    assert trees.reverse(ids) == keys
    long_keys = [f"{number:016000}" for number in range(1500)]
    assert trees.reverse(trees.get_or_create(["short"] * 20_000 + long_keys)[20_000:]) == long_keys
    with pytest.raises(dimkey.Error, match="row 2.*16 MiB"):
        trees.get_or_create(["a", "b" * (17 << 20)])


@pytest.mark.parametrize("bad", ["4.5", b"bytes"], ids=["server", "client"])
def test_a_late_failure_says_what_was_committed(client, bad):
    numbers = client.dimension("number", create=True, key="n:int64")
    keys = [*map(str, range(100_000)), bad, *map(str, range(100_000, 200_000))]
    with pytest.raises(dimkey.InvalidError, match="row 100001: .*were committed") as failure:
        numbers.get_or_create(keys)
    assert 0 < failure.value.committed_rows == members(client, "number") <= 100_000
