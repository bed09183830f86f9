"""Whole dimensions in and out."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

from dimkey import _catalog
from dimkey._connection import Connection
from dimkey._observations import Layout
from dimkey._options import ExportOptions, Names, as_list, check_names, text_options
from dimkey._streams import download, download_whole, upload
from dimkey.errors import InvalidError
from dimkey.results import ImportSummary, Reject, from_wire
from dimkey.v1 import transfer_pb2

_CURSOR = b"dimkey.cursor"


def import_frame(
    connection: Connection, name: str, frame: Any, key: Names, options: Mapping[str, Any]
) -> ImportSummary:
    layout = Layout(as_list(key), options)
    first = transfer_pb2.ImportRequest(
        options=transfer_pb2.ImportOptions(
            dimension=name,
            dry_run=options.get("dry_run", False),
            text_options=text_options(options),
            special_ids=options.get("special"),
            rejects=options.get("rejects", False),
            attributes=list(layout.attributes),
            ends_are_last_days="through_column" in options,
        )
    )
    if options.get("create"):
        spec = _catalog.spec_after(name, frame, layout.key, layout.attributes, options)
        for attribute in spec.attributes:
            attribute.history = "at_column" in options
        first.options.create.CopyFrom(spec)
    reply = upload(
        connection,
        "Transfer/Import",
        lambda: layout.requests(first, [frame]),
        transfer_pb2.ImportReply,
    )
    return from_wire(ImportSummary, reply, rejects=[from_wire(Reject, r) for r in reply.rejects])


def export_table(connection: Connection, name: str, options: Mapping[str, Any]) -> Any:
    request = _export_request(name, options)
    replies = download_whole(connection, "Transfer/Export", request, transfer_pb2.ExportReply)
    return arrow_reader(replies).read_all().replace_schema_metadata({_CURSOR: replies[-1].cursor})


def export_reader(connection: Connection, name: str, options: Mapping[str, Any]) -> Any:
    request = _export_request(name, options)
    return arrow_reader(download(connection, "Transfer/Export", request, transfer_pb2.ExportReply))


def cursor(exported: Any) -> str:
    """What to pass as `since=` to export only the changes after this result of `Client.export`."""
    text: str = exported.schema.metadata[_CURSOR].decode()
    return text


def _export_request(name: str, options: Mapping[str, Any]) -> transfer_pb2.ExportRequest:
    check_names(options, ExportOptions)
    forms = [form for form in ("history", "moved") if options.get(form)] or ["members"]
    if len(forms) > 1:
        raise InvalidError("history and moved exclude each other")
    form = f"EXPORT_FORM_{forms[0].upper()}"
    return transfer_pb2.ExportRequest(dimension=name, form=form, since=options.get("since"))


def arrow_reader(replies: Iterable[Any]) -> Any:
    """Reads replies that each have `rows`, and of which the first has `fields`."""
    import pyarrow as pa

    from dimkey import _arrow

    replies = iter(replies)
    first = next(replies)
    batches = (_arrow.batch(reply.rows, first.fields) for reply in chain([first], replies))
    return pa.RecordBatchReader.from_batches(_arrow.schema(first.fields), filter(len, batches))
