"""Where the servers are and how to be trusted by them."""

import ipaddress
import os
import ssl
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import grpc

from dimkey._options import ConnectOptions, check_names
from dimkey.errors import InvalidError

_CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
    ("grpc.use_local_subchannel_pool", 1),
    # By default the wait before reconnecting grows to two minutes.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
]


@dataclass(frozen=True)
class Settings:
    """Holds the paths of secrets, not their contents, so that a pickle carries none by default."""

    addresses: tuple[str, ...]
    timeout: float
    store_id: str | None
    tls: bool
    tls_ca: str | None
    tls_cert: str | None
    tls_key: str | None
    token_file: str | None
    token: str | None = field(repr=False)

    @classmethod
    def of(cls, server: str | Sequence[str] | None, options: ConnectOptions) -> Settings:
        """Fills in what the caller left out from the environment."""
        check_names(options, ConnectOptions)
        ca, cert, key = (_path(options, name) for name in ("tls_ca", "tls_cert", "tls_key"))
        if bool(cert) != bool(key):
            raise InvalidError("tls_cert and tls_key go together")
        timeout = options.get("timeout", 60.0)
        if not timeout > 0:
            raise InvalidError("timeout must be a positive number of seconds")
        tls = options.get("tls", os.environ.get("DIMKEY_TLS", "") not in ("", "0"))
        return cls(
            addresses=_addresses(server),
            timeout=timeout,
            store_id=options.get("store_id"),
            tls=tls or bool(ca or cert),
            tls_ca=ca,
            tls_cert=cert,
            tls_key=key,
            token_file=_path(options, "token_file"),
            token=options.get("token"),
        )

    def metadata(self) -> tuple[tuple[str, str], ...]:
        pinned = (("dimkey-store-id", self.store_id),) if self.store_id else ()
        token = self._token()
        return (*pinned, ("authorization", f"Bearer {token}")) if token else pinned

    def open_channel(self, address: str) -> grpc.Channel:
        if not self.tls:
            return grpc.insecure_channel(address, _CHANNEL_OPTIONS)
        roots = self.tls_ca or ssl.get_default_verify_paths().cafile
        pems = (_read(path) if path else None for path in (roots, self.tls_key, self.tls_cert))
        return grpc.secure_channel(address, grpc.ssl_channel_credentials(*pems), _CHANNEL_OPTIONS)

    def _token(self) -> str:
        token = self.token
        if not token and self.token_file:
            token = _read(self.token_file).decode("utf-8-sig", "replace")
        token = (token or os.environ.get("DIMKEY_TOKEN", "")).strip()
        if not (token.isascii() and token.isprintable()):
            raise InvalidError("a token is one line of printable ASCII")
        if token and not self.tls:
            for address in self.addresses:
                if not _is_loopback(address):
                    raise InvalidError(f"will not send a token in clear to {address}: turn on tls")
        return token


def _addresses(server: str | Sequence[str] | None) -> tuple[str, ...]:
    server = server or os.environ.get("DIMKEY_SERVER")
    if not server:
        raise InvalidError("no server is named: pass HOST:PORT or set DIMKEY_SERVER")
    addresses = tuple(map(str.strip, server.split(",") if isinstance(server, str) else server))
    for address in addresses:
        host, _, port = address.rpartition(":")
        if not host or "/" in host or not port.isdecimal() or not 0 < int(port) < 65536:
            raise InvalidError(f"{address!r} is not HOST:PORT")
    return addresses


def _is_loopback(address: str) -> bool:
    host = address.rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _path(options: ConnectOptions, name: str) -> str | None:
    path = options.get(name) or os.environ.get(f"DIMKEY_{name.upper()}")
    return str(path) if path else None


def _read(path: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InvalidError(f"cannot read {path}: {error.strerror}") from None
