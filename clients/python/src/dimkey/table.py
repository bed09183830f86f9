"""One table of the multi-map, or a dimension read as a table."""

# So that inspect.signature needs no library that only the annotations name.
from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack

from google.protobuf.message import Message

from dimkey._batching import MOST_UPLOAD_BYTES, Source
from dimkey._connection import Connection, request_id
from dimkey._fields import format_field
from dimkey._kinds import kind_of
from dimkey._kinds.base import fold
from dimkey._kinds.plain import Plain, as_sequence, transpose
from dimkey._options import ReadOptions, ScanOptions, TextOptions, check_names, text_options
from dimkey._scans import read_options, scan_request
from dimkey._streams import download, download_whole, upload
from dimkey._transfer import arrow_reader
from dimkey._unary import Requests, filled, in_turn, write
from dimkey.errors import InvalidError
from dimkey.results import Explanation, PutSummary, from_wire
from dimkey.v1 import table_pb2

if TYPE_CHECKING:
    import pyarrow as pa


_CELL = ["row", "family", "column"]


class Table:
    """A handle from `Client.table`. Rows go in as any frame, and come out as Arrow.

    Keys are a column, a list of tuples, or a frame with a column named after each part. A large
    write is cut into requests that are applied in order, each once and all or nothing.
    """

    def __init__(self, connection: Connection, wire: table_pb2.Table) -> None:
        self._connection = connection
        self._wire = wire
        self.name = wire.spec.name
        self.kind = table_pb2.TableKind.Name(wire.kind).removeprefix("TABLE_KIND_").lower()
        self.columns = [format_field(field) for field in wire.fields]
        self.key = list(wire.key)
        self.indexes = list(wire.indexes)

    def __repr__(self) -> str:
        return f"Table({self.name!r}, columns={self.columns})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Table, (self._connection, self._wire)

    def put(self, frame: Any, **options: Unpack[TextOptions]) -> int:
        """Writes the rows, and says how many. A row replaces the row of its key whole."""
        check_names(options, TextOptions)
        names, sources = self._named_columns(frame)
        blank = table_pb2.PutRequest(
            table=self.name, names=names, text_options=text_options(options)
        )
        requests = filled(blank, "columns", sources, options)
        return sum(reply.rows for reply in self._write("Put", requests, table_pb2.PutReply))

    def load(self, frame: Any, **options: Unpack[TextOptions]) -> PutSummary:
        """As `put`, but first refuses a bad value or a key that comes again with other values.

        It is also faster for many rows.
        """
        check_names(options, TextOptions)
        names, sources = self._named_columns(frame)
        terms = table_pb2.LoadTableOptions(
            table=self.name,
            names=names,
            text_options=text_options(options),
            request_id=request_id(),
        )

        def requests() -> Iterator[table_pb2.LoadTableRequest]:
            yield table_pb2.LoadTableRequest(options=terms)
            blank = table_pb2.LoadTableRequest()
            for _, request in filled(blank, "columns", sources, options, MOST_UPLOAD_BYTES):
                yield request
            yield table_pb2.LoadTableRequest(last=True)

        reply = upload(self._connection, "Tables/LoadTable", requests, table_pb2.LoadTableReply)
        return from_wire(PutSummary, reply)

    def delete(self, keys: Any, **options: Unpack[TextOptions]) -> int:
        """Says how many rows went. For cells, a key is a row, a family, a column or a version."""
        check_names(options, TextOptions)
        blank = table_pb2.DeleteRequest(table=self.name, text_options=text_options(options))
        requests = filled(blank, "keys", self._keys(keys, [*_CELL, "timestamp"]), options)
        return sum(each.deleted for each in self._write("Delete", requests, table_pb2.DeleteReply))

    def increment(self, rows: Any) -> list[int]:
        """Adds to counters, each given as (row, family, column, amount), and gives their values."""
        blank = table_pb2.IncrementRequest(table=self.name)
        requests = filled(blank, "columns", _leading(rows, [*_CELL, "amount"], 4), {})
        replies = self._write("Increment", requests, table_pb2.IncrementReply)
        return [value for reply in replies for value in reply.values]

    def check_and_put(self, rows: Any) -> list[bool]:
        """For each (row, family, column, expected, value), whether the cell held `expected`.

        If so, `value` is put there, or in a further (put_family, put_column) of the same row.
        """
        names = [*_CELL, "expected", "value", "put_family", "put_column"]
        blank = table_pb2.CheckAndPutRequest(table=self.name)
        requests = filled(blank, "columns", _leading(rows, names, 5), {})
        replies = self._write("CheckAndPut", requests, table_pb2.CheckAndPutReply)
        return [applied for reply in replies for applied in reply.applied]

    def get(self, keys: Any, **options: Unpack[ReadOptions]) -> pa.Table:
        """The rows that exist, in the order of their keys."""
        check_names(options, ReadOptions)
        blank = table_pb2.GetRequest(table=self.name, options=read_options(options))
        requests = filled(blank, "keys", self._keys(keys, _CELL), options)
        parts = in_turn(requests, lambda request: self._read("Get", request), commits=False)
        return arrow_reader(reply for replies in parts for reply in replies).read_all()

    def scan(self, **options: Unpack[ScanOptions]) -> pa.Table:
        """The rows that meet every condition of `where`, from one consistent view."""
        return arrow_reader(self._read("Scan", self._scan(options))).read_all()

    def scan_batches(self, **options: Unpack[ScanOptions]) -> pa.RecordBatchReader:
        """As `scan`, but streamed. It fails if the server is lost half-way."""
        request = self._scan(options)
        return arrow_reader(download(self._connection, "Tables/Scan", request, table_pb2.ScanReply))

    def count(self, **options: Unpack[ScanOptions]) -> int:
        request = self._scan(options)
        request.options.count_only = True
        return sum(reply.row_count for reply in self._read("Scan", request))

    def explain(self, **options: Unpack[ScanOptions]) -> Explanation:
        """Runs the scan, and says how it went instead of returning rows."""
        request = self._scan(options)
        request.explain = True
        wire = self._read("Scan", request)[-1].explanation
        return from_wire(Explanation, wire, ranges=list(wire.ranges))

    def splits(self, count: int = 0, **options: Unpack[ScanOptions]) -> list[bytes]:
        """At most `count` parts of a scan for parallel readers, each to be passed as `split=`."""
        request = table_pb2.SplitRequest(scan=self._scan(options), count=count)
        reply = self._connection.call("Tables/Split", request, table_pb2.SplitReply)
        return [each.SerializeToString() for each in reply.splits]

    def index(self, column: str) -> None:
        """Builds an index while writes go on, and returns once scans use it."""
        request = table_pb2.CreateIndexRequest(table=self.name, column=column)
        download_whole(self._connection, "Tables/CreateIndex", request, table_pb2.IndexProgress)
        self.indexes = list(describe_table(self._connection, self.name).indexes)

    def _scan(self, options: Mapping[str, Any]) -> table_pb2.ScanRequest:
        check_names(options, ScanOptions)
        return scan_request(self.name, options)

    def _read(self, method: str, request: Any) -> list[table_pb2.ScanReply]:
        return download_whole(self._connection, f"Tables/{method}", request, table_pb2.ScanReply)

    def _write[Reply: Message](
        self, method: str, requests: Requests, reply: type[Reply]
    ) -> list[Reply]:
        return write(self._connection, f"Tables/{method}", requests, reply)

    def _named_columns(self, frame: Any) -> tuple[list[str], Sequence[Source]]:
        kind = kind_of(frame)
        names = kind.frame_names(frame) or [field.name for field in self._wire.fields]
        return [str(name) for name in names], kind.sources(frame, names)

    def _keys(self, keys: Any, cell_parts: Sequence[str]) -> list[Source]:
        if self.kind != "cells":
            return _leading(keys, self.key, len(self.key))
        kind = kind_of(keys)
        # A mistyped name would widen a key, and so a delete, to a whole family or row.
        for name in kind.names(keys) if kind.is_frame(keys) else ():
            if fold(name) not in (field.name for field in self._wire.fields):
                raise InvalidError(f"{name!r} is none of {self.name}'s columns {self.columns}")
        return _leading(keys, cell_parts, 1)


def describe_table(connection: Connection, name: str) -> table_pb2.Table:
    return connection.call("Tables/DescribeTable", table_pb2.TableName(name=name), table_pb2.Table)


def _leading(rows: Any, names: Sequence[str], fewest: int) -> list[Source]:
    """The columns of rows that hold at least the first `fewest` of `names`, with no gap."""
    kind = kind_of(rows)
    if kind.is_frame(rows):
        held = set(map(fold, kind.names(rows)))
        last = max((count for count, name in enumerate(names, 1) if fold(name) in held), default=0)
        return kind.sources(rows, names[: max(last, fewest)])
    if isinstance(kind, Plain):
        rows = as_sequence(rows)
        given = len(rows[0]) if rows and isinstance(rows[0], tuple | list) else 0
        if given or fewest > 1:
            return transpose(rows, min(max(given, fewest), len(names)))
    return [kind.source(rows)]
