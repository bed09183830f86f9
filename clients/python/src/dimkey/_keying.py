"""Columns of keys in, columns of ids out: the path that every assign and lookup takes.

Repeated fields are read through `[:]`, since iterating over one ends by raising an exception.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

from dimkey._batching import MOST_BYTES, Source, row_count, split
from dimkey._connection import Connection
from dimkey._keys import Key, check_new_columns
from dimkey._kinds import Output, kind_of
from dimkey._lists import ListSource, length, unpack
from dimkey._options import text_options, time_text
from dimkey._pipeline import Request, pipeline
from dimkey.errors import Error, InvalidError, WrongIdentityError
from dimkey.results import Counts, Summary
from dimkey.v1 import keys_pb2, types_pb2

_ON_MISS = {
    "empty": keys_pb2.ON_MISS_EMPTY,
    "unknown": keys_pb2.ON_MISS_UNKNOWN,
    "fail": keys_pb2.ON_MISS_FAIL,
}


@dataclass
class Job:
    """One column or frame of the caller's, and the answers to it so far."""

    data: Any
    sources: list[Source]
    outputs: list[Output]
    # Causes by row, counted from 0.
    rejects: dict[int, str] = field(default_factory=dict)


class Keying:
    """The keys and options of an assign or lookup. It pickles, for Spark's executors."""

    def __init__(
        self, connection: Connection, keys: Sequence[Key], creates: bool, options: Mapping[str, Any]
    ) -> None:
        on_miss = options.get("on_miss", "empty")
        if on_miss not in _ON_MISS:
            raise InvalidError(f"on_miss is one of {', '.join(_ON_MISS)}, not {on_miss!r}")
        self.connection = connection
        self.keys = keys
        self.creates = creates
        self.options = options
        self.rejects: str | None = options.get("rejects")
        self.zoned = "timezone" in options
        self._method = "Keys/Assign" if creates else "Keys/Lookup"
        ids_nullable = bool(self.rejects) or (not creates and on_miss == "empty")
        self._outputs = [
            (field, ids_nullable or field.name != key.out) for key in keys for field in key.outputs
        ]
        self._inputs = [name for key in keys for name in key.inputs]
        self._names: list[Any] | None = None
        request = keys_pb2.KeyRequest(
            batches=[_blank_batch(key, options) for key in keys],
            text_options=text_options(options),
            on_miss=_ON_MISS[on_miss],
            rejects=bool(self.rejects),
        )
        # Parsing is the cheapest way to copy a message.
        self._template = keys_pb2.KeyRequests(requests=[request]).SerializeToString()

    def __reduce__(self) -> tuple[Any, ...]:
        return Keying, (self.connection, self.keys, self.creates, self.options)

    def added_fields(self) -> list[types_pb2.Field]:
        """The columns that a frame gains."""
        causes = [types_pb2.Field(name=self.rejects)] if self.rejects else []
        return [field for field, _ in self._outputs] + causes

    def job(self, data: Any, sources: list[Source]) -> Job:
        return Job(data, sources, [Output(field, nullable) for field, nullable in self._outputs])

    def frame_job(self, frame: Any) -> Job:
        kind = kind_of(frame)
        names = kind.frame_names(frame)
        # Frames of one stream mostly have the same columns.
        if names != self._names:
            check_new_columns(names, (field.name for field in self.added_fields()))
            self._names = names
        return self.job(frame, kind.sources(frame, self._inputs))

    def keyed_frame(self, job: Job) -> Any:
        outputs = list(job.outputs)
        if self.rejects:
            outputs.append(_causes(self.rejects, job))
        return kind_of(job.data).append(job.data, outputs)

    def frames(self, frames: Iterable[Any]) -> Iterator[Any]:
        """Keys many frames over one stream, reading a few ahead."""
        rest = iter(frames)
        for first in islice(rest, 1):
            yield from kind_of(first).stream(chain([first], rest), self._key_each)

    def _key_each(self, frames: Iterable[Any]) -> Iterator[Any]:
        jobs = map(self.frame_job, frames)
        return map(self.keyed_frame, self._collect(self._streamed(self._requests(jobs))))

    def run(self, job: Job) -> Job:
        (job,) = self._collect(self._exchange(self._requests([job])))
        return job

    def one(self, parts: Sequence[Any]) -> Any:
        """The id of one key, without the machinery that many rows need."""
        message, columns = self._blank()
        for part, column in zip(parts, columns, strict=True):
            ListSource([part]).pack(0, 1, column, self.zoned)
        reply = self.connection.call(self._method, message.requests[0], keys_pb2.KeyReply)
        return unpack(reply.results[0].ids)[0]

    def split(
        self, job: Job, most_bytes: int = MOST_BYTES
    ) -> Iterator[tuple[int, keys_pb2.KeyRequests]]:
        return split(job.sources, self.zoned, self._blank, most_bytes)

    def _blank(self) -> tuple[keys_pb2.KeyRequests, list[types_pb2.Column]]:
        message = keys_pb2.KeyRequests.FromString(self._template)
        columns: list[types_pb2.Column] = []
        for key, batch in zip(self.keys, message.requests[0].batches[:], strict=True):
            columns += batch.parts[:]
            if key.at_column is not None:
                columns.append(batch.times)
            columns += batch.new_attributes[:]
        return message, columns

    def _requests(self, jobs: Iterable[Job]) -> Iterator[tuple[_Slice, keys_pb2.KeyRequests]]:
        for job in jobs:
            start, rows = 0, row_count(job.sources)
            try:
                for stop, message in self.split(job):
                    yield _Slice(job, start, stop, stop == rows), message
                    start = stop
            except Error as error:
                # _collect adds the rows that were answered, which by then are all before `start`.
                error.shift(-start)
                raise

    def _exchange(self, requests: Iterator[tuple[_Slice, keys_pb2.KeyRequests]]) -> _Answers:
        """A lone request with a short reply goes as a unary call, which needs no thread."""
        piece, message = next(requests)
        if piece.last and len(self._outputs) == len(self.keys):
            reply = self.connection.call(self._method, message.requests[0], keys_pb2.KeyReply)
            yield piece, [reply]
        else:
            yield from self._streamed(chain([(piece, message)], requests))

    def _streamed(self, requests: Iterator[tuple[_Slice, keys_pb2.KeyRequests]]) -> _Answers:
        payloads = (
            Request(piece, piece.stop - piece.start, message.SerializeToString())
            for piece, message in requests
        )
        return pipeline(self.connection, f"{self._method}Stream", payloads)

    def _collect(self, answers: _Answers) -> Iterator[Job]:
        answered, identity = 0, None
        try:
            for piece, replies in answers:
                earlier, identity = identity, _identity(replies[0])
                if earlier and earlier != identity:
                    answered = 0
                    raise WrongIdentityError(
                        "the store was restored, or a dimension made again, during the call"
                    )
                for reply in replies:
                    self._take(reply, piece)
                answered += piece.stop - piece.start
                if piece.last:
                    yield piece.job
        except Error as error:
            error.shift(answered)
            error.committed_rows = answered if self.creates else 0
            raise

    def _take(self, reply: keys_pb2.KeyReply, piece: _Slice) -> None:
        columns = []
        for result in reply.results[:]:
            columns += [result.ids, *result.attributes[:]]
        for output, column in zip(piece.job.outputs, columns, strict=True):
            output.add(column)
        for reject in reply.rejects[:]:
            piece.job.rejects.setdefault(piece.start + reject.row - 1, reject.message)
        if summary := self.options.get("summary"):
            _count(summary, self.keys, reply)


