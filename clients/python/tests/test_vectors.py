"""The vectors that every client shares, through each kind of column."""

import json
from datetime import UTC, date, datetime, timedelta

import dimkey
import polars as pl
import pyarrow as pa
import pytest
from conftest import ROOT, members

VECTORS = json.loads((ROOT / "tests/vectors/keys.json").read_text())["vectors"]
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
TYPES = {
    "text": (pa.string(), str),
    "bytes": (pa.binary(), bytes.fromhex),
    "int64": (pa.int64(), int),
    "float64": (pa.float64(), float),
    "date": (pa.date32(), lambda days: date(1970, 1, 1) + timedelta(days)),
    "timestamp": (pa.timestamp("us", "UTC"), lambda count: EPOCH + timedelta(microseconds=count)),
}
KINDS = {
    "lists": lambda table: table.to_pydict(),
    "arrow": lambda table: table,
    "pandas": lambda table: table.to_pandas(integer_object_nulls=True),
    "polars": pl.from_arrow,
}


def array(column):
    arrow_type, convert = TYPES[column["type"]]
    return pa.array([None if v is None else convert(v) for v in column["values"]], arrow_type)


def run_step(dimension, names, step, kind):
    keys = KINDS[kind](pa.table(list(map(array, step["columns"])), names))
    options = {name: step[name] for name in ("on_miss", "date_format", "timezone") if name in step}
    call = dimension.get_or_create if step["call"] == "assign" else dimension.lookup
    return pa.array(call(keys, null=step.get("nulls", []), **options)).to_pylist()


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["name"])
def test_vector(client, vector):
    spec = dict(vector["dimension"])
    names = [part["name"] for part in spec["key"]]
    spec["key"] = [f"{part['name']}:{part['type']}" for part in spec["key"]]
    spec["null"] = spec.pop("nulls", [])
    for kind in KINDS:
        dimension = client.dimension(kind, create=True, **spec)
        for step in vector["steps"]:
            if "ids" in step:
                assert run_step(dimension, names, step, kind) == step["ids"]
                continue
            with pytest.raises(dimkey.Error) as failure:
                run_step(dimension, names, step, kind)
            assert failure.value.code == step["error"]
            assert "row" not in step or failure.value.row == step["row"]
        assert members(client, kind) == vector["members"]
