"""Python values to and from packed columns, with the standard library alone."""

import struct
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import accumulate, pairwise
from numbers import Integral
from types import NoneType
from typing import Any, NamedTuple

from dimkey._fields import VARIABLE_WIDTH
from dimkey.errors import InvalidError
from dimkey.v1 import types_pb2
from dimkey.v1.types_pb2 import (
    TYPE_BOOL,
    TYPE_BYTES,
    TYPE_DATE,
    TYPE_DECIMAL,
    TYPE_FLOAT64,
    TYPE_INT64,
    TYPE_TEXT,
    TYPE_TIMESTAMP,
)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EPOCH_DAY = _EPOCH.toordinal()
_MICROSECOND = timedelta(microseconds=1)

# In this order, because a bool is an int and a datetime is a date.
_WIRE_TYPES: list[tuple[Any, types_pb2.Type]] = [
    (str, TYPE_TEXT),
    (bool, TYPE_BOOL),
    (Integral, TYPE_INT64),
    ((bytes, bytearray), TYPE_BYTES),
    (datetime, TYPE_TIMESTAMP),
    (date, TYPE_DATE),
    (float, TYPE_FLOAT64),
    (Decimal, TYPE_DECIMAL),
]


def _microseconds(time: datetime) -> int:
    if getattr(time, "nanosecond", 0):
        raise ValueError("a time is exact only to the microsecond")
    return ((time if time.tzinfo else time.replace(tzinfo=UTC)) - _EPOCH) // _MICROSECOND


_ENCODERS: dict[int, Callable[[Any], Any]] = {
    TYPE_DATE: lambda day: day.toordinal() - _EPOCH_DAY,
    TYPE_TIMESTAMP: _microseconds,
    TYPE_DECIMAL: lambda number: format(number, "f"),
}
_DECODERS: dict[int, Callable[[Any], Any]] = {
    TYPE_TEXT: bytes.decode,
    TYPE_DATE: lambda days: date.fromordinal(days + _EPOCH_DAY),
    TYPE_TIMESTAMP: lambda microseconds: _EPOCH + microseconds * _MICROSECOND,
    TYPE_DECIMAL: lambda digits: Decimal(digits.decode()),
    TYPE_BOOL: bool,
}


class Packed(NamedTuple):
    """A packed column, apart from any message."""

    type: types_pb2.Type
    data: bytearray
    offsets: bytes
    present: bytes


class ListSource:
    """A sequence of values of one type, with None for NULL."""

    def __init__(self, values: Sequence[Any]) -> None:
        self._values = values

    def __len__(self) -> int:
        return len(self._values)

    def pack(self, start: int, stop: int, into: types_pb2.Column, zoned: bool) -> int:
        values = self._values[start:stop]
        try:
            return _pack_text(values, into)
        except TypeError, UnicodeError:
            return _pack_any(values, into, zoned)

    def field(self, name: str) -> types_pb2.Field:
        field = types_pb2.Field(name=name, type=_common_type(self._values))
        if field.type == TYPE_DECIMAL:
            exponents = (value.as_tuple().exponent for value in self._values if value is not None)
            field.precision = 38
            field.scale = max([0, *(-each for each in exponents if isinstance(each, int))])
        return field


def _wire_type(kind: type) -> types_pb2.Type | None:
    return next((wire for base, wire in _WIRE_TYPES if issubclass(kind, base)), None)


def _common_type(values: Sequence[Any]) -> types_pb2.Type:
    types = {kind: _wire_type(kind) for kind in set(map(type, values)) - {NoneType}}
    first = next((value for value in values if value is not None), "")
    common = _wire_type(type(first))
    if common is not None and set(types.values()) <= {common}:
        return common
    row, odd = next(
        (row, value)
        for row, value in enumerate(values, 1)
        if value is not None and (common is None or types[type(value)] != common)
    )
    among = "" if odd is first else f" among values of type {type(first).__name__}"
    raise InvalidError(f"cannot send the {type(odd).__name__} {odd!r:.60}{among}", row)


def _pack_any(values: Sequence[Any], into: types_pb2.Column, zoned: bool) -> int:
    wire_type = _common_type(values)
    encode = _ENCODERS.get(wire_type)
    if zoned and wire_type == TYPE_TIMESTAMP:
        wire_type, encode = TYPE_TEXT, lambda time: time.isoformat()
    try:
        return _pack_typed(values, wire_type, encode, into)
    except ValueError, struct.error:
        for row, value in enumerate(values, 1):
            try:
                _pack_typed([value], wire_type, encode, into)
            except (ValueError, struct.error) as cause:
                reason = "it does not fit 64 bits" if isinstance(cause, struct.error) else cause
                raise InvalidError(f"cannot send {value!r:.60}: {reason}", row) from None
        raise


def _pack_typed(
    values: Sequence[Any],
    wire_type: types_pb2.Type,
    encode: Callable[[Any], Any] | None,
    into: types_pb2.Column,
) -> int:
    into.type = wire_type
    if encode:
        values = [None if value is None else encode(value) for value in values]
    if None in values:
        bits = "".join(["0" if value is None else "1" for value in reversed(values)])
        into.present = int(bits, 2).to_bytes((len(values) + 7) // 8, "little")
        blank = b"" if wire_type == TYPE_BYTES else "" if wire_type in VARIABLE_WIDTH else 0
        values = [blank if value is None else value for value in values]
    if wire_type == TYPE_BYTES:
        return _pack_joined(b"".join(values), values, into)
    if wire_type in VARIABLE_WIDTH:
        return _pack_text(values, into)
    into.data = struct.pack(_fixed_format(wire_type, len(values)), *values)
    return 8 * len(values)


def _pack_text(values: Sequence[str], into: types_pb2.Column) -> int:
    text = "".join(values)
    if text.isascii():
        return _pack_joined(text.encode(), values, into)
    encoded = list(map(str.encode, values))
    return _pack_joined(b"".join(encoded), encoded, into)


def _pack_joined(data: bytes, values: Sequence[str | bytes], into: types_pb2.Column) -> int:
    into.data = data
    into.offsets = struct.pack(f"<{len(values) + 1}I", 0, *accumulate(map(len, values)))
    return len(data) + 4 * len(values)


def _fixed_format(wire_type: int, rows: int) -> str:
    return f"<{rows}{'d' if wire_type == TYPE_FLOAT64 else 'q'}"


def length(column: types_pb2.Column) -> int:
    if column.type in VARIABLE_WIDTH:
        return max(len(column.offsets) // 4 - 1, 0)
    return len(column.data) // 8


def unpack(column: types_pb2.Column | Packed) -> Sequence[Any]:
    data, wire_type = bytes(column.data), column.type
    values: Sequence[Any]
    if wire_type in VARIABLE_WIDTH:
        offsets = struct.unpack(f"<{len(column.offsets) // 4}I", column.offsets)
        values = [data[start:stop] for start, stop in pairwise(offsets)]
    else:
        values = struct.unpack(_fixed_format(wire_type, len(data) // 8), data)
    if present := column.present:
        bits = format(int.from_bytes(present, "little"), f"0{len(present) * 8}b")[::-1]
        values = [value if bit == "1" else None for value, bit in zip(values, bits, strict=False)]
    if decode := _DECODERS.get(wire_type):
        values = [None if value is None else decode(value) for value in values]
    return values
