"""One dimension, a column of keys at a time."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, overload

from dimkey._batching import Source
from dimkey._connection import Connection
from dimkey._fields import format_field
from dimkey._keying import Job, Keying
from dimkey._keys import Key
from dimkey._kinds import Output, kind_of
from dimkey._kinds.plain import Plain, as_tuple, transpose
from dimkey._options import CreateOptions, FindOptions, check_names
from dimkey._preview import check_max_new, preview
from dimkey.errors import InvalidError
from dimkey.results import Preview
from dimkey.v1 import catalog_pb2, keys_pb2, types_pb2

if TYPE_CHECKING:
    from typing_extensions import Unpack

_REVERSE_ROWS = 16_384


class Dimension:
    """A handle from `Client.dimension`. It is refused once its dimension has been dropped.

    Keys come as a list, or as a NumPy, Arrow, pandas or Polars column, and the same kind comes
    back. Composite keys are a list of tuples, or a frame with a column named after each part.
    """

    def __init__(self, connection: Connection, wire: catalog_pb2.Dimension) -> None:
        self._connection = connection
        self._wire = wire
        self._parts = list(wire.spec.key)
        self.name = wire.spec.name
        self.id = wire.id
        self.key = [format_field(part) for part in self._parts]
        self.start = wire.spec.start.value
        self.unknown_id = wire.spec.unknown_id.value
        self.null = list(wire.spec.nulls)
        self._key = Key(self.name, [part.name for part in self._parts], f"{self.name}_sk", self.id)
        self._plain = {way: Keying(connection, [self._key], way, {}) for way in (True, False)}

    def __repr__(self) -> str:
        return f"Dimension({self.name!r}, key={self.key})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Dimension, (self._connection, self._wire)

    @overload
    def get_or_create(
        self, keys: Any, *, dry_run: Literal[True], **options: Unpack[CreateOptions]
    ) -> Preview: ...
    @overload
    def get_or_create(self, keys: list[Any], **options: Unpack[CreateOptions]) -> list[int]: ...
    @overload
    def get_or_create(
        self, keys: Any, *, dry_run: bool = False, **options: Unpack[CreateOptions]
    ) -> Any: ...
    def get_or_create(
        self, keys: Any, *, dry_run: bool = False, **options: Unpack[CreateOptions]
    ) -> Any:
        """Each key's id, made on first sight. A NULL key gets the unknown member's."""
        check_names(options, CreateOptions)
        keying = self._keying(True, options)
        job = keying.job(keys, self._sources(keys))
        if dry_run:
            return preview(keying, job, (), near_matches=True)[self.name]
        check_max_new(keying, job)
        return _ids(keying.run(job))

    @overload
    def lookup(self, keys: list[Any], **options: Unpack[FindOptions]) -> list[int | None]: ...
    @overload
    def lookup(self, keys: Any, **options: Unpack[FindOptions]) -> Any: ...
    def lookup(self, keys: Any, **options: Unpack[FindOptions]) -> Any:
        """Each key's id, or by default NULL for a key that is not known. It never creates."""
        check_names(options, FindOptions)
        keying = self._keying(False, options)
        return _ids(keying.run(keying.job(keys, self._sources(keys))))

    def get_or_create_one(self, key: Any) -> int:
        """For code that sees a row at a time. It costs a round trip: prefer a list."""
        id: int = self._plain[True].one(self._parts_of(key))
        return id

    def lookup_one(self, key: Any) -> int | None:
        id: int | None = self._plain[False].one(self._parts_of(key))
        return id

    def reverse(self, ids: Any) -> Any:
        """The keys of the ids, NULL where an id has none; composite keys as tuples or a frame."""
        kind = kind_of(ids)
        outputs = [Output(part) for part in self._parts]
        for reply in self._reverse(kind.source(ids)):
            for output, column in zip(outputs, reply.parts, strict=True):
                output.pieces.append(column)
        if len(outputs) == 1:
            return kind.column(outputs[0], ids)
        keys = kind.frame(outputs, ids)
        if isinstance(keys, list):
            return [None if all(part is None for part in key) else key for key in keys]
        return keys

    def states(self, ids: Any) -> list[str]:
        """For each id: "member", "unknown", "special", "erased" or "absent"."""
        names = {
            value: name[len("ID_STATE_") :].lower() for name, value in keys_pb2.IdState.items()
        }
        replies = self._reverse(kind_of(ids).source(ids))
        return [names[state] for reply in replies for state in reply.states]

    def _reverse(self, ids: Source) -> Iterable[keys_pb2.ReverseReply]:
        done = 0
        while True:
            request = keys_pb2.ReverseRequest(dimension=self.name, dimension_id=self.id)
            ids.pack(done, min(done + _REVERSE_ROWS, len(ids)), request.ids, zoned=False)
            if request.ids.type == types_pb2.TYPE_TEXT and not request.ids.data:
                # No values, or only NULLs, say nothing of their type.
                rows = len(request.ids.offsets) // 4 - 1
                request.ids.type, request.ids.data = types_pb2.TYPE_INT64, bytes(8 * rows)
                request.ids.ClearField("offsets")
            reply = self._connection.call("Keys/Reverse", request, keys_pb2.ReverseReply)
            yield reply
            done += len(reply.states)
            if done >= len(ids):
                return

    def _keying(self, creates: bool, options: Mapping[str, Any]) -> Keying:
        if not options:
            return self._plain[creates]
        return Keying(self._connection, [self._key], creates, options)

    def _parts_of(self, key: Any) -> Sequence[Any]:
        return [key] if len(self._parts) == 1 else as_tuple(key, len(self._parts), 1)

    def _sources(self, keys: Any) -> list[Source]:
        kind = kind_of(keys)
        if kind.is_frame(keys):
            return kind.sources(keys, self._key.columns)
        if len(self._parts) == 1:
            return [kind.source(keys)]
        if not isinstance(kind, Plain):
            raise InvalidError(f"{self.name} has the parts {self.key}: pass tuples or a frame")
        return transpose(keys, len(self._parts))


def _ids(job: Job) -> Any:
    return kind_of(job.data).column(job.outputs[0], job.data)
