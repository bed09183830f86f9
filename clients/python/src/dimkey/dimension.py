"""One dimension, a column of keys at a time."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, Unpack, overload

from dimkey import _catalog, _history
from dimkey._batching import Source, row_count
from dimkey._connection import Connection, request_id
from dimkey._fields import format_attribute, format_field
from dimkey._keying import Job, Keying
from dimkey._keys import Key
from dimkey._kinds import Output, kind_of
from dimkey._kinds.plain import Plain, as_tuple, transpose
from dimkey._options import (
    ColumnCreateOptions,
    ColumnFindOptions,
    DeleteOptions,
    LoadOptions,
    TextOptions,
    Time,
    as_list,
    check_names,
    text_options,
)
from dimkey._preview import check_max_new, preview
from dimkey._unary import filled, write
from dimkey.errors import InvalidError
from dimkey.results import EraseSummary, LoadSummary, Preview
from dimkey.v1 import catalog_pb2, history_pb2, keys_pb2, types_pb2

_REVERSE_ROWS = 16_384
_STATES = {value: name[len("ID_STATE_") :].lower() for name, value in keys_pb2.IdState.items()}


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
        self.attributes = [format_attribute(each) for each in wire.spec.attributes]
        self.start = wire.spec.start.value
        self.unknown_id = wire.spec.unknown_id.value
        self.null = list(wire.spec.nulls)
        names = [part.name for part in self._parts]
        self._key = Key(self.name, names, f"{self.name}_sk", dimension_id=self.id)
        self._plain = {way: Keying(connection, [self._key], way, {}) for way in (True, False)}

    def __repr__(self) -> str:
        return f"Dimension({self.name!r}, key={self.key})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Dimension, (self._connection, self._wire)

    @overload
    def get_or_create(
        self, keys: Any, *, dry_run: Literal[True], **options: Unpack[ColumnCreateOptions]
    ) -> Preview: ...
    @overload
    def get_or_create(
        self, keys: list[Any], **options: Unpack[ColumnCreateOptions]
    ) -> list[Any]: ...
    @overload
    def get_or_create(
        self, keys: Any, *, dry_run: bool = False, **options: Unpack[ColumnCreateOptions]
    ) -> Any: ...
    def get_or_create(
        self, keys: Any, *, dry_run: bool = False, **options: Unpack[ColumnCreateOptions]
    ) -> Any:
        """Each key's id, made on first sight. With `attr`, rows of the id and those."""
        check_names(options, ColumnCreateOptions)
        keying, job = self._plan(keys, True, options)
        if dry_run:
            return preview(keying, job, (), near_matches=True)[self.name]
        check_max_new(keying, job)
        return _result(keying.run(job).outputs, keys)

    def lookup(self, keys: Any, **options: Unpack[ColumnFindOptions]) -> Any:
        """As `get_or_create`, but it never creates: by default a miss is NULL."""
        check_names(options, ColumnFindOptions)
        keying, job = self._plan(keys, False, options)
        return _result(keying.run(job).outputs, keys)

    def get_or_create_one(self, key: Any) -> int:
        """For code that sees a row at a time. It costs a round trip: prefer a list."""
        id: int = self._plain[True].one(self._parts_of(key))
        return id

    def lookup_one(self, key: Any) -> int | None:
        id: int | None = self._plain[False].one(self._parts_of(key))
        return id

    def get(self, key: Any, *, at: Time = "") -> dict[str, Any] | None:
        """One member's id and attributes: the latest, or its version at a time."""
        spec = _catalog.describe(self._connection, self.name).spec
        names = [each.field.name for each in spec.attributes]
        options = {"at": at, "member": not at, "attr": names and [*names, "is_deleted"]}
        keying, job = self._plan([key], False, options)
        member = {o.field.name: _result([o], [])[0] for o in keying.run(job).outputs}
        return None if member[keying.keys[0].out] is None else member

    def reverse(self, ids: Any) -> Any:
        """The keys of the ids, NULL where an id has none; composite keys as tuples or a frame."""
        outputs = [Output(part) for part in self._parts]
        for reply in self._reverse(kind_of(ids).source(ids)):
            for output, column in zip(outputs, reply.parts, strict=True):
                output.add(column)
        keys = _result(outputs, ids)
        if len(outputs) > 1 and isinstance(keys, list):
            return [None if all(part is None for part in key) else key for key in keys]
        return keys

    def states(self, ids: Any) -> list[str]:
        """For each id: "member", "unknown", "special", "erased" or "absent"."""
        replies = self._reverse(kind_of(ids).source(ids))
        return [_STATES[state] for reply in replies for state in reply.states]

    def load(self, frame: Any, **options: Unpack[LoadOptions]) -> LoadSummary:
        """Upserts members from a frame, which is checked whole before any of it is applied."""
        check_names(options, LoadOptions)
        names = kind_of(frame).frame_names(frame)
        layout = _history.layout_of(self._connection, self._wire, names, options)
        return _history.load(self._connection, self._wire, layout, lambda: [frame], options)

    def delete(self, keys: Any, **options: Unpack[DeleteOptions]) -> LoadSummary:
        """Marks members as deleted. They keep their ids, and a later load brings them back."""
        check_names(options, DeleteOptions)
        sources = self._sources(keys)
        frame = dict(zip(self._key.columns, sources, strict=True))
        deleting = {**options, "delete_all": True}
        if "at_column" in options:
            frame["at column"] = _beside(keys, options["at_column"])
            deleting["at_column"] = "at column"
        layout = _history.layout_of(self._connection, self._wire, list(frame), deleting)
        return _history.load(self._connection, self._wire, layout, lambda: [frame], deleting)

    def rename(self, old_keys: Any, new_keys: Any, **options: Unpack[TextOptions]) -> int:
        """Gives members other keys, all or none, and says how many. Old keys stay as aliases."""
        check_names(options, TextOptions)
        request = history_pb2.RenameRequest(
            dimension=self.name,
            dimension_id=self.id,
            text_options=text_options(options),
            request_id=request_id(),
        )
        old, new = self._sources(old_keys), self._sources(new_keys)
        rows = row_count(old + new)
        for sources, parts in ((old, request.old_parts), (new, request.new_parts)):
            for source in sources:
                source.pack(0, rows, parts.add(), "timezone" in options)
        return self._connection.call("History/Rename", request, history_pb2.RenameReply).renamed

    def erase(self, keys: Any, **options: Unpack[TextOptions]) -> EraseSummary:
        """Removes members' keys and attributes for good, and retires their ids."""
        check_names(options, TextOptions)
        blank = history_pb2.EraseRequest(
            dimension=self.name, dimension_id=self.id, text_options=text_options(options)
        )
        requests = filled(blank, "parts", self._sources(keys), options)
        replies = write(self._connection, "History/Erase", requests, history_pb2.EraseReply)
        return EraseSummary(
            members=sum(reply.members for reply in replies),
            ids=sum(reply.ids for reply in replies),
            unknown=sum(reply.unknown for reply in replies),
        )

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

    def _plan(self, keys: Any, creates: bool, options: Mapping[str, Any]) -> tuple[Keying, Job]:
        keying, sources = self._plain[creates], self._sources(keys)
        if options:
            wanted = as_list(options.get("attr", ()))
            key = replace(
                self._key,
                at_column=options.get("at_column"),
                attributes={name: types_pb2.Field(name=name) for name in wanted},
                new_attributes=dict(options.get("new_attr", {})),
            )
            sources += [_beside(keys, column) for column in key.inputs[len(sources) :]]
            (key,) = _catalog.bound(self._connection, [key], options)
            options = _catalog.with_one_now(self._connection, options)
            keying = Keying(
                self._connection, [replace(key, dimension_id=self.id)], creates, options
            )
        return keying, keying.job(keys, sources)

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


def _beside(keys: Any, column: Any) -> Source:
    """A column that goes with the keys: its values, or its name if the keys are in a frame."""
    if isinstance(column, str):
        return kind_of(keys).sources(keys, [column])[0]
    return kind_of(column).source(column)


def _result(outputs: Sequence[Output], like: Any) -> Any:
    kind = kind_of(like)
    return kind.column(outputs[0], like) if len(outputs) == 1 else kind.frame(outputs, like)
