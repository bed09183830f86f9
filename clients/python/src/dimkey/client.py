"""The client of one store."""

# So that inspect.signature needs no library that only the annotations name.
from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack, overload

from dimkey import _catalog, _transfer
from dimkey._connection import Connection, request_id
from dimkey._fields import parse_attribute, parse_field
from dimkey._grouping import runs
from dimkey._keying import Keying
from dimkey._keys import parse_keys
from dimkey._options import (
    AssignOptions,
    BatchOptions,
    ConnectOptions,
    ExportOptions,
    ImportOptions,
    Keys,
    LookupOptions,
    Names,
    as_list,
    check_names,
)
from dimkey._preview import check_max_new, preview
from dimkey._settings import Settings
from dimkey._table_spec import table_spec
from dimkey.dimension import Dimension
from dimkey.errors import InvalidError
from dimkey.results import Counter, ImportSummary, Preview, from_wire
from dimkey.table import Table, describe_table
from dimkey.v1 import admin_pb2, catalog_pb2, keys_pb2, table_pb2, types_pb2

if TYPE_CHECKING:
    import pyarrow as pa

_ROWS_IN_FRAME = 1024


def connect(server: str | Sequence[str] | None = None, **options: Unpack[ConnectOptions]) -> Client:
    """Connects to `HOST:PORT[,HOST:PORT...]`, by default $DIMKEY_SERVER, and pins its store."""
    connection = Connection(Settings.of(server, options))
    try:
        request = catalog_pb2.GetStoreRequest()
        connection.pin(connection.call("Catalog/GetStore", request, types_pb2.StoreIdentity).id)
    except BaseException:
        connection.close()
        raise
    return Client(connection)