@dataclass
class _Slice:
    """The rows of a job that one request holds."""

    job: Job
    start: int
    stop: int
    last: bool


type _Answers = Iterator[tuple[_Slice, list[keys_pb2.KeyReply]]]


def _blank_batch(key: Key, options: Mapping[str, Any]) -> keys_pb2.KeyBatch:
    return keys_pb2.KeyBatch(
        dimension=key.dimension,
        dimension_id=key.dimension_id,
        parts=[types_pb2.Column() for _ in key.columns],
        at=time_text(options.get("at", "")),
        member=options.get("member", False),
        attributes=list(key.attributes),
        new_attribute_names=list(key.new_attributes),
        new_attributes=[types_pb2.Column() for _ in key.new_attributes],
    )


def _identity(reply: keys_pb2.KeyReply) -> list[str]:
    return [reply.store.epoch, *(result.dimension_id for result in reply.results[:])]


def _causes(name: str, job: Job) -> Output:
    rows = row_count(job.sources)
    causes: list[str | None] = [None] * rows
    for row, cause in job.rejects.items():
        causes[row] = cause
    column = types_pb2.Column()
    ListSource(causes).pack(0, rows, column, zoned=False)
    output = Output(types_pb2.Field(name=name))
    output.add(column)
    return output


def _count(summary: Summary, keys: Sequence[Key], reply: keys_pb2.KeyReply) -> None:
    summary.rows += length(reply.results[0].ids)
    summary.rejected_rows += len({reject.row for reject in reply.rejects})
    for key, result in zip(keys, reply.results, strict=True):
        counts = summary.dimensions.setdefault(key.dimension, Counts())
        for name, count in vars(counts).items():
            setattr(counts, name, count + getattr(result, name))
