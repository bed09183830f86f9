"""Lists; as frames, a dict of lists or a list of dicts."""

from collections.abc import Mapping, Sequence
from typing import Any

from dimkey._batching import Source
from dimkey._kinds import kind_of
from dimkey._kinds.base import Kind, Output
from dimkey._lists import ListSource, unpack
from dimkey.errors import InvalidError


class Plain(Kind):
    def is_frame(self, data: Any) -> bool:
        if isinstance(data, list | tuple):
            return bool(data) and isinstance(data[0], Mapping)
        return isinstance(data, Mapping)

    def names(self, frame: Any) -> list[Any]:
        return list(frame if isinstance(frame, Mapping) else frame[0])

    def source(self, column: Any) -> Source:
        return ListSource(as_sequence(column))

    def sources(self, frame: Any, wanted: Sequence[Any]) -> list[Source]:
        return [ListSource([]) for _ in wanted] if frame == [] else super().sources(frame, wanted)

    def frame_names(self, frame: Any) -> list[Any]:
        return [] if frame == [] else super().frame_names(frame)

    def frame_source(self, frame: Any, name: Any) -> Source:
        if isinstance(frame, Mapping):
            column = frame[name]
            return column if isinstance(column, Source) else kind_of(column).source(column)
        try:
            return ListSource([row[name] for row in frame])
        except KeyError:
            number = next(number for number, row in enumerate(frame, 1) if name not in row)
            raise InvalidError(f"there is no {name!r}; write None for NULL", number) from None

    def column(self, output: Output, like: Any) -> list[Any]:
        values: list[Any] = []
        for piece in output.pieces:
            values += unpack(piece)
        return values

    def frame(self, outputs: Sequence[Output], like: Any) -> list[tuple[Any, ...]]:
        return list(zip(*(self.column(output, like) for output in outputs), strict=True))

    def append(self, frame: Any, outputs: Sequence[Output]) -> Any:
        names = [output.field.name for output in outputs]
        if isinstance(frame, Mapping):
            columns = (self.column(output, frame) for output in outputs)
            return {**frame, **dict(zip(names, columns, strict=True))}
        return [
            {**row, **dict(zip(names, added, strict=True))}
            for row, added in zip(frame, self.frame(outputs, frame), strict=True)
        ]


def as_sequence(values: Any) -> Sequence[Any]:
    if isinstance(values, str | bytes):
        raise TypeError(f"expected a list of values, not the one value {values!r:.60}")
    return values if isinstance(values, list | tuple) else list(values)


def as_tuple(row: Any, width: int, number: int) -> Sequence[Any]:
    """None stands for a tuple that is NULL throughout."""
    if row is None:
        return (None,) * width
    if not isinstance(row, tuple | list) or len(row) != width:
        raise InvalidError(f"expected a tuple of {width} parts, not {row!r:.60}", number)
    return row


def transpose(rows: Any, width: int) -> list[Source]:
    """The columns of a list of tuples."""
    rows = as_sequence(rows)
    if not set(map(type, rows)) <= {tuple, list} or set(map(len, rows)) - {width}:
        rows = [as_tuple(row, width, number) for number, row in enumerate(rows, 1)]
    return [ListSource([row[part] for row in rows]) for part in range(width)]


KIND = Plain()
