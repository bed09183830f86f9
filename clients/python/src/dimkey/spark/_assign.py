"""The ways to assign: in the tasks themselves, or after a first pass that finds the misses."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql.types import StructField

from dimkey import _catalog
from dimkey._catalog import Specs
from dimkey._connection import Connection
from dimkey._keying import Keying
from dimkey._keys import Key, check_new_columns
from dimkey._options import Keys
from dimkey._preview import enforce, limits, preview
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
    parsed = _frames.resolved_keys(df, keys, options)
    check_new_columns(df.columns, (key.out for key in parsed if not options.get("member")))
    specs = _catalog.specs_to_create(_frames.no_rows(df, parsed), parsed, options)
    most = limits(options.get("max_new"), parsed)
    if two_phase or dry_run or most:
        _frames.refuse_stream(df, "assign with two_phase, max_new or dry_run")
        misses = _Misses(df, connection, parsed, specs, options)
        if dry_run:
            job = misses.keying.frame_job(misses.frame.toArrow())
            return preview(misses.keying, job, specs, near_matches=True)
        if most:
            _create_on_driver(misses, specs, most)
        else:
            _create_on_executors(misses, specs)
    _catalog.create_missing(connection, specs)
    if most:
        # A source that changes between the passes must not slip past max_new.
        parsed = [replace(key, new_attributes={}) for key in parsed]
        options = {**options, "on_miss": "fail"}
    return _frames.keyed(df, _frames.checked_keying(df, connection, parsed, not most, options))


class _Misses:
    """The distinct keys that are not known: `frame`, with the `keying` that would create them.

    A row holds one key and NULL for the others, which creates nothing. With `rejects` it holds
    all keys of a fact and its time, since one bad value bars the whole row.
    """

    def __init__(
        self,
        df: DataFrame,
        connection: Connection,
        keys: Sequence[Key],
        specs: Specs,
        options: Mapping[str, Any],
    ) -> None:
        keys = [_catalog.pinned(connection, key, False, specs) for key in keys]
        _check(df, connection, [key for key in keys if key.dimension_id], options)
        if options.get("rejects"):
            options = {**options, "rejects": "cause"}
        else:
            keys = [replace(key, at_column=None) for key in keys]
            options = {**options, "at": "", "member": True}
        inputs = df.select(*(_frames.quoted(name) for key in keys for name in key.inputs))
        keys = [_apart(key, number) for number, key in enumerate(keys)]
        inputs = inputs.toDF(*(name for key in keys for name in key.inputs))
        self.keying = Keying(connection, keys, True, options)
        self.frame = _find_misses(inputs, self.keying).distinct()


def _check(
    df: DataFrame, connection: Connection, keys: Sequence[Key], options: Mapping[str, Any]
) -> None:
    """What the second pass would refuse outright must not get as far as creating keys."""
    if keys:
        _frames.checked_keying(df, connection, keys, True, options)


def _apart(key: Key, number: int) -> Key:
    """The key with columns of its own, and only its id to return."""
    inputs = [f"key{number}_{position}" for position in range(len(key.inputs))]
    return replace(key.reading(inputs), out=f"id{number}", attributes={})


def _find_misses(inputs: DataFrame, keying: Keying) -> DataFrame:
    keys = keying.keys
    known = [replace(key, new_attributes={}) for key in keys if key.dimension_id]
    lookup = Keying(keying.connection, known, False, keying.options) if known else None
    groups = [keys] if keying.rejects else [[key] for key in keys]

    def find(batches: Batches) -> Batches:
        for batch in _frames.on_executor(lookup, batches) if lookup else batches:
            yield from (_missing(batch, group, keys) for group in groups)

    fields = [StructField(field.name, field.dataType) for field in inputs.schema]
    return _frames.map_batches(inputs, find, fields)


def _missing(batch: pa.RecordBatch, group: Sequence[Key], keys: Sequence[Key]) -> pa.RecordBatch:
    """The rows in which a key of `group` has no id, with NULL for the other keys."""
    if all(key.dimension_id for key in group):
        batch = batch.filter(reduce(pc.or_, (batch[key.out].is_null() for key in group)))
    return pa.record_batch(
        {
            name: batch[name] if key in group else pa.nulls(len(batch), batch[name].type)
            for key in keys
            for name in key.inputs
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
            table = frame.limit(rows).toArrow()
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
