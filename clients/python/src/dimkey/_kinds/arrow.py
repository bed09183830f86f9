"""Arrow arrays, tables and record batches."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from dimkey._arrow import ArrowSource, unpack_all, unpack_joined
from dimkey._batching import Source
from dimkey._kinds.base import Kind, Output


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


KIND = Arrow()
