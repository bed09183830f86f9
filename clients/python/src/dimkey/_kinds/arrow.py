"""Arrow arrays, tables and record batches."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from math import inf
from typing import Any

import pyarrow as pa

from dimkey._arrow import ArrowSource, unpack_all, unpack_joined
from dimkey._batching import MOST_ROWS, Source
from dimkey._grouping import runs
from dimkey._kinds.base import KeyEach, Kind, Output

_MOST_JOINED = 64


class Arrow(Kind):
    def is_frame(self, data: Any) -> bool:
        return isinstance(data, (pa.Table, pa.RecordBatch))

    def names(self, frame: Any) -> list[Any]:
        return list(frame.schema.names)

    def source(self, column: Any) -> Source:
        return ArrowSource(column)

    def frame_source(self, frame: Any, name: Any) -> Source:
        return ArrowSource(frame.column(name), frame.schema.field(name))

    def column(self, output: Output, like: Any) -> Any:
        chunked = isinstance(like, (pa.ChunkedArray, pa.Table))
        return (unpack_all if chunked else unpack_joined)(output.pieces, output.field)

    def frame(self, outputs: Sequence[Output], like: Any) -> Any:
        return pa.table({output.field.name: self.column(output, like) for output in outputs})

    def append(self, frame: Any, outputs: Sequence[Output]) -> Any:
        for output in outputs:
            frame = frame.append_column(output.field.name, self.column(output, frame))
        return frame

    def stream(self, frames: Iterable[Any], key_each: KeyEach) -> Iterator[Any]:
        """Small record batches travel as one table, which costs no copy."""
        waiting: deque[list[Any]] = deque()

        def joined() -> Iterator[Any]:
            for run in runs(frames, _share_of_request, _have_one_schema):
                waiting.append(run)
                yield run[0] if len(run) == 1 else pa.Table.from_batches(run)

        for keyed in key_each(joined()):
            run = waiting.popleft()
            yield from [keyed] if len(run) == 1 else _batches_of(keyed, run[0].num_columns)


def _share_of_request(frame: Any) -> float:
    if not isinstance(frame, pa.RecordBatch) or frame.num_rows == 0:
        return inf
    return float(max(frame.num_rows / MOST_ROWS, 1 / _MOST_JOINED))


def _have_one_schema(first: pa.RecordBatch, other: pa.RecordBatch) -> bool:
    return bool(first.schema.equals(other.schema, check_metadata=True))


def _batches_of(keyed: pa.Table, given_columns: int) -> Sequence[pa.RecordBatch]:
    """A table is cut wherever a chunk ends, so the added columns must each be one chunk."""
    for index in range(given_columns, keyed.num_columns):
        if keyed[index].num_chunks > 1:
            keyed = keyed.set_column(index, keyed.field(index), keyed[index].combine_chunks())
    batches: Sequence[pa.RecordBatch] = keyed.to_batches()
    return batches


KIND = Arrow()
