"""Cuts columns into messages by their size in bytes."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, runtime_checkable

from google.protobuf.message import Message

from dimkey.errors import Error, InvalidError, error_for
from dimkey.v1 import types_pb2

MOST_ROWS = 16_384
_MOST_VALUES = 400_000
TARGET_BYTES = 1 << 20
_MOST_BYTES = 4 << 20
_SERVER_LIMIT_BYTES = (16 << 20) - (64 << 10)


@runtime_checkable
class Source(Protocol):
    """A caller's column."""

    def __len__(self) -> int: ...

    def pack(self, start: int, stop: int, into: types_pb2.Column, zoned: bool) -> int:
        """Writes those rows in the packed form, and returns about how many bytes that took.

        With `zoned`, a time without a zone goes as text, for the server to place in the call's
        `timezone`. An error's row counts from `start`.
        """

    def field(self, name: str) -> types_pb2.Field:
        """A field that would hold these values."""


def row_count(sources: Sequence[Source]) -> int:
    lengths = {len(source) for source in sources}
    if len(lengths) != 1:
        raise InvalidError(f"the columns must be equally long, not {sorted(lengths)}")
    return lengths.pop()


def split[Request: Message](
    sources: Sequence[Source],
    zoned: bool,
    blank: Callable[[], tuple[Request, Sequence[types_pb2.Column]]],
) -> Iterator[tuple[int, Request]]:
    """Gives requests that cover all rows in order, each with the row count up to its end.

    `blank` makes a request, and lists its empty columns in the order of `sources`. No rows still
    make one request, so that the server checks the names and options.
    """
    rows = row_count(sources)
    most_rows = max(min(MOST_ROWS, _MOST_VALUES // len(sources)), 1)
    start, count = 0, most_rows
    while True:
        stop = min(start + count, rows)
        request, columns = blank()
        size = _pack(sources, start, stop, columns, zoned)
        count = max(min((stop - start) * TARGET_BYTES // max(size, 1), most_rows), 1)
        if size > _MOST_BYTES and stop - start > 1:
            continue
        if size > _SERVER_LIMIT_BYTES:
            raise error_for("TOO_LARGE", f"the row holds {size} bytes, past 16 MiB", stop)
        yield stop, request
        if stop == rows:
            return
        start = stop


def _pack(
    sources: Sequence[Source],
    start: int,
    stop: int,
    columns: Sequence[types_pb2.Column],
    zoned: bool,
) -> int:
    try:
        return sum(
            source.pack(start, stop, column, zoned)
            for source, column in zip(sources, columns, strict=True)
        )
    except Error as error:
        error.shift(start)
        raise
