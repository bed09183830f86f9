"""Runs a keying over a DataFrame's Arrow batches."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_type, to_arrow_type
from pyspark.sql.types import StructField, StructType

from dimkey import _arrow, _catalog
from dimkey._connection import Connection
from dimkey._keying import Job, Keying
from dimkey._keys import Key, check_new_columns, parse_keys
from dimkey._kinds.base import find_column
from dimkey._options import Keys

Batches = Iterator[pa.RecordBatch]


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def resolved_keys(df: DataFrame, keys: Keys) -> list[Key]:
    """With each column spelt as the DataFrame has it."""
    return [
        replace(key, columns=[find_column(df.columns, name) for name in key.columns])
        for key in parse_keys(keys)
    ]


def empty_job(df: DataFrame, keying: Keying) -> Job:
    """No rows, with the types of the DataFrame's key columns."""
    check_new_columns(df.columns, (field.name for field in keying.added_fields()))
    names = {name for key in keying.keys for name in key.columns}
    schema = pa.schema((name, to_arrow_type(df.schema[name].dataType)) for name in names)
    return keying.frame_job(schema.empty_table())


def checked_keying(
    df: DataFrame, connection: Connection, keys: Keys, creates: bool, options: Mapping[str, Any]
) -> Keying:
    """Pins the dimensions, and finds a wrong name or option before any task starts."""
    pinned = [
        replace(key, dimension_id=_catalog.describe(connection, key.dimension).id)
        for key in resolved_keys(df, keys)
    ]
    keying = Keying(connection, pinned, creates, options)
    keying.run(empty_job(df, keying))
    return keying


def map_batches(
    df: DataFrame, work: Callable[[Batches], Batches], fields: Sequence[StructField]
) -> DataFrame:
    """`mapInArrow` for any column names: Spark's own trips over dots and repeats."""
    names = df.columns

    def task(batches: Batches) -> Batches:
        named = (batch.rename_columns(names) for batch in batches)
        return (batch.rename_columns(_numbered(batch.num_columns)) for batch in work(named))

    schema = StructType(
        [
            StructField(name, field.dataType, field.nullable, field.metadata)
            for name, field in zip(_numbered(len(fields)), fields, strict=True)
        ]
    )
    mapped = df.toDF(*_numbered(len(names))).mapInArrow(task, schema)
    return mapped.toDF(*(field.name for field in fields))


def _numbered(count: int) -> list[str]:
    return [f"_{number}" for number in range(count)]


def on_executor(keying: Keying, batches: Batches) -> Batches:
    """Keys a task's batches over one stream. Python workers outlive their tasks, so it closes."""
    try:
        yield from keying.frames(batches)
    finally:
        keying.connection.close()


def keyed(df: DataFrame, keying: Keying) -> DataFrame:
    added = [
        StructField(field.name, from_arrow_type(field.type))
        for field in _arrow.schema(keying.added_fields())
    ]
    return map_batches(df, lambda batches: on_executor(keying, batches), df.schema.fields + added)