class Client:
    """Thread-safe. A pickled copy connects again on first use, to the same store only."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def __repr__(self) -> str:
        return f"Client({','.join(self._connection.settings.addresses)!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    @property
    def store_id(self) -> str:
        return self._connection.settings.store_id or ""

    def dimension(
        self,
        name: str,
        *,
        create: bool = False,
        key: Names = (),
        start: int | None = None,
        max_id: int | None = None,
        unknown_id: int | None = None,
        null: Names = (),
        attr: Names = (),
    ) -> Dimension:
        """Opens a dimension, or with `create` makes it if it is missing.

        `key` is a list of `NAME[:TYPE]`, and `attr` of `NAME[:TYPE][:history]`. A dimension
        that differs from a given definition is refused.
        """
        spec = catalog_pb2.DimensionSpec(
            key=map(parse_field, as_list(key)),
            start=_catalog.optional_id(start),
            max_id=_catalog.optional_id(max_id),
            unknown_id=_catalog.optional_id(unknown_id),
            nulls=as_list(null),
            attributes=map(parse_attribute, as_list(attr)),
        )
        defined = bool(spec.ListFields())
        spec.name = name
        if create:
            wire = _catalog.create(self._connection, spec, if_missing=not defined)
        else:
            wire = _catalog.describe(self._connection, name)
            _catalog.check_definition(wire.spec, spec)
        return Dimension(self._connection, wire)

    def dimensions(self) -> list[Dimension]:
        request = catalog_pb2.ListRequest()
        reply = self._connection.call("Catalog/List", request, catalog_pb2.ListReply)
        return [Dimension(self._connection, wire) for wire in reply.dimensions]

    def counters(self, name: str = "") -> list[Counter]:
        """Of one dimension or sequence, or of all."""
        request = catalog_pb2.CountersRequest(name=name)
        reply = self._connection.call("Catalog/Counters", request, catalog_pb2.CountersReply)
        return [from_wire(Counter, wire) for wire in reply.counters]

    def alter(self, name: str, *, max_id: int | None = None, attr: Names = ()) -> Counter:
        """Changes the limit of a dimension or a sequence, or adds attributes."""
        request = catalog_pb2.AlterRequest(
            name=name,
            max_id=_catalog.optional_id(max_id),
            add_attributes=map(parse_attribute, as_list(attr)),
        )
        reply = self._connection.call("Catalog/Alter", request, catalog_pb2.Counter)
        return from_wire(Counter, reply)

    def freeze(self, name: str) -> int:
        """Stops a dimension or a sequence from issuing ids, and gives its last."""
        request = admin_pb2.FreezeRequest(name=name)
        return self._connection.call("Admin/Freeze", request, admin_pb2.FenceReply).last_id

    def thaw(self, name: str, *, after: int | None = None) -> int:
        """Ends a freeze. `after` is the last id that was issued elsewhere meanwhile."""
        request = admin_pb2.ThawRequest(name=name, after=_catalog.optional_id(after))
        return self._connection.call("Admin/Thaw", request, admin_pb2.FenceReply).last_id

    def drop(self, name: str, *, confirm: str) -> None:
        """Deletes a dimension, a sequence or a table for good. `confirm` is the name again."""
        request = admin_pb2.DropRequest(name=name, confirm=confirm, request_id=request_id())
        self._connection.call("Admin/Drop", request, admin_pb2.DropReply)

    def next(
        self,
        sequence: str,
        count: int = 1,
        *,
        create: bool = False,
        start: int | None = None,
        max_id: int | None = None,
    ) -> range:
        """Reserves `count` numbers. A retry gets the same range, so none is lost."""
        if count < 1:
            raise InvalidError(f"count must be at least 1, not {count}")
        request = keys_pb2.NextRequest(
            sequence=sequence,
            count=count,
            create=create,
            start=_catalog.optional_id(start),
            max_id=_catalog.optional_id(max_id),
            request_id=request_id(),
        )
        reply = self._connection.call("Keys/Next", request, keys_pb2.NextReply)
        return range(reply.first, reply.last + 1)

    @overload
    def assign(
        self, frame: Any, keys: Keys, *, dry_run: Literal[True], **options: Unpack[AssignOptions]
    ) -> dict[str, Preview]: ...
    @overload
    def assign[Frame](
        self,
        frame: Frame,
        keys: Keys,
        *,
        dry_run: Literal[False] = False,
        **options: Unpack[AssignOptions],
    ) -> Frame: ...
    def assign(
        self, frame: Any, keys: Keys, *, dry_run: bool = False, **options: Unpack[AssignOptions]
    ) -> Any:
        """The frame with an id column for each of `keys`, making ids on first sight."""
        check_names(options, AssignOptions)
        specs = _catalog.specs_to_create(frame, parse_keys(keys, options), options)
        keying = self._keying(keys, True, options, specs)
        job = keying.frame_job(frame)
        if dry_run:
            return preview(keying, job, specs, near_matches=True)
        check_max_new(keying, job, specs)
        _catalog.create_missing(self._connection, specs)
        return keying.keyed_frame(keying.run(job))

    def lookup[Frame](self, frame: Frame, keys: Keys, **options: Unpack[LookupOptions]) -> Frame:
        """As `assign`, but it never creates."""
        check_names(options, LookupOptions)
        keying = self._keying(keys, False, options)
        keyed: Frame = keying.keyed_frame(keying.run(keying.frame_job(frame)))
        return keyed

    def assign_batches[Frame](
        self, frames: Iterable[Frame], keys: Keys, **options: Unpack[BatchOptions]
    ) -> Iterator[Frame]:
        """`assign` for input that does not fit in memory: one stream, a few frames in flight."""
        check_names(options, BatchOptions)
        return self._keying(keys, True, options).frames(frames)

    def lookup_batches[Frame](
        self, frames: Iterable[Frame], keys: Keys, **options: Unpack[LookupOptions]
    ) -> Iterator[Frame]:
        check_names(options, LookupOptions)
        return self._keying(keys, False, options).frames(frames)

    def assign_rows(
        self, rows: Iterable[Mapping[str, Any]], keys: Keys, **options: Unpack[BatchOptions]
    ) -> Iterator[dict[str, Any]]:
        """`assign` for rows that come one at a time, at the speed of batches. It reads ahead."""
        return chain.from_iterable(self.assign_batches(_frames_of(rows), keys, **options))

    def lookup_rows(
        self, rows: Iterable[Mapping[str, Any]], keys: Keys, **options: Unpack[LookupOptions]
    ) -> Iterator[dict[str, Any]]:
        return chain.from_iterable(self.lookup_batches(_frames_of(rows), keys, **options))

    def import_(
        self, name: str, frame: Any, *, key: Names, id: str, **options: Unpack[ImportOptions]
    ) -> ImportSummary:
        """Takes a warehouse's pairs of key and id: all of them, or on a clash none."""
        check_names(options, ImportOptions)
        return _transfer.import_frame(self._connection, name, frame, key, {**options, "id": id})

    def export(self, name: str, **options: Unpack[ExportOptions]) -> pa.Table:
        """A consistent copy of a dimension, with the unknown member."""
        return _transfer.export_table(self._connection, name, options)

    def export_batches(self, name: str, **options: Unpack[ExportOptions]) -> pa.RecordBatchReader:
        """As `export`, but streamed. It fails if the server is lost half-way."""
        return _transfer.export_reader(self._connection, name, options)

    def create_table(
        self,
        name: str,
        *,
        family: Names = (),
        column: Names = (),
        row_key: Names = (),
        row_key_encoding: str = "binary",
        cell: Names = (),
        force_unique: bool = False,
    ) -> Table:
        """Makes a table of cells from `family` alone, or a mapped one. Safe to repeat."""
        spec = table_spec(name, family, column, row_key, row_key_encoding, cell, force_unique)
        wire = self._connection.call("Tables/CreateTable", spec, table_pb2.Table)
        return Table(self._connection, wire)

    def table(self, name: str) -> Table:
        """Opens a table, or a dimension for reading."""
        return Table(self._connection, describe_table(self._connection, name))

    def tables(self) -> list[Table]:
        request = table_pb2.ListTablesRequest()
        reply = self._connection.call("Tables/ListTables", request, table_pb2.ListTablesReply)
        return [Table(self._connection, wire) for wire in reply.tables]

    def _keying(
        self, keys: Keys, creates: bool, options: Mapping[str, Any], assumed: _catalog.Specs = ()
    ) -> Keying:
        bound = _catalog.bound(self._connection, parse_keys(keys, options), options, assumed)
        options = _catalog.with_one_now(self._connection, options)
        return Keying(self._connection, bound, creates, options)


def _frames_of(rows: Iterable[Mapping[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    """Of copies, since a source may fill the same dict again."""
    return runs(map(dict, rows), lambda row: 1 / _ROWS_IN_FRAME)
