"""Ids for PySpark DataFrames, batch or streaming, with no shuffle of the facts.

`server` is `HOST:PORT[,...]` or a `Client`. Beside the options of `Client.assign` and
`Client.lookup`, each call takes those of `connect`. Importing this needs no PySpark.
"""

# So that inspect.signature needs no library that only the annotations name.
from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Unpack

from dimkey._catalog import with_one_now
from dimkey._connection import Connection
from dimkey._options import (
    AssignOptions,
    ConnectOptions,
    DeleteOptions,
    ExportOptions,
    ImportOptions,
    Keys,
    LoadOptions,
    LookupOptions,
    Names,
    TextOptions,
    check_names,
)
from dimkey.client import Client, connect
from dimkey.errors import InvalidError
from dimkey.results import EraseSummary, ImportSummary, LoadSummary

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

__all__ = ["assign", "delete", "erase", "export", "import_", "load", "lookup", "rename"]


class _AssignOptions(AssignOptions, ConnectOptions, total=False):
    pass


class _LookupOptions(LookupOptions, ConnectOptions, total=False):
    pass


class _LoadOptions(LoadOptions, ConnectOptions, total=False):
    create: bool


class _ImportOptions(ImportOptions, ConnectOptions, total=False):
    pass


class _DeleteOptions(DeleteOptions, ConnectOptions, total=False):
    key: Names


class _TextOptions(TextOptions, ConnectOptions, total=False):
    pass


class _ExportOptions(ExportOptions, ConnectOptions, total=False):
    pass


def assign(
    df: DataFrame,
    server: str | Client | None,
    keys: Keys,
    *,
    two_phase: bool = False,
    dry_run: bool = False,
    **options: Unpack[_AssignOptions],
) -> Any:
    """The DataFrame with an id column for each of `keys`; with `dry_run`, previews by dimension.

    By default ids are made by the tasks that compute the result. With `two_phase` or `max_new`
    this call runs a job that looks the keys up, shuffles only the distinct misses and creates
    those. On a stream, use them inside `foreachBatch`.
    """
    from dimkey.spark import _assign

    check_names(options, _AssignOptions)
    with _connected(server, options) as (connection, rest):
        timed = _timed(df, connection, rest)
        return _assign.assign(df, connection, keys, two_phase, dry_run, timed)


def lookup(
    df: DataFrame, server: str | Client | None, keys: Keys, **options: Unpack[_LookupOptions]
) -> DataFrame:
    """As `assign`, but it never creates."""
    from dimkey.spark import _frames

    check_names(options, _LookupOptions)
    with _connected(server, options) as (connection, rest):
        parsed = _frames.resolved_keys(df, keys, rest)
        timed = _timed(df, connection, rest)
        return _frames.keyed(df, _frames.checked_keying(df, connection, parsed, False, timed))


def load(
    df: DataFrame, server: str | Client | None, dimension: str, **options: Unpack[_LoadOptions]
) -> LoadSummary:
    """As `Dimension.load`. The rows stream through the driver."""
    from dimkey.spark import _members

    check_names(options, _LoadOptions)
    with _connected(server, options) as (connection, rest):
        return _members.load(df, connection, dimension, rest)


def import_(
    df: DataFrame,
    server: str | Client | None,
    dimension: str,
    *,
    key: Names,
    id: str,
    **options: Unpack[_ImportOptions],
) -> ImportSummary:
    """As `Client.import_`. The rows stream through the driver."""
    from dimkey.spark import _members

    check_names(options, _ImportOptions)
    with _connected(server, options) as (connection, rest):
        return _members.import_(df, connection, dimension, key, {**rest, "id": id})


def delete(
    df: DataFrame, server: str | Client | None, dimension: str, **options: Unpack[_DeleteOptions]
) -> LoadSummary:
    """As `Dimension.delete`, for the keys in the columns `key`."""
    from dimkey.spark import _members

    check_names(options, _DeleteOptions)
    with _connected(server, options) as (connection, rest):
        return _members.load(df, connection, dimension, {**rest, "delete_all": True})


def rename(
    df: DataFrame,
    server: str | Client | None,
    dimension: str,
    *,
    key: Names,
    new_key: Names,
    **options: Unpack[_TextOptions],
) -> int:
    """As `Dimension.rename`. The keys are collected on the driver."""
    from dimkey.spark import _members

    with _connected(server, options) as (connection, rest):
        handle = Client(connection).dimension(dimension)
        old, new = _members.keys_on_driver(df, handle, key, new_key)
        return handle.rename(old, new, **rest)


def erase(
    df: DataFrame,
    server: str | Client | None,
    dimension: str,
    *,
    key: Names,
    **options: Unpack[_TextOptions],
) -> EraseSummary:
    """As `Dimension.erase`. The keys are collected on the driver."""
    from dimkey.spark import _members

    with _connected(server, options) as (connection, rest):
        handle = Client(connection).dimension(dimension)
        (keys,) = _members.keys_on_driver(df, handle, key)
        return handle.erase(keys, **rest)


def export(
    spark: SparkSession,
    server: str | Client | None,
    dimension: str,
    **options: Unpack[_ExportOptions],
) -> DataFrame:
    """As `Client.export`, read by one task. Each action reads a consistent copy of its own."""
    from dimkey.spark import _members

    with _connected(server, options) as (connection, rest):
        return _members.export(spark, connection, dimension, rest)


def _timed(df: DataFrame, connection: Connection, options: dict[str, Any]) -> Mapping[str, Any]:
    """All tasks of a batch job, and their retries, must mean the same time. A stream moves on."""
    return options if df.isStreaming else with_one_now(connection, options)


@contextmanager
def _connected(
    server: str | Client | None, options: Mapping[str, Any]
) -> Iterator[tuple[Connection, dict[str, Any]]]:
    """The driver's connection, and the options that are not about connecting."""
    if "summary" in options:
        raise InvalidError("Spark may run a task twice, so it has no summary: read the counters")
    rest = dict(options)
    given = {name: rest.pop(name) for name in ConnectOptions.__optional_keys__ if name in rest}
    if not isinstance(server, Client):
        with connect(server, **given) as client:
            yield client._connection, rest
    elif given:
        raise InvalidError(f"a Client has its own {', '.join(given)}")
    else:
        yield server._connection, rest
