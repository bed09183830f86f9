"""The sides, each on loopback with an empty store, syncing before it replies. Use with `with`."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, Self

from harness.bench import CACHE, DIMKEY, Bench, ensure_packages, note, shell

PATIENCE_SECONDS = 600


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class Server:
    name: str
    backend: str
    """The load driver's."""
    ready_text: str
    stop_signal = signal.SIGTERM
    user: str | None = None

    def __init__(self, bench: Bench, *options: str) -> None:
        """`options` are added to the server's command line, and may be changed before `start`."""
        self.options = list(options)
        self.folder = Path(tempfile.mkdtemp(dir=bench.scratch))
        self.data = self.folder / "data"
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"

    def __enter__(self) -> Self:
        self.prepare()
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.discard()

    def prepare(self) -> None:
        """Installs the server, and makes what it needs to start."""

    def command(self) -> list[str]:
        raise NotImplementedError

    def settle(self) -> None:
        """Returns once the work that writes leave behind has ended."""

    def start(self) -> None:
        log = self.folder / "log"
        with log.open("w") as output:
            self.process = subprocess.Popen(
                self.command() + self.options,
                cwd=self.folder,
                stdout=output,
                stderr=output,
                user=self.user,
            )
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.ready_text not in log.read_text():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.process.kill()
                raise RuntimeError(f"{self.name} did not start:\n{log.read_text()}")
            time.sleep(0.01)

    def stop(self) -> None:
        self.process.send_signal(self.stop_signal)
        self.process.wait()

    def discard(self) -> None:
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def disk_bytes(self) -> int:
        return int(shell('du -s -B1 --exclude=ids "$1"', self.folder).split()[0])

    def anonymous_bytes(self) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("RssAnon:")[1].split()[0]) * 1024


class Dimkey(Server):
    name = backend = "dimkey"
    ready_text = "listening on"
    tls_ca: Path | None = None
    """What clients trust, if the options turn TLS on."""

    def command(self) -> list[str]:
        return [str(DIMKEY), "serve", "--create", f"--data={self.data}", f"--listen={self.address}"]

    def run(self, *arguments: object) -> str:
        """Runs the `dimkey` command against this server, and gives its stdout."""
        security = [f"--tls-ca={self.tls_ca}"] if self.tls_ca else []
        return shell('"$@"', DIMKEY, *arguments, f"--server={self.address}", *security)

    def counters(self) -> list[dict[str, Any]]:
        return list(json.loads(self.run("counters", "--json")))

    def settle(self) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while any(counter["backlog"] for counter in self.counters()):
            if time.monotonic() > deadline:
                raise RuntimeError("dimkey's background work does not end")
            time.sleep(0.05)


class Redis(Server):
    name = backend = "redis"
    ready_text = "Ready to accept connections"
    program = "redis-server"

    def prepare(self) -> None:
        ensure_packages("redis-server")

    def command(self) -> list[str]:
        # With no snapshots and no rewriting of its log, it has no background work at all.
        durability = ["--appendonly", "yes", "--appendfsync", "always"]
        no_background = ["--save", "", "--auto-aof-rewrite-percentage", "0"]
        listen = ["--bind", "127.0.0.1", "--port", str(self.port)]
        return [self.program, *listen, *durability, *no_background]


class Valkey(Redis):
    name = "valkey"
    program = str(CACHE / "valkey/bin/valkey-server")

    def prepare(self) -> None:
        if Path(self.program).exists():
            return
        if not shutil.which("micromamba"):
            raise RuntimeError("Valkey needs micromamba: install it, or use --peers redis,postgres")
        note("installing: valkey-server")
        shell('micromamba create -q -y -p "$1" -c conda-forge valkey-server', CACHE / "valkey")


class Postgres(Server):
    """Its database is `postgres` and its user `bench`, with no password."""

    name = backend = "postgres"
    ready_text = "ready to accept connections"
    stop_signal = signal.SIGINT
    user = "postgres" if os.geteuid() == 0 else None

    def prepare(self) -> None:
        ensure_packages("postgresql")
        self.programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        if self.user:
            shutil.chown(self.folder, self.user)
        initdb = [f"{self.programs}/initdb", "--no-sync", "--locale=C", "--encoding=UTF8"]
        subprocess.run(
            [*initdb, "--auth=trust", "--username=bench", str(self.data)],
            cwd=self.folder,
            user=self.user,
            check=True,
            stdout=subprocess.DEVNULL,
        )

    def command(self) -> list[str]:
        settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
            "shared_buffers": "4GB",
            "max_wal_size": "16GB",
            "checkpoint_timeout": "1h",
            "autovacuum": "off",
        }
        flags = [f"--{name}={value}" for name, value in settings.items()]
        return [str(self.programs / "postgres"), "-D", str(self.data), *flags]

    def sql(self, script: str) -> str:
        """Runs a psql script, and gives its rows without headers."""
        address = f"postgresql://bench@{self.address}/postgres"
        return shell('psql -XqAt -v ON_ERROR_STOP=1 "$1" <<<"$2"', address, script)

    def settle(self) -> None:
        self.sql("VACUUM ANALYZE; CHECKPOINT;")
