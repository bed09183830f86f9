"""Calls of many messages: pipelined both ways, uploads and downloads."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress
from itertools import chain
from queue import SimpleQueue
from typing import Generic, TypeVar

import grpc
from google.protobuf.message import Message

from dimkey._connection import Connection, Reply, Retry, error_of
from dimkey.errors import UnavailableError
from dimkey.v1 import keys_pb2

_Tag = TypeVar("_Tag")

# Small requests go many at a time, and share a message.
_FEWEST_IN_FLIGHT = 6
_MOST_IN_FLIGHT = 32
_WINDOW_BYTES = 1 << 20
_SHARED_MESSAGE_BYTES = 256 << 10
_MESSAGES_PER_TIMEOUT = 60


class _Call:
    """One attempt at a streaming call, which is cancelled when its server stays silent.

    On the wire every kind of call is a stream both ways, so this serves them all. gRPC's own
    deadline would bound the whole call, where we bound only the time without progress.
    """

    def __init__(self, retry: Retry, method: str) -> None:
        self._retry = retry
        self._method = method
        self._waiting_since: float | None = None
        self._patience = retry.patience()
        self._silent = False
        # The server is not to blame while we are still making its input.
        self.preparing = False
        self.extra_seconds = 0.0
        self._ended = threading.Event()

    def start(self, requests: Iterator[bytes]) -> _Call:
        open_stream: grpc.StreamStreamMultiCallable[bytes, bytes]
        open_stream = self._retry.server.channel.stream_stream(f"/dimkey.v1.{self._method}")
        self._replies = open_stream(requests, metadata=self._retry.connection.metadata)
        threading.Thread(target=self._watch, name="dimkey-watch", daemon=True).start()
        return self

    def receive(self) -> bytes | None:
        """The next message, or None once the server has ended the call in good order."""
        self._patience = self._retry.patience()
        self.touch()
        try:
            return next(self._replies, None)
        except grpc.RpcError as failure:
            if self._silent:
                raise UnavailableError("the server is silent") from None
            raise error_of(failure) from None
        finally:
            self._waiting_since = None

    def touch(self) -> None:
        self._waiting_since = time.monotonic()

    def close(self) -> None:
        self._ended.set()
        self._replies.cancel()

    def _watch(self) -> None:
        while not self._ended.wait(min(self._patience / 4, 1.0)):
            since = self._waiting_since
            if since is None or self.preparing:
                continue
            if time.monotonic() - since > self._patience + self.extra_seconds:
                self._silent = True
                self.close()


class Pipeline(Generic[_Tag]):
    """Keeps several key requests in flight, and after a failure resends the unanswered ones."""

    def __init__(self, connection: Connection, method: str) -> None:
        self._retry = Retry(connection, spread=True)
        self._method = method
        self._unanswered: deque[tuple[_Tag, bytes]] = deque()
        self._open()

    def run(
        self, requests: Iterator[tuple[_Tag, bytes]]
    ) -> Generator[tuple[_Tag, list[keys_pb2.KeyReply]], None, None]:
        """Gives each request's tag with its replies, in order. Each payload is one request."""
        try:
            while True:
                try:
                    tag, payload = next(requests)
                except Exception as end:
                    # Even when the input fails, the caller must learn what was committed.
                    while self._unanswered:
                        yield self._answer()
                    if isinstance(end, StopIteration):
                        return self._finish()
                    raise
                self._unanswered.append((tag, payload))
                self._outbox.put(payload)
                if self._full(len(payload)):
                    # Waiting for half of them lets the next ones leave together.
                    for _ in range(len(self._unanswered) // 2):
                        yield self._answer()
        finally:
            self._close()

    def _full(self, request_bytes: int) -> bool:
        room = min(max(_WINDOW_BYTES // request_bytes, _FEWEST_IN_FLIGHT), _MOST_IN_FLIGHT)
        return len(self._unanswered) >= room

    def _open(self) -> None:
        self._outbox: SimpleQueue[bytes | None] = SimpleQueue()
        self._inbox: deque[keys_pb2.KeyReply] = deque()
        for _, payload in self._unanswered:
            self._outbox.put(payload)
        self._call = _Call(self._retry, self._method).start(_joined(self._outbox))

    def _finish(self) -> None:
        """Ends the stream in good order, so that the server does not count it as cancelled."""
        self._outbox.put(None)
        with suppress(UnavailableError):
            self._call.receive()

    def _close(self) -> None:
        self._call.close()
        self._outbox.put(None)

    def _answer(self) -> tuple[_Tag, list[keys_pb2.KeyReply]]:
        # The time that the caller spent between answers is not the server's.
        self._retry.progressed()
        while True:
            try:
                replies = [self._reply()]
                while replies[-1].continued:
                    replies.append(self._reply())
                return self._unanswered.popleft()[0], replies
            except UnavailableError as error:
                self._close()
                self._retry.failed(error)
                self._open()

    def _reply(self) -> keys_pb2.KeyReply:
        while not self._inbox:
            payload = self._call.receive()
            if payload is None:
                raise UnavailableError("the server ended the stream before its last reply")
            self._inbox.extend(keys_pb2.KeyReplies.FromString(payload).replies)
        return self._inbox.popleft()


def _joined(outbox: SimpleQueue[bytes | None]) -> Iterator[bytes]:
    """Messages until a None. Serialised KeyRequests, end to end, are again one KeyRequests."""
    ready: list[bytes] = []
    size = 0
    while True:
        payload = outbox.get() if not ready or not outbox.empty() else b""
        if ready and (not payload or size + len(payload) > _SHARED_MESSAGE_BYTES):
            yield b"".join(ready)
            ready, size = [], 0
        if payload is None:
            return
        if payload:
            ready.append(payload)
            size += len(payload)


def upload(
    connection: Connection, method: str, input: Callable[[], Iterable[Message]], reply: type[Reply]
) -> Reply:
    """Sends all of `input()` for one reply. Each attempt reads the input from its start."""
    return reply.FromString(Retry(connection, spread=True).run(_Upload(method, input).attempt))


class _Upload:
    def __init__(self, method: str, input: Callable[[], Iterable[Message]]) -> None:
        self._method = method
        self._input = input
        self._furthest = 0
        self._input_failure: Exception | None = None

    def attempt(self, retry: Retry) -> bytes:
        call = _Call(retry, self._method)
        with closing(call.start(self._payloads(call, retry))):
            try:
                payload = call.receive()
                call.receive()
            finally:
                if self._input_failure:
                    raise self._input_failure from None
        if payload is None:
            raise UnavailableError("the server ended the call without a reply")
        return payload

    def _payloads(self, call: _Call, retry: Retry) -> Iterator[bytes]:
        """This runs on a thread of gRPC's, which would swallow an exception."""
        sent = 0
        try:
            call.preparing = True
            for sent, message in enumerate(self._input(), 1):
                if sent > self._furthest:
                    self._furthest = sent
                    retry.progressed()
                call.touch()
                call.preparing = False
                yield message.SerializeToString()
                call.preparing = True
        except Exception as failure:
            self._input_failure = failure
        # The server now works through the whole input in silence.
        call.extra_seconds = sent * retry.connection.settings.timeout / _MESSAGES_PER_TIMEOUT
        call.touch()
        call.preparing = False


def download(
    connection: Connection, method: str, request: Message, reply: type[Reply]
) -> Iterator[Reply]:
    """The replies to one request. A copy cannot be resumed, so only its start is tried again."""

    def attempt(retry: Retry) -> tuple[Reply, Iterator[Reply]]:
        replies = _replies(retry, method, request, reply)
        return next(replies), replies

    first, rest = Retry(connection, spread=True).run(attempt)
    return chain([first], rest)


def download_whole(
    connection: Connection, method: str, request: Message, reply: type[Reply]
) -> list[Reply]:
    """As `download`, but starts again when the server is lost half-way."""
    return Retry(connection, spread=True).run(
        lambda retry: list(_replies(retry, method, request, reply))
    )


def _replies(retry: Retry, method: str, request: Message, reply: type[Reply]) -> Iterator[Reply]:
    with closing(_Call(retry, method).start(iter([request.SerializeToString()]))) as call:
        while (payload := call.receive()) is not None:
            yield reply.FromString(payload)
            retry.progressed()
