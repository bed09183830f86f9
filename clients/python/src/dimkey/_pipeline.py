"""Key requests that are sent without waiting for the replies before them."""

from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from queue import SimpleQueue
from typing import NamedTuple

from dimkey._batching import MOST_BYTES, MOST_ROWS
from dimkey._connection import Connection, Retry
from dimkey._grouping import runs
from dimkey._streams import Call
from dimkey.errors import UnavailableError
from dimkey.v1 import keys_pb2

# Small requests share a message, which costs gRPC far more than a request does.
_MESSAGE_REQUESTS = 32
_MESSAGE_ROWS = 3 * MOST_ROWS
_MESSAGES_IN_FLIGHT = 4


class Request[Tag](NamedTuple):
    tag: Tag
    rows: int
    # A KeyRequests of one request. Several of these, end to end, are again a KeyRequests.
    payload: bytes


def pipeline[Tag](
    connection: Connection, method: str, requests: Iterator[Request[Tag]]
) -> Generator[tuple[Tag, list[keys_pb2.KeyReply]]]:
    """Gives each request's tag with its replies, in order."""
    in_flight: deque[list[Tag]] = deque()
    messages = runs(requests, _share_of_message)
    with closing(_Stream(connection, method)) as stream:
        while True:
            try:
                group = next(messages)
            except Exception as end:
                # Even when the input fails, the caller must learn what was committed.
                yield from ((tag, stream.answer()) for tags in in_flight for tag in tags)
                if isinstance(end, StopIteration):
                    return stream.finish()
                raise
            stream.send([request.payload for request in group])
            in_flight.append([request.tag for request in group])
            if len(in_flight) >= _MESSAGES_IN_FLIGHT:
                yield from ((tag, stream.answer()) for tag in in_flight.popleft())


def _share_of_message[Tag](request: Request[Tag]) -> float:
    by_size = max(request.rows / _MESSAGE_ROWS, len(request.payload) / MOST_BYTES)
    return max(by_size, 1 / _MESSAGE_REQUESTS)


class _Stream:
    """A stream that outlives its calls: after a failure it sends the unanswered requests again."""

    def __init__(self, connection: Connection, method: str) -> None:
        self._retry = Retry(connection, spread=True)
        self._method = method
        self._unanswered: deque[bytes] = deque()
        self._open()

    def send(self, payloads: list[bytes]) -> None:
        self._unanswered += payloads
        self._outbox.put(b"".join(payloads))

    def answer(self) -> list[keys_pb2.KeyReply]:
        """The replies to the oldest request."""
        # The time that the caller spent between answers is not the server's.
        self._retry.progressed()
        while True:
            try:
                replies = [self._reply()]
                while replies[-1].continued:
                    replies.append(self._reply())
                self._unanswered.popleft()
                return replies
            except UnavailableError as error:
                self.close()
                self._retry.failed(error)
                self._open()

    def finish(self) -> None:
        """Ends the stream in good order, so that the server does not count it as cancelled."""
        self._outbox.put(None)
        with suppress(UnavailableError):
            self._call.receive()

    def close(self) -> None:
        self._call.close()
        self._outbox.put(None)

    def _open(self) -> None:
        self._outbox: SimpleQueue[bytes | None] = SimpleQueue()
        self._inbox: deque[keys_pb2.KeyReply] = deque()
        for payload in self._unanswered:
            self._outbox.put(payload)
        self._call = Call(self._retry, self._method).start(iter(self._outbox.get, None))

    def _reply(self) -> keys_pb2.KeyReply:
        while not self._inbox:
            payload = self._call.receive()
            if payload is None:
                raise UnavailableError("the server ended the stream before its last reply")
            self._inbox.extend(keys_pb2.KeyReplies.FromString(payload).replies)
        return self._inbox.popleft()
