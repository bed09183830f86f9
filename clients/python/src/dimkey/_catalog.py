"""Making and describing dimensions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from dimkey._connection import Connection
from dimkey._fields import field_name
from dimkey._keys import Key
from dimkey._kinds import kind_of
from dimkey._options import as_list
from dimkey.errors import NotFoundError, error_for
from dimkey.v1 import catalog_pb2

type Specs = Sequence[catalog_pb2.DimensionSpec]


def optional_id(value: int | None) -> catalog_pb2.OptionalId | None:
    return None if value is None else catalog_pb2.OptionalId(value=value)


def with_one_now(connection: Connection, options: Mapping[str, Any]) -> Mapping[str, Any]:
    """Reads the store's clock for `at="now"`, so that all requests and retries mean one time."""
    if str(options.get("at")).lower() != "now":
        return options
    now = connection.call("Catalog/Now", catalog_pb2.NowRequest(), catalog_pb2.NowReply)
    return {**options, "at": now.text}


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
            raise error_for(
                "EXISTS", f"{stored.name} differs from what was given in {setting.name}"
            )


def spec_after(
    name: str,
    frame: Any,
    key: Sequence[Any],
    attributes: Mapping[str, Any],
    options: Mapping[str, Any],
) -> catalog_pb2.DimensionSpec:
    """A dimension whose parts and attributes have the types of a frame's columns."""
    names = [*map(field_name, key), *attributes]
    sources = kind_of(frame).sources(frame, [*key, *attributes.values()])
    fields = [source.field(name) for name, source in zip(names, sources, strict=True)]
    return catalog_pb2.DimensionSpec(
        name=name,
        key=fields[: len(key)],
        attributes=[catalog_pb2.Attribute(field=field) for field in fields[len(key) :]],
        nulls=as_list(options.get("null", ())),
        start=optional_id(options.get("start")),
        max_id=optional_id(options.get("max_id")),
        unknown_id=optional_id(options.get("unknown_id")),
    )


def keeping_history_if_timed(
    spec: catalog_pb2.DimensionSpec, options: Mapping[str, Any]
) -> catalog_pb2.DimensionSpec:
    for attribute in spec.attributes:
        attribute.history = "at" in options or "at_column" in options
    return spec


def specs_to_create(frame: Any, keys: Sequence[Key], options: Mapping[str, Any]) -> Specs:
    """The dimensions that `create=True` makes if they are missing, each after its first key."""
    firsts: dict[str, Key] = {}
    for key in keys if options.get("create") else ():
        firsts.setdefault(key.dimension.lower(), key)
    return [
        spec_after(key.dimension, frame, key.columns, key.new_attributes, options)
        for key in firsts.values()
    ]


def create_missing(connection: Connection, specs: Specs) -> None:
    for spec in specs:
        create(connection, spec, if_missing=True)


def pinned(connection: Connection, key: Key, member: bool, assumed: Specs = ()) -> Key:
    """The key, bound to its dimension. One that is only `assumed` has no `dimension_id`."""
    try:
        found = describe(connection, key.dimension)
    except NotFoundError:
        if not assumed:
            raise
        return key.bound(
            next(s for s in assumed if s.name.lower() == key.dimension.lower()), member
        )
    return replace(key.bound(found.spec, member), dimension_id=found.id)


def bound(
    connection: Connection, keys: Sequence[Key], options: Mapping[str, Any], assumed: Specs = ()
) -> list[Key]:
    """Asks only for the definitions that the new columns depend on."""
    member = options.get("member", False)
    return [
        pinned(connection, key, member, assumed) if member or key.attributes else key
        for key in keys
    ]
