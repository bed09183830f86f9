"""pandas series and frames. Results keep the index, and integers with NULLs never become floats."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from dimkey._arrow import ArrowSource, unpack_all
from dimkey._batching import Source
from dimkey._kinds.base import Kind, Output
from dimkey._lists import ListSource

_NULLABLE = {
    pa.int32(): pd.Int32Dtype(),
    pa.int64(): pd.Int64Dtype(),
    pa.bool_(): pd.BooleanDtype(),
}


class Pandas(Kind):
    def is_frame(self, data: Any) -> bool:
        return isinstance(data, pd.DataFrame)

    def names(self, frame: Any) -> list[Any]:
        return list(frame.columns)

    def source(self, column: Any) -> Source:
        # Arrow would coerce mixed objects, such as a time among dates.
        if column.dtype == object and pd.api.types.infer_dtype(column) != "string":
            return ListSource(column.to_numpy(na_value=None).tolist())
        return ArrowSource(pa.array(column, from_pandas=True))

    def column(self, output: Output, like: Any) -> Any:
        values = unpack_all(output.pieces, output.field)
        series = values.to_pandas(types_mapper=_NULLABLE.get if output.nullable else None)
        # Arrow's memory is read-only, and callers expect to be able to write to a column.
        series = series.copy().rename(output.field.name)
        return series.set_axis(like.index) if isinstance(like, pd.Series | pd.DataFrame) else series

    def frame(self, outputs: Sequence[Output], like: Any) -> Any:
        return pd.concat([self.column(output, like) for output in outputs], axis=1)

    def append(self, frame: Any, outputs: Sequence[Output]) -> Any:
        return frame.assign(**{each.field.name: self.column(each, frame).array for each in outputs})


KIND = Pandas()
