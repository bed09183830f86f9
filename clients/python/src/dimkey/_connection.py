"""Channels to the servers of one store, and the rules for trying again."""

import os
import random
import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import grpc
from google.protobuf.message import Message

from dimkey._settings import Settings
from dimkey.errors import (
    Error,
    ForkError,
    InvalidError,
    UnavailableError,
    error_for,
    error_from_wire,
)
from dimkey.v1 import types_pb2

_SHUN_SECONDS = 30.0
_FIRST_PAUSE_SECONDS = 0.02
_LONGEST_PAUSE_SECONDS = 0.5
_CODES = {
    "DEADLINE_EXCEEDED": "UNAVAILABLE",
    "INVALID_ARGUMENT": "INVALID",
    "PERMISSION_DENIED": "DENIED",
    "RESOURCE_EXHAUSTED": "TOO_LARGE",
    "UNIMPLEMENTED": "UNSUPPORTED",
}
# gRPC calls a certificate that fails its check "unavailable", but waiting will not mend it.
_UNTRUSTED = ("CERTIFICATE_VERIFY_FAILED", "Hostname Verification Check failed", "Peer name")

# The process that started gRPC's threads. A fork copies their locks, but not the threads.
_grpc_process: int | None = None


def _claim_process() -> None:
    global _grpc_process
    if _grpc_process is None:
        _grpc_process = os.getpid()
    elif _grpc_process != os.getpid():
        raise ForkError(
            "this process was forked after its parent had connected, and gRPC does not survive a "
            "fork: connect only after forking, or start workers with "
            'multiprocessing.get_context("spawn"), to which a client can be passed'
        )


def request_id() -> bytes:
    """A version 7 UUID, by which the server knows a retry of a call that is not repeatable."""
    return uuid.uuid7().bytes


def error_of(failure: grpc.RpcError) -> Error:
    for name, value in failure.trailing_metadata() or ():  # type: ignore[misc]
        if name == "dimkey-error-bin":  # type: ignore[has-type]
            return error_from_wire(types_pb2.Error.FromString(value))  # type: ignore[has-type]
    status, details = failure.code().name, failure.details() or ""
    if status == "UNAVAILABLE" and any(sign in details for sign in _UNTRUSTED):
        return error_for("UNAUTHENTICATED", f"the server's certificate is not trusted: {details}")
    if status == "RESOURCE_EXHAUSTED" and "larger than max" not in details:
        return UnavailableError(f"the server is overloaded: {details}")
    return error_for(_CODES.get(status, status), details)


class Server:
    """One address. Its methods take and give serialised messages."""

    def __init__(self, address: str, channel: grpc.Channel) -> None:
        self.address = address
        self.channel = channel
        self.shunned_until = 0.0
        self._unary: dict[str, grpc.UnaryUnaryMultiCallable[bytes, bytes]] = {}

    def unary(self, method: str) -> grpc.UnaryUnaryMultiCallable[bytes, bytes]:
        if method not in self._unary:
            self._unary[method] = self.channel.unary_unary(f"/dimkey.v1.{method}")
        return self._unary[method]


class Connection:
    """Thread-safe. It connects on first use, and pickles as its settings."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.metadata: tuple[tuple[str, str], ...] = ()
        self._servers: list[Server] = []
        self._turn = random.SystemRandom().randrange(len(settings.addresses))
        self._lock = threading.Lock()
        self._closed = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Connection, (self.settings,)

    def pin(self, store_id: str) -> None:
        """Makes every other store refuse our calls."""
        self.settings = replace(self.settings, store_id=store_id)
        self.metadata = self.settings.metadata()

    def close(self) -> None:
        self._closed = True
        if _grpc_process == os.getpid():
            for server in self._servers:
                server.channel.close()

    def server(self, spread: bool = False) -> Server:
        """The server in use, or with `spread` the next one; either way, one not lately failed."""
        servers = self._open()
        now = time.monotonic()
        start = (self._turn + spread) % len(servers)
        chosen = min(
            servers[start:] + servers[:start], key=lambda server: max(server.shunned_until, now)
        )
        self._turn = servers.index(chosen)
        return chosen

    def call[Reply: Message](self, method: str, request: Message, reply: type[Reply]) -> Reply:
        """A call of one message each way. `method` is such as "Catalog/List"."""
        payload = request.SerializeToString()

        def attempt(retry: Retry) -> bytes:
            send = retry.server.unary(method)
            try:
                return send(payload, timeout=retry.patience(), metadata=self.metadata)
            except grpc.RpcError as failure:
                raise error_of(failure) from None

        return reply.FromString(Retry(self).run(attempt))

    def _open(self) -> list[Server]:
        _claim_process()
        if self._closed:
            raise InvalidError("the client is closed")
        if not self._servers:
            with self._lock:
                settings = self.settings
                self.metadata = settings.metadata()
                self._servers = self._servers or [
                    Server(address, settings.open_channel(address))
                    for address in settings.addresses
                ]
        return self._servers


class Retry:
    """One call's attempts, which end once `timeout` has passed without progress."""

    def __init__(self, connection: Connection, spread: bool = False) -> None:
        self.connection = connection
        self.server = connection.server(spread)
        self.progressed()

    def progressed(self) -> None:
        self._deadline = time.monotonic() + self.connection.settings.timeout
        self._pause = _FIRST_PAUSE_SECONDS
        self._last_failure = ""

    def patience(self) -> float:
        """How long a server may be silent, so that each address gets its turn."""
        settings = self.connection.settings
        share = settings.timeout / len(settings.addresses)
        return max(min(share, self._deadline - time.monotonic()), _FIRST_PAUSE_SECONDS)

    def failed(self, error: UnavailableError) -> None:
        """Pauses and moves to the next server, or gives up."""
        self.server.shunned_until = time.monotonic() + _SHUN_SECONDS
        cause = f"{self.server.address}: {error.message}"
        if time.monotonic() + self._pause >= self._deadline:
            # The last try is cut short, and its silence alone would hide why the others failed.
            if self._last_failure not in ("", cause):
                cause += f"; before that: {self._last_failure}"
            timeout = self.connection.settings.timeout
            raise UnavailableError(f"no progress in {timeout:g} s; last from {cause}") from None
        self._last_failure = cause
        time.sleep(self._pause * random.uniform(0.5, 1))
        self._pause = min(self._pause * 2, _LONGEST_PAUSE_SECONDS)
        self.server = self.connection.server()

    def run[Outcome](self, attempt: Callable[[Retry], Outcome]) -> Outcome:
        while True:
            try:
                return attempt(self)
            except UnavailableError as error:
                self.failed(error)
