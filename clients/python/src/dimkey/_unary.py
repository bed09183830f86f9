"""Calls whose rows go as one request after another."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from google.protobuf.message import Message

from dimkey._batching import MOST_BYTES, Source, split
from dimkey._connection import Connection, request_id
from dimkey.errors import Error
from dimkey.v1 import types_pb2

# Each with the row count up to its end.
type Requests = Iterator[tuple[int, Any]]


def filled(
    blank: Any,
    field: str,
    sources: Sequence[Source],
    options: Mapping[str, Any],
    most_bytes: int = MOST_BYTES,
) -> Requests:
    """Copies of `blank`, with the rows in its repeated `field`."""

    def copy() -> tuple[Any, list[types_pb2.Column]]:
        request = type(blank)()
        request.CopyFrom(blank)
        return request, [getattr(request, field).add() for _ in sources]

    return split(sources, "timezone" in options, copy, most_bytes)


def write[Reply: Message](
    connection: Connection, method: str, requests: Requests, reply: type[Reply]
) -> list[Reply]:
    """Applies each request once, however often it has to be sent."""

    def send(request: Any) -> Reply:
        request.request_id = request_id()
        return connection.call(method, request, reply)

    return in_turn(requests, send, commits=True)


def in_turn[Answer](
    requests: Requests, send: Callable[[Any], Answer], commits: bool
) -> list[Answer]:
    answers, done = [], 0
    try:
        for stop, request in requests:
            try:
                answers.append(send(request))
            except Error as error:
                error.shift(done)
                raise
            done = stop
    except Error as error:
        error.committed_rows = done if commits else 0
        raise
    return answers
