"""Cuts columns into messages by their size in bytes."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, runtime_checkable

from google.protobuf.message import Message

from dimkey.errors import Error, InvalidError, error_for
from dimkey.v1 import types_pb2

MOST_ROWS = 16_384
# Every server takes a message of this size, however little memory it has.
MOST_BYTES = 1 << 20
# The same for a stream whose rows the server collects, out of the same share of its memory.
MOST_UPLOAD_BYTES = 256 << 10
_MOST_VALUES = 400_000
_MOST_ROWS_UNMEASURED = 1024
_SAMPLE_ROWS = 8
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
    most_bytes: int = MOST_BYTES,
) -> Iterator[tuple[int, Request]]:
    """Gives requests that cover all rows in order, each with the row count up to its end.

    `blank` makes a request, and lists its empty columns in the order of `sources`. No rows still
    make one request, so that the server checks the names and options.
    """
    rows = row_count(sources)
    most_rows = max(min(MOST_ROWS, _MOST_VALUES // len(sources)), 1)
    start, count = 0, most_rows
    if rows > _MOST_ROWS_UNMEASURED:
        # That many wide rows could take gigabytes, only to be packed again.
        _, columns = blank()
        size = _pack(sources, 0, _SAMPLE_ROWS, columns, zoned)
        # Narrow rows are tried all at once, since a small call should stay one request.
        if (guess := _rows_that_fit(most_bytes, _SAMPLE_ROWS, size)) < _MOST_ROWS_UNMEASURED:
            count = guess
    while True:
        stop = min(start + count, start + most_rows, rows)
        request, columns = blank()
        size = _pack(sources, start, stop, columns, zoned)
        count = _rows_that_fit(most_bytes, stop - start, size)
        if size > most_bytes and stop - start > 1:
            # At least halved, or one huge row among small ones would take many tries.
            count = min(count, (stop - start) // 2)
            continue
        if size > _SERVER_LIMIT_BYTES:
            raise error_for("TOO_LARGE", f"the row holds {size} bytes, past 16 MiB", stop)
        yield stop, request
        if stop == rows:
            return
        start = stop


def _rows_that_fit(most_bytes: int, sample_rows: int, sample_bytes: int) -> int:
    """It aims a little low, since a request that comes out too large is packed again."""
    return max(sample_rows * most_bytes * 15 // (16 * max(sample_bytes, 1)), 1)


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
