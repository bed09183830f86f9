"""Changes to members from a DataFrame, and exports as one."""

from collections.abc import Mapping
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from dimkey import _catalog, _history, _transfer
from dimkey._connection import Connection
from dimkey._kinds.base import find_column
from dimkey._observations import Layout
from dimkey._options import Names, as_list
from dimkey.dimension import Dimension
from dimkey.errors import InvalidError, NotFoundError
from dimkey.results import ImportSummary, LoadSummary
from dimkey.spark import _frames
from dimkey.spark._frames import Batches
from dimkey.v1 import catalog_pb2


def load(
    df: DataFrame, connection: Connection, name: str, options: Mapping[str, Any]
) -> LoadSummary:
    """One load through the driver, a partition at a time, so that the server checks it whole."""
    _frames.refuse_stream(df, "a load")
    try:
        dimension = _catalog.describe(connection, name)
    except NotFoundError:
        if not options.get("create"):
            raise
        dimension, layout = _draft(df, name, options)
    else:
        layout = _history.layout_of(connection, dimension, df.columns, options)
    needed = _frames.select(df, layout.columns)
    return _history.load(connection, dimension, layout, lambda: _frames.stream(needed), options)


def _draft(
    df: DataFrame, name: str, options: Mapping[str, Any]
) -> tuple[catalog_pb2.Dimension, Layout]:
    """A dimension with an attribute for each column that has no other use."""
    if "key" not in options:
        raise InvalidError(f"to create {name}, name the columns of its key with key=")
    layout = Layout(as_list(options["key"]), options)
    layout.match_by_name(df.columns, layout.new_attributes(df.columns))
    shape = _frames.empty(_frames.select(df, layout.columns))
    spec = _catalog.spec_after(name, shape, layout.key, layout.attributes, options)
    return catalog_pb2.Dimension(spec=_catalog.keeping_history_if_timed(spec, options)), layout


def import_(
    df: DataFrame, connection: Connection, name: str, key: Names, options: Mapping[str, Any]
) -> ImportSummary:
    _frames.refuse_stream(df, "an import")
    source = _transfer.Input(
        df.columns,
        lambda used: _frames.empty(_frames.select(df, used)),
        lambda used: _frames.stream(_frames.select(df, used)),
    )
    return _transfer.import_input(connection, name, source, key, options)


def keys_on_driver(df: DataFrame, dimension: Dimension, *keys: Names) -> list[Any]:
    """For each list of columns, a frame of their values under the names of the key's parts."""
    _frames.refuse_stream(df, "a rename or an erasure")
    parts = [part.partition(":")[0] for part in dimension.key]
    table = _frames.select(df, [name for key in keys for name in as_list(key)]).toArrow()
    if any(len(as_list(key)) != len(parts) for key in keys):
        raise InvalidError(f"name a column for each of the parts {parts}")
    found = ([find_column(table.column_names, name) for name in as_list(key)] for key in keys)
    return [table.select(columns).rename_columns(parts) for columns in found]


def export(
    spark: SparkSession, connection: Connection, name: str, options: Mapping[str, Any]
) -> DataFrame:
    schema = from_arrow_schema(_transfer.export_reader(connection, name, options).schema)

    def read(batches: Batches) -> Batches:
        try:
            for _ in batches:
                yield from _transfer.export_reader(connection, name, options)
        finally:
            connection.close()

    return _frames.map_batches(spark.range(1, numPartitions=1), read, schema.fields)
