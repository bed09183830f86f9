"""Making and describing dimensions."""

from __future__ import annotations

from collections.abc import Sequence

from dimkey._batching import Source
from dimkey._connection import Connection
from dimkey._fields import field_name
from dimkey._keying import Job, Keying
from dimkey._options import as_list
from dimkey.errors import error_for
from dimkey.v1 import catalog_pb2, types_pb2


def optional_id(value: int | None) -> catalog_pb2.OptionalId | None:
    return None if value is None else catalog_pb2.OptionalId(value=value)


def describe(connection: Connection, name: str) -> catalog_pb2.Dimension:
    request = catalog_pb2.DescribeRequest(name=name)
    return connection.call("Catalog/Describe", request, catalog_pb2.Dimension)


def create(
    connection: Connection, spec: catalog_pb2.DimensionSpec, if_missing: bool
) -> catalog_pb2.Dimension:
    request = catalog_pb2.CreateRequest(spec=spec, if_missing=if_missing)
    return connection.call("Catalog/Create", request, catalog_pb2.Dimension)


def check_definition(stored: catalog_pb2.DimensionSpec, given: catalog_pb2.DimensionSpec) -> None:
    """Refuses a dimension that differs in any setting that the caller gave."""
    for setting, value in given.ListFields():
        if setting.name != "name" and getattr(stored, setting.name) != value:
            raise error_for("EXISTS", f"{stored.name} has another {setting.name} than was given")


def fields_after(columns: Sequence[object], sources: Sequence[Source]) -> list[types_pb2.Field]:
    """Fields with the names and the types of a frame's columns."""
    return [each.field(field_name(name)) for name, each in zip(columns, sources, strict=True)]


def specs_to_create(keying: Keying, job: Job) -> list[catalog_pb2.DimensionSpec]:
    """The dimensions that `create=True` makes if they are missing, each after its first key."""
    if not keying.options.get("create"):
        return []
    specs: dict[str, catalog_pb2.DimensionSpec] = {}
    start = 0
    for key in keying.keys:
        stop = start + len(key.columns)
        spec = catalog_pb2.DimensionSpec(
            name=key.dimension,
            key=fields_after(key.columns, job.sources[start:stop]),
            nulls=as_list(keying.options.get("null", ())),
        )
        specs.setdefault(key.dimension.lower(), spec)
        start = stop
    return list(specs.values())


def create_missing(connection: Connection, specs: Sequence[catalog_pb2.DimensionSpec]) -> None:
    for spec in specs:
        create(connection, spec, if_missing=True)
