"""Polars series and frames."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from dimkey._arrow import ArrowSource, unpack_all
from dimkey._batching import Source
from dimkey._kinds.base import Kind, Output
from dimkey._lists import ListSource


class Polars(Kind):
    def is_frame(self, data: Any) -> bool:
        if isinstance(data, pl.LazyFrame):
            raise TypeError("collect() a LazyFrame first, or key it through map_batches")
        return isinstance(data, pl.DataFrame)

    def names(self, frame: Any) -> list[Any]:
        return list(frame.columns)

    def source(self, column: Any) -> Source:
        # As Arrow, objects would be their addresses.
        if column.dtype == pl.Object:
            return ListSource(column.to_list())
        return ArrowSource(column.to_arrow())

    def column(self, output: Output, like: Any) -> Any:
        return pl.Series(output.field.name, unpack_all(output.pieces, output.field))

    def frame(self, outputs: Sequence[Output], like: Any) -> Any:
        return pl.DataFrame([self.column(output, like) for output in outputs])

    def append(self, frame: Any, outputs: Sequence[Output]) -> Any:
        return frame.with_columns(self.column(output, frame) for output in outputs)


KIND = Polars()
