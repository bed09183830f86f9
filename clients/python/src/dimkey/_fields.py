"""Typed fields, as users write them: `size:int32`, `price:decimal(9,2)`."""

import re

from dimkey.errors import InvalidError
from dimkey.v1 import catalog_pb2, types_pb2

VARIABLE_WIDTH = (types_pb2.TYPE_TEXT, types_pb2.TYPE_BYTES, types_pb2.TYPE_DECIMAL)

_TYPES = {name.removeprefix("TYPE_").lower(): value for name, value in types_pb2.Type.items()}
_NAMES = {value: name for name, value in _TYPES.items()}


def parse_field(text: str) -> types_pb2.Field:
    name, _, type_name = text.partition(":")
    return typed_field(name, type_name or "text")


def typed_field(name: str, type_name: str) -> types_pb2.Field:
    type_name = type_name.lower().replace(" ", "")
    if digits := re.fullmatch(r"decimal\((\d{1,2}),(\d{1,2})\)", type_name):
        precision, scale = map(int, digits.groups())
        return types_pb2.Field(name=name, type="TYPE_DECIMAL", precision=precision, scale=scale)
    if type_name not in _TYPES:
        types = ", ".join(_TYPES).replace("decimal", "decimal(P,S)")
        raise InvalidError(f"{name}: there is no type {type_name!r}; the types are {types}")
    return types_pb2.Field(name=name, type=f"TYPE_{type_name.upper()}")


def type_name(field: types_pb2.Field) -> str:
    if field.type == types_pb2.TYPE_DECIMAL:
        return f"decimal({field.precision},{field.scale})"
    return _NAMES[field.type]


def format_field(field: types_pb2.Field) -> str:
    return f"{field.name}:{type_name(field)}"


def parse_attribute(text: str) -> catalog_pb2.Attribute:
    field = text.removesuffix(":history")
    return catalog_pb2.Attribute(field=parse_field(field), history=field != text)


def format_attribute(attribute: catalog_pb2.Attribute) -> str:
    return format_field(attribute.field) + (":history" if attribute.history else "")


def field_name(column: object) -> str:
    """The name of a field that is made after a column, such as `Order_No` for `Order No`."""
    return re.sub(r"[^A-Za-z0-9_]", "_", str(column))
