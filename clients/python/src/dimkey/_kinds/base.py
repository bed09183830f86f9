"""What a call needs from a library of columns and frames."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from dimkey._batching import Source
from dimkey._fields import VARIABLE_WIDTH
from dimkey._lists import Packed
from dimkey.errors import InvalidError
from dimkey.v1 import types_pb2

type KeyEach = Callable[[Iterable[Any]], Iterator[Any]]


@dataclasses.dataclass
class Output:
    """A result column, in the pieces that the server sent."""

    field: types_pb2.Field
    # Decided by the call and not by the data, so that a column's type is the same at every run.
    nullable: bool = True
    pieces: list[Packed] = dataclasses.field(default_factory=list)

    def add(self, column: types_pb2.Column) -> None:
        """Copies the values out, so that their message can go.

        Numbers without NULLs grow one piece: joining pieces later would need as much memory again.
        """
        last = self.pieces[-1] if self.pieces else None
        if last and column.type not in VARIABLE_WIDTH and not (last.present or column.present):
            last.data.extend(column.data)
        else:
            self.pieces.append(
                Packed(column.type, bytearray(column.data), column.offsets, column.present)
            )


class Kind(ABC):
    @abstractmethod
    def is_frame(self, data: Any) -> bool: ...

    @abstractmethod
    def names(self, frame: Any) -> list[Any]: ...

    @abstractmethod
    def source(self, column: Any) -> Source: ...

    @abstractmethod
    def column(self, output: Output, like: Any) -> Any:
        """The output as a column that lines up with `like`, a column or a frame."""

    @abstractmethod
    def frame(self, outputs: Sequence[Output], like: Any) -> Any:
        """The outputs as a frame that lines up with `like`."""

    @abstractmethod
    def append(self, frame: Any, outputs: Sequence[Output]) -> Any:
        """A new frame with the outputs at its end."""

    def stream(self, frames: Iterable[Any], key_each: KeyEach) -> Iterator[Any]:
        """Passes frames through `key_each`. A kind may join small ones on the way."""
        return key_each(frames)

    def frame_source(self, frame: Any, name: Any) -> Source:
        return self.source(frame[name])

    def sources(self, frame: Any, wanted: Sequence[Any]) -> list[Source]:
        names = self.frame_names(frame)
        return [self.frame_source(frame, find_column(names, name)) for name in wanted]

    def frame_names(self, frame: Any) -> list[Any]:
        if not self.is_frame(frame):
            raise TypeError(f"expected a frame with named columns, not {type(frame).__name__}")
        return self.names(frame)


def fold(name: Any) -> str:
    return str(name).strip().casefold()


def find_column(names: Sequence[Any], wanted: Any) -> Any:
    """The one column of that name, if need be in another case or padded."""
    if names.count(wanted) == 1:
        return wanted
    found = [name for name in names if fold(name) == fold(wanted)]
    if len(found) != 1:
        problem = "more than one column" if found else "no column"
        raise InvalidError(f"there is {problem} {wanted!r} among {list(names)}")
    return found[0]
