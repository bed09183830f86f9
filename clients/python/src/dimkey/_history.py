"""Loads and deletes of members."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from dimkey import _catalog
from dimkey._connection import Connection, request_id
from dimkey._observations import Layout
from dimkey._options import as_list, text_options, time_text
from dimkey._streams import upload
from dimkey.results import LoadSummary, Reject, from_wire
from dimkey.v1 import catalog_pb2, history_pb2

_FLAGS = ("full", "allow_shrink", "correct", "dry_run", "rejects", "delete_all")


def layout_of(
    connection: Connection,
    dimension: catalog_pb2.Dimension,
    names: Sequence[Any],
    options: Mapping[str, Any],
) -> Layout:
    """How a frame with columns of these names is loaded."""
    parts = [part.name for part in dimension.spec.key]
    layout = Layout(as_list(options.get("key", parts)), options)
    if names and not options.get("delete_all"):
        # Attributes may have been added since the caller opened the dimension.
        spec = _catalog.describe(connection, dimension.spec.name).spec
        attributes = [each.field.name for each in spec.attributes]
        layout.match_by_name(names, attributes)
    return layout


def load(
    connection: Connection,
    dimension: catalog_pb2.Dimension,
    layout: Layout,
    frames: Callable[[], Iterable[Any]],
    options: Mapping[str, Any],
) -> LoadSummary:
    """One load of all of `frames()`, which a retry calls again.

    A `dimension` without an id is made by the load.
    """
    first = history_pb2.LoadRequest(
        options=history_pb2.LoadOptions(
            dimension=dimension.spec.name,
            dimension_id=dimension.id,
            create=None if dimension.id else dimension.spec,
            attributes=list(layout.attributes),
            at=time_text(options.get("at", "")),
            ends_are_last_days="through_column" in options,
            text_options=text_options(options),
            request_id=request_id(),
            **{flag: options.get(flag, False) for flag in _FLAGS},
        )
    )
    reply = upload(
        connection, "History/Load", lambda: layout.requests(first, frames()), history_pb2.LoadReply
    )
    return from_wire(LoadSummary, reply, rejects=[from_wire(Reject, r) for r in reply.rejects])
