"""The ways to assign: in the tasks themselves, or after a first pass that finds the misses."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructField

from dimkey import _catalog
from dimkey._connection import Connection
from dimkey._keying import Keying
from dimkey._keys import Key
from dimkey._options import Keys
from dimkey._preview import Specs, enforce, limits, preview
from dimkey.errors import InvalidError, NotFoundError
from dimkey.spark import _frames
from dimkey.spark._frames import Batches

_FEWEST_ROWS_TO_DRIVER = 100_000
_MOST_ROWS_TO_DRIVER = 2**31 - 1


def assign(
    df: DataFrame,
    connection: Connection,
    keys: Keys,
    two_phase: bool,
    dry_run: bool,
    options: Mapping[str, Any],
) -> Any:
    keying = Keying(connection, _frames.resolved_keys(df, keys), True, options)
    specs = _catalog.specs_to_create(keying, _frames.empty_job(df, keying))
    most = limits(options.get("max_new"), keying.keys)
    if not (two_phase or dry_run or most):
        _catalog.create_missing(connection, specs)
        return _frames.keyed(df, _frames.checked_keying(df, connection, keys, True, options))
    if df.isStreaming:
        raise InvalidError(
            "two_phase, max_new and dry_run read their input first: "
            "on a stream, call assign inside foreachBatch"
        )
    misses = _Misses(df, keying, specs)
    if dry_run:
        job = misses.keying.frame_job(_collect(misses.frame))
        return preview(misses.keying, job, specs, near_matches=True)
    if most:
        _create_on_driver(misses, specs, most)
    else:
        _create_on_executors(misses, specs)
    # A source that changes between the passes must not slip past max_new.
    second_pass = {**options, "on_miss": "fail"} if most else options
    return _frames.keyed(df, _frames.checked_keying(df, connection, keys, not most, second_pass))


class _Misses:
    """The distinct keys that are not known: `frame`, with the `keying` that would create them.

    A row holds one key and NULL for the others, which creates nothing. With `rejects` it holds
    all keys of a fact, since a bad value in one bars the others.
    """

    def __init__(self, df: DataFrame, keying: Keying, specs: Specs) -> None:
        names = [name for key in keying.keys for name in key.columns]
        keys = [
            Key(
                key.dimension,
                [f"k{number}_{part}" for part in range(len(key.columns))],
                f"{number}",
            )
            for number, key in enumerate(keying.keys)
        ]
        options = {**keying.options, "rejects": "cause"} if keying.rejects else keying.options
        self.keying = Keying(keying.connection, keys, True, options)
        parts = df.select(*map(_frames.quoted, names)).toDF(*(c for k in keys for c in k.columns))
        known = [pinned for key in keys if (pinned := self._pinned(key, specs))]
        lookup = Keying(keying.connection, known, False, options) if known else None
        groups = [keys] if keying.rejects else [[key] for key in keys]

        def find(batches: Batches) -> Batches:
            for batch in _frames.on_executor(lookup, batches) if lookup else batches:
                yield from (_missing(batch, group, keys) for group in groups)

        fields = [StructField(field.name, field.dataType) for field in parts.schema]
        self.frame = _frames.map_batches(parts, find, fields).distinct()

    def _pinned(self, key: Key, specs: Specs) -> Key | None:
        """None for a dimension that is yet to be made."""
        try:
            found = _catalog.describe(self.keying.connection, key.dimension)
        except NotFoundError:
            if specs:
                return None
            raise
        return replace(key, dimension_id=found.id)


def _missing(batch: pa.RecordBatch, group: Sequence[Key], keys: Sequence[Key]) -> pa.RecordBatch:
    """The rows in which a key of `group` has no id, with NULL for the other keys."""
    if all(key.out in batch.schema.names for key in group):
        batch = batch.filter(reduce(pc.or_, (batch[key.out].is_null() for key in group)))
    return pa.record_batch(
        {
            name: batch[name] if key in group else pa.nulls(len(batch), batch[name].type)
            for key in keys
            for name in key.columns
        }
    )


def _create_on_executors(misses: _Misses, specs: Specs) -> None:
    keying = misses.keying
    _catalog.create_missing(keying.connection, specs)
    _frames.keyed(misses.frame, keying).write.format("noop").mode("overwrite").save()


def _create_on_driver(misses: _Misses, specs: Specs, most: Mapping[str, int]) -> None:
    """Only the server knows which spellings are one key, so it must see all misses together.

    They are fetched in growing amounts: a run far past its limit is refused before it fills the
    driver's memory.
    """
    keying, frame = misses.keying, misses.frame.persist()
    rows = max(sum(most.values()) + 1, _FEWEST_ROWS_TO_DRIVER)
    try:
        while True:
            rows = min(rows, _MOST_ROWS_TO_DRIVER)
            table = _collect(frame.limit(rows))
            whole = len(table) < rows
            job = keying.frame_job(table)
            enforce(preview(keying, job, specs, near_matches=False), most, whole)
            if whole:
                break
            rows *= 4
    finally:
        frame.unpersist()
    _catalog.create_missing(keying.connection, specs)
    keying.run(job)


def _collect(df: DataFrame) -> pa.Table:
    """Spark 3.5 has no public `toArrow`, so the batches come back as Arrow's own bytes."""

    def serialise(batches: Batches) -> Batches:
        for batch in batches:
            sink = pa.BufferOutputStream()
            with pa.ipc.new_stream(sink, batch.schema) as writer:
                writer.write(batch)
            yield pa.record_batch({"stream": [sink.getvalue().to_pybytes()]})

    rows = df.mapInArrow(serialise, "stream binary").collect()
    tables = [pa.ipc.open_stream(row.stream).read_all() for row in rows]
    return pa.concat_tables(tables) if tables else to_arrow_schema(df.schema).empty_table()
