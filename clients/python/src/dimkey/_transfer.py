"""Whole dimensions in and out."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

from dimkey import _catalog
from dimkey._connection import Connection
from dimkey._kinds import kind_of
from dimkey._kinds.base import fold
from dimkey._observations import Layout
from dimkey._options import ExportOptions, Names, as_list, check_names, text_options
from dimkey._streams import download, download_whole, upload
from dimkey.errors import InvalidError, NotFoundError
from dimkey.results import ImportSummary, Reject, from_wire
from dimkey.v1 import transfer_pb2

_CURSOR = b"dimkey.cursor"
# The columns that an export adds, each with the option that would name it.
_EXPORTED = {
    "valid_from": "at_column",
    "valid_to": "to_column",
    "is_inferred": "inferred_column",
    "is_deleted": "deleted_column",
    "is_current": "ignore",
}


class Input(NamedTuple):
    """The names of its columns, and for those in use a frame of their types, and their rows."""

    names: Sequence[Any]
    shape: Callable[[Sequence[Any]], Any]
    pieces: Callable[[Sequence[Any]], Iterable[Any]]


def import_frame(
    connection: Connection, name: str, frame: Any, key: Names, options: Mapping[str, Any]
) -> ImportSummary:
    whole = Input(kind_of(frame).frame_names(frame), lambda _: frame, lambda _: [frame])
    return import_input(connection, name, whole, key, options)


def import_input(
    connection: Connection, name: str, source: Input, key: Names, options: Mapping[str, Any]
) -> ImportSummary:
    names = source.names
    attributes = _attribute_names(connection, name, options)
    layout = Layout(as_list(key), options)
    if names and (attributes or (attributes is None and _holds_attributes(names, options))):
        options = _with_exported_columns(name, layout.left_over(names), options)
        layout = Layout(as_list(key), options)
        layout.match_by_name(
            names, layout.new_attributes(names) if attributes is None else attributes
        )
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
        shape = source.shape(layout.columns)
        spec = _catalog.spec_after(name, shape, layout.key, layout.attributes, options)
        first.options.create.CopyFrom(_catalog.keeping_history_if_timed(spec, options))
    reply = upload(
        connection,
        "Transfer/Import",
        lambda: layout.requests(first, source.pieces(layout.columns)),
        transfer_pb2.ImportReply,
    )
    return from_wire(ImportSummary, reply, rejects=[from_wire(Reject, r) for r in reply.rejects])


def _attribute_names(
    connection: Connection, name: str, options: Mapping[str, Any]
) -> list[str] | None:
    """None for a dimension that the import is to make."""
    try:
        return [each.field.name for each in _catalog.describe(connection, name).spec.attributes]
    except NotFoundError:
        if options.get("create"):
            return None
        raise


def _holds_attributes(names: Sequence[Any], options: Mapping[str, Any]) -> bool:
    is_export = {"is_inferred", "is_deleted"} <= set(map(fold, names))
    return is_export or "attr" in options or "at_column" in options


def _with_exported_columns(
    name: str, unused: Sequence[Any], options: Mapping[str, Any]
) -> dict[str, Any]:
    """Gives the columns that an export adds their use, unless the options name others for it."""
    # The export may be that of a dimension with another name, which its ids' column shows.
    stems = (name, str(options["id"]).removesuffix("_sk"))
    uses = _EXPORTED | {fold(f"{stem}_member_sk"): "member_column" for stem in stems}
    found = [column for column in unused if fold(column) in uses]
    roles = {uses[fold(column)]: column for column in found}
    if "through_column" in options:
        roles.pop("to_column", None)
    return {**roles, **options, "ignore": [*as_list(options.get("ignore", ())), *found]}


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
