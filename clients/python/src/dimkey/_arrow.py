"""Arrow arrays to and from packed columns. Importing this needs pyarrow."""

from collections.abc import Sequence
from functools import lru_cache

import pyarrow as pa

from dimkey import _lists
from dimkey._fields import VARIABLE_WIDTH, type_name, typed_field
from dimkey.errors import InvalidError
from dimkey.v1 import types_pb2
from dimkey.v1.types_pb2 import (
    TYPE_BOOL,
    TYPE_BYTES,
    TYPE_DATE,
    TYPE_DECIMAL,
    TYPE_FLOAT64,
    TYPE_INT32,
    TYPE_INT64,
    TYPE_NOCASE,
    TYPE_TEXT,
    TYPE_TIMESTAMP,
)

# Arrow has no type for `nocase`, so a field's own type travels in its metadata.
_TYPE_METADATA = b"dimkey.type"

_ARROW_TYPES = {
    TYPE_TEXT: pa.string(),
    TYPE_NOCASE: pa.string(),
    TYPE_BYTES: pa.binary(),
    TYPE_INT32: pa.int32(),
    TYPE_INT64: pa.int64(),
    TYPE_DATE: pa.date32(),
    TYPE_TIMESTAMP: pa.timestamp("us", "UTC"),
    TYPE_FLOAT64: pa.float64(),
    TYPE_BOOL: pa.bool_(),
}
_WIRE_TYPES = [
    (TYPE_TEXT, (pa.types.is_string, pa.types.is_large_string, pa.types.is_string_view)),
    (TYPE_INT64, (pa.types.is_integer,)),
    (TYPE_BYTES, (pa.types.is_binary, pa.types.is_large_binary, pa.types.is_binary_view)),
    (TYPE_BYTES, (pa.types.is_fixed_size_binary,)),
    (TYPE_DATE, (pa.types.is_date,)),
    (TYPE_TIMESTAMP, (pa.types.is_timestamp,)),
    (TYPE_FLOAT64, (pa.types.is_floating,)),
    (TYPE_DECIMAL, (pa.types.is_decimal,)),
    (TYPE_BOOL, (pa.types.is_boolean,)),
    (TYPE_TEXT, (pa.types.is_null,)),
]
# The casts that bring values to the wire's layout. Each refuses to lose anything.
_CASTS = {
    TYPE_TEXT: [pa.string()],
    TYPE_BYTES: [pa.binary()],
    TYPE_INT64: [pa.int64()],
    TYPE_DATE: [pa.date32(), pa.int32(), pa.int64()],
    TYPE_TIMESTAMP: [pa.timestamp("us", "UTC")],
    TYPE_FLOAT64: [pa.float64()],
    TYPE_DECIMAL: [pa.string()],
    TYPE_BOOL: [pa.int64()],
}


class ArrowSource:
    """An array that may be sliced, chunked or dictionary-encoded."""

    def __init__(self, values: pa.Array | pa.ChunkedArray, field: pa.Field | None = None) -> None:
        self._values = values
        self._field = field
        self._type, self._wire_type = _types_of(values.type)

    def __len__(self) -> int:
        return len(self._values)

    def pack(self, start: int, stop: int, into: types_pb2.Column, zoned: bool) -> int:
        window = self._values
        if stop - start < len(window):
            window = window.slice(start, stop - start)
        if window.null_count == len(window):
            # A column of nothing has whatever type its reader guessed, often float.
            return _lists.ListSource([None] * len(window)).pack(0, len(window), into, zoned)
        as_text = zoned and self._wire_type == TYPE_TIMESTAMP and not self._type.tz
        into.type = TYPE_TEXT if as_text else self._wire_type
        try:
            values = _compact(window)
            for step in _CASTS[into.type]:
                values = values if values.type == step else values.cast(step)
        except pa.ArrowInvalid as cause:
            raise InvalidError(f"cannot send a column of {self._type}: {cause}") from None
        return _pack_buffers(values, into)

    def field(self, name: str) -> types_pb2.Field:
        if self._field and (declared := (self._field.metadata or {}).get(_TYPE_METADATA)):
            return typed_field(name, declared.decode())
        if self._wire_type == TYPE_DECIMAL:
            return typed_field(name, f"decimal({self._type.precision},{self._type.scale})")
        empty_float = self._wire_type == TYPE_FLOAT64 and self._values.null_count == len(self)
        return types_pb2.Field(name=name, type=TYPE_TEXT if empty_float else self._wire_type)


