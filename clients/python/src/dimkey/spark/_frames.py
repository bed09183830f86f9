"""Runs a keying over a DataFrame's Arrow batches."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyspark
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import StructField, StructType

from dimkey import _arrow, _catalog
from dimkey._connection import Connection
from dimkey._keying import Keying
from dimkey._keys import Key, check_new_columns, parse_keys
from dimkey._kinds.base import find_column
from dimkey._options import Keys
from dimkey.errors import InvalidError

type Batches = Iterator[pa.RecordBatch]

# Before 4, PySpark crashes this Python when it pickles a function.
if int(pyspark.__version__.partition(".")[0]) < 4:
    raise ImportError(
        f"dimkey.spark needs PySpark 4 or later, not {pyspark.__version__}: "
        "on Spark 3.5 use dimkey-spark.jar"
    )


def select(df: DataFrame, names: Sequence[str]) -> DataFrame:
    """Those columns, each once."""
    found = dict.fromkeys(find_column(df.columns, name) for name in names)
    return df.select(*map(quoted, found))


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def refuse_stream(df: DataFrame, what: str) -> None:
    if df.isStreaming:
        raise InvalidError(f"{what} needs its whole input: on a stream, call it in foreachBatch")


def resolved_keys(df: DataFrame, keys: Keys, options: Mapping[str, Any]) -> list[Key]:
    """With each column spelt as the DataFrame has it."""
    return [
        key.reading([find_column(df.columns, name) for name in key.inputs])
        for key in parse_keys(keys, options)
    ]


def no_rows(df: DataFrame, keys: Sequence[Key]) -> pa.Table:
    """An empty table with the types of the columns that the keys read."""
    return empty(select(df, [name for key in keys for name in key.inputs]))


def empty(df: DataFrame) -> pa.Table:
    """The columns' types as Arrow has them. No task runs, and `df` may be a stream."""
    return df.sparkSession.createDataFrame([], df.schema).limit(0).toArrow()


def checked_keying(
    df: DataFrame,
    connection: Connection,
    keys: Sequence[Key],
    creates: bool,
    options: Mapping[str, Any],
) -> Keying:
    """Pins the dimensions, and finds a wrong name or option before any task starts."""
    pinned = [_catalog.pinned(connection, key, options.get("member", False)) for key in keys]
    keying = Keying(connection, pinned, creates, options)
    check_new_columns(df.columns, (field.name for field in keying.added_fields()))
    keying.run(keying.frame_job(no_rows(df, keys)))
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


def stream(df: DataFrame) -> Iterator[pa.Table]:
    """The rows on the driver, with a partition or two in memory at a time."""
    return map(_read, _serialised(df).toLocalIterator(prefetchPartitions=True))


def _serialised(df: DataFrame) -> DataFrame:
    """Spark's iterator gives rows, so each batch travels as a row of Arrow's own bytes."""
    names = df.columns

    def serialise(batches: Batches) -> Batches:
        for batch in batches:
            batch, sink = batch.rename_columns(names), pa.BufferOutputStream()
            with pa.ipc.new_stream(sink, batch.schema) as writer:
                writer.write(batch)
            yield pa.record_batch({"stream": [sink.getvalue().to_pybytes()]})

    return df.toDF(*_numbered(len(names))).mapInArrow(serialise, "stream binary")


def _read(row: Any) -> pa.Table:
    return pa.ipc.open_stream(row.stream).read_all()
