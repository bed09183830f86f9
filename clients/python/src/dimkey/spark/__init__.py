"""Ids for PySpark DataFrames, batch or streaming, with no shuffle of the facts.

`server` is `HOST:PORT[,...]` or a `Client`. Beside the options of `Client.assign` and
`Client.lookup`, each call takes those of `connect`. Importing this needs no PySpark.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from dimkey._connection import Connection
from dimkey._options import AssignOptions, ConnectOptions, Keys, LookupOptions, check_names
from dimkey.client import Client, connect
from dimkey.errors import InvalidError

if TYPE_CHECKING:
    from pyspark.sql import DataFrame
    from typing_extensions import Unpack

__all__ = ["assign", "lookup"]


class _AssignOptions(AssignOptions, ConnectOptions, total=False):
    pass


class _LookupOptions(LookupOptions, ConnectOptions, total=False):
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
        return _assign.assign(df, connection, keys, two_phase, dry_run, rest)


def lookup(
    df: DataFrame, server: str | Client | None, keys: Keys, **options: Unpack[_LookupOptions]
) -> DataFrame:
    """As `assign`, but it never creates."""
    from dimkey.spark import _frames

    check_names(options, _LookupOptions)
    with _connected(server, options) as (connection, rest):
        return _frames.keyed(df, _frames.checked_keying(df, connection, keys, False, rest))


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
