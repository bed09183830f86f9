"""A table's definition, from the forms that `dimkey table create` takes."""

import re

from dimkey._fields import parse_field
from dimkey._options import Names, as_list
from dimkey.errors import InvalidError
from dimkey.v1 import table_pb2

_FAMILY = re.compile(r"([^:]+)(?::(\d{1,9}))?")
_CELL = re.compile(r"([^:]+):([^=]+)=(.+)")
_PACKING = re.compile(r"([^:]+)(?::(binary|json|delimited)(?:=(.))?)?")


def table_spec(
    name: str,
    family: Names,
    column: Names,
    row_key: Names,
    row_key_encoding: str,
    cell: Names,
    force_unique: bool,
) -> table_pb2.TableSpec:
    return table_pb2.TableSpec(
        name=name,
        families=map(_family, as_list(family)),
        columns=map(parse_field, as_list(column)),
        row_key=_packing(f"{','.join(as_list(row_key))}:{row_key_encoding}") if row_key else None,
        cells=map(_cell, as_list(cell)),
        force_unique=force_unique,
    )


def _match(pattern: re.Pattern[str], text: str, form: str) -> tuple[str, ...]:
    if not (match := pattern.fullmatch(text)):
        raise InvalidError(f"{text!r} is not {form}")
    return match.groups("")


def _family(text: str) -> table_pb2.Family:
    name, versions = _match(_FAMILY, text, "FAMILY[:VERSIONS]")
    return table_pb2.Family(name=name, versions=int(versions or 1))


def _cell(text: str) -> table_pb2.CellMapping:
    family, qualifier, packing = _match(_CELL, text, "FAMILY:QUALIFIER=COL[,COL...][:ENCODING]")
    return table_pb2.CellMapping(family=family, qualifier=qualifier, packing=_packing(packing))


def _packing(text: str) -> table_pb2.Packing:
    form = "COL[,COL...][:binary|json|delimited[=CHAR]]"
    columns, encoding, delimiter = _match(_PACKING, text, form)
    return table_pb2.Packing(
        columns=columns.split(","),
        encoding=f"ENCODING_{(encoding or 'binary').upper()}",
        delimiter=delimiter,
    )
