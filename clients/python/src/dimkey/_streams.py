"""Calls of many messages: uploads and downloads."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import chain

import grpc
from google.protobuf.message import Message

from dimkey._connection import Connection, Retry, error_of
from dimkey.errors import UnavailableError

_MESSAGES_PER_TIMEOUT = 60


class Call:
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

    def start(self, requests: Iterator[bytes]) -> Call:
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


def upload[Reply: Message](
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
        call = Call(retry, self._method)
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

    def _payloads(self, call: Call, retry: Retry) -> Iterator[bytes]:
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


def download[Reply: Message](
    connection: Connection, method: str, request: Message, reply: type[Reply]
) -> Iterator[Reply]:
    """The replies to one request. A copy cannot be resumed, so only its start is tried again."""

    def attempt(retry: Retry) -> tuple[Reply, Iterator[Reply]]:
        replies = _replies(retry, method, request, reply)
        return next(replies), replies

    first, rest = Retry(connection, spread=True).run(attempt)
    return chain([first], rest)


def download_whole[Reply: Message](
    connection: Connection, method: str, request: Message, reply: type[Reply]
) -> list[Reply]:
    """As `download`, but starts again when the server is lost half-way."""
    return Retry(connection, spread=True).run(
        lambda retry: list(_replies(retry, method, request, reply))
    )


def _replies[Reply: Message](
    retry: Retry, method: str, request: Message, reply: type[Reply]
) -> Iterator[Reply]:
    with closing(Call(retry, method).start(iter([request.SerializeToString()]))) as call:
        while (payload := call.receive()) is not None:
            yield reply.FromString(payload)
            retry.progressed()