@lru_cache
def _types_of(arrow_type: pa.DataType) -> tuple[pa.DataType, types_pb2.Type]:
    """The type of a column's values, and the one that they are sent as."""
    if pa.types.is_dictionary(arrow_type):
        arrow_type = arrow_type.value_type
    for wire_type, tests in _WIRE_TYPES:
        if any(test(arrow_type) for test in tests):
            return arrow_type, wire_type
    raise InvalidError(f"cannot send a column of {arrow_type}")


def _compact(window: pa.Array | pa.ChunkedArray) -> pa.Array:
    """A copy in one piece, whose buffers start at its first row."""
    chunks = window.chunks if isinstance(window, pa.ChunkedArray) else [window]
    if pa.types.is_dictionary(window.type):
        chunks = [chunk.dictionary_decode() for chunk in chunks]
    return pa.concat_arrays(chunks)


def _pack_buffers(values: pa.Array, into: types_pb2.Column) -> int:
    rows, buffers = len(values), values.buffers()
    if values.null_count:
        into.present = buffers[0].slice(0, (rows + 7) // 8).to_pybytes()
    size = 8 * rows
    if into.type in VARIABLE_WIDTH:
        into.offsets = offsets = buffers[1].slice(0, 4 * (rows + 1)).to_pybytes()
        size = int.from_bytes(offsets[-4:], "little")
    into.data = buffers[-1].slice(0, size).to_pybytes() if size else b""
    return size + 4 * rows


def arrow_field(field: types_pb2.Field) -> pa.Field:
    return pa.field(field.name, _arrow_type(field), metadata={_TYPE_METADATA: type_name(field)})


def _arrow_type(field: types_pb2.Field) -> pa.DataType:
    if field.type == TYPE_DECIMAL:
        return pa.decimal128(field.precision, field.scale)
    return _ARROW_TYPES[field.type]


def unpack(column: types_pb2.Column | _lists.Packed, field: types_pb2.Field) -> pa.Array:
    present = pa.py_buffer(column.present) if column.present else None
    data = pa.py_buffer(column.data)
    if column.type in VARIABLE_WIDTH:
        layout = pa.binary() if column.type == TYPE_BYTES else pa.string()
        offsets = pa.py_buffer(column.offsets or bytes(4))
        values = pa.Array.from_buffers(layout, offsets.size // 4 - 1, [present, offsets, data])
    else:
        layout = pa.float64() if column.type == TYPE_FLOAT64 else pa.int64()
        values = pa.Array.from_buffers(layout, data.size // 8, [present, data])
    if field.type == TYPE_DATE:
        values = values.cast(pa.int32())
    wanted = _arrow_type(field)
    return values if values.type == wanted else values.cast(wanted)


def unpack_all(columns: Sequence[_lists.Packed], field: types_pb2.Field) -> pa.ChunkedArray:
    return pa.chunked_array([unpack(column, field) for column in columns], _arrow_type(field))


def unpack_joined(columns: Sequence[_lists.Packed], field: types_pb2.Field) -> pa.Array:
    arrays = [unpack(column, field) for column in columns]
    return arrays[0] if len(arrays) == 1 else pa.concat_arrays(arrays)


def schema(fields: Sequence[types_pb2.Field]) -> pa.Schema:
    return pa.schema(map(arrow_field, fields))


def batch(rows: types_pb2.Rows, fields: Sequence[types_pb2.Field]) -> pa.RecordBatch:
    if not rows.columns:
        return pa.RecordBatch.from_pylist([], schema(fields))
    arrays = [unpack(column, field) for column, field in zip(rows.columns, fields, strict=True)]
    return pa.RecordBatch.from_arrays(arrays, schema=schema(fields))
