"""NumPy arrays; as a frame, a structured array. NULL is a masked value."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from dimkey._arrow import ArrowSource, unpack_joined
from dimkey._batching import Source
from dimkey._kinds.base import Kind, Output
from dimkey._lists import ListSource
from dimkey.errors import InvalidError


class NumPy(Kind):
    def is_frame(self, data: Any) -> bool:
        return data.dtype.names is not None

    def names(self, frame: Any) -> list[Any]:
        return list(frame.dtype.names)

    def source(self, column: Any) -> Source:
        if column.ndim != 1:
            raise InvalidError(f"a column has one axis, not the shape {column.shape}")
        # Arrow would cut NumPy's strings at a NUL, and coerce mixed objects.
        if column.dtype.kind in "USOT":
            return ListSource(column.tolist())
        return ArrowSource(pa.array(column, from_pandas=True))

    def column(self, output: Output, like: Any) -> Any:
        values = unpack_joined(output.pieces, output.field)
        filled = values
        if pa.types.is_integer(values.type) and values.null_count:
            filled = values.fill_null(0)
        array = filled.to_numpy(zero_copy_only=False, writable=True)
        if not output.nullable:
            return array
        return np.ma.masked_array(array, values.is_null().to_numpy(zero_copy_only=False))

    def frame(self, outputs: Sequence[Output], like: Any) -> Any:
        return _structured({output.field.name: self.column(output, like) for output in outputs})

    def append(self, frame: Any, outputs: Sequence[Output]) -> Any:
        added = {output.field.name: self.column(output, frame) for output in outputs}
        return _structured({name: frame[name] for name in self.names(frame)} | added)


def _structured(columns: dict[str, Any]) -> Any:
    masked = any(isinstance(column, np.ma.MaskedArray) for column in columns.values())
    rows = len(next(iter(columns.values())))
    fields = [(name, column.dtype, column.shape[1:]) for name, column in columns.items()]
    frame = np.ma.empty(rows, fields) if masked else np.empty(rows, fields)
    for name, column in columns.items():
        frame[name] = column
    return frame


KIND = NumPy()
