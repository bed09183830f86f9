"""Whole dimensions in and out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

from dimkey import _catalog
from dimkey._batching import split
from dimkey._connection import Connection
from dimkey._kinds import kind_of
from dimkey._options import Names, as_list, text_options
from dimkey._streams import upload
from dimkey.results import ImportSummary, Reject, from_wire
from dimkey.v1 import catalog_pb2, transfer_pb2, types_pb2


def import_frame(
    connection: Connection, name: str, frame: Any, key: Names, id: str, options: Mapping[str, Any]
) -> ImportSummary:
    columns = as_list(key)
    sources = kind_of(frame).sources(frame, [*columns, id])
    first = transfer_pb2.ImportOptions(
        dimension=name,
        dry_run=options.get("dry_run", False),
        text_options=text_options(options),
        special_ids=options.get("special_ids"),
        rejects=options.get("rejects", False),
    )
    if options.get("create"):
        parts = _catalog.fields_after(columns, sources[:-1])
        spec = catalog_pb2.DimensionSpec(name=name, key=parts, nulls=first.text_options.nulls)
        first.create.CopyFrom(spec)

    def blank() -> tuple[transfer_pb2.ImportRequest, list[types_pb2.Column]]:
        request = transfer_pb2.ImportRequest()
        return request, [*(request.parts.add() for _ in columns), request.ids]

    def requests() -> Iterator[transfer_pb2.ImportRequest]:
        for number, (stop, request) in enumerate(split(sources, "timezone" in options, blank)):
            if number == 0:
                request.options.CopyFrom(first)
            request.last = stop == len(sources[0])
            yield request

    reply = upload(connection, "Transfer/Import", requests, transfer_pb2.ImportReply)
    return from_wire(ImportSummary, reply, rejects=[from_wire(Reject, r) for r in reply.rejects])


def arrow_reader(replies: Iterable[Any]) -> Any:
    """Reads replies that each have `rows`, and of which the first has `fields`."""
    import pyarrow as pa

    from dimkey import _arrow

    replies = iter(replies)
    first = next(replies)
    batches = (_arrow.batch(reply.rows, first.fields) for reply in chain([first], replies))
    return pa.RecordBatchReader.from_batches(_arrow.schema(first.fields), filter(len, batches))
