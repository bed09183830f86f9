"""Fixtures that run the built command, which $DIMKEY names, and its servers."""

import csv
import io
import json
import os
import signal
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest

DIMKEY = os.environ.get("DIMKEY", str(Path(__file__).parents[2] / "build" / "dimkey"))
TIMEOUT_SECONDS = 120


def environment(extra: dict[str, str] | None = None) -> dict[str, str]:
    """Without the caller's own store and credentials."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("DIMKEY_")}
    return kept | (extra or {})


class Result:
    def __init__(self, done: subprocess.CompletedProcess[bytes]) -> None:
        self.code = done.returncode
        self.bytes = done.stdout
        self.out = done.stdout.decode(errors="replace")
        self.err = done.stderr.decode(errors="replace")

    def json(self) -> Any:
        return json.loads(self.out)

    def rows(self, delimiter: str = ",") -> list[dict[str, str]]:
        return list(csv.DictReader(io.StringIO(self.out, newline=""), delimiter=delimiter))

    def column(self, name: str, delimiter: str = ",") -> list[str]:
        return [row[name] for row in self.rows(delimiter)]


class Command:
    """The command with some options that every run gets, such as `--data DIR`."""

    def __init__(self, *options: object) -> None:
        self.options = options

    def line(self, *words: object) -> list[str]:
        return [DIMKEY, *map(str, self.options), *map(str, words)]

    def __call__(
        self,
        *words: object,
        input: str | bytes = b"",
        code: int | None = 0,
        env: dict[str, str] | None = None,
    ) -> Result:
        """Runs it to its end, and checks the exit code unless `code` is None."""
        done = subprocess.run(
            self.line(*words),
            input=input.encode() if isinstance(input, str) else input,
            capture_output=True,
            env=environment(env),
            timeout=TIMEOUT_SECONDS,
        )
        result = Result(done)
        assert code is None or result.code == code, f"exit {result.code}: {result.err}"
        return result

    def start(self, *words: object, env: dict[str, str] | None = None, **popen: Any) -> Any:
        """A running process, which the caller must end."""
        return subprocess.Popen(self.line(*words), env=environment(env), **popen)

    def counter(self, name: str) -> dict[str, Any]:
        return dict(self("counters", name, "--json").json()[0])


class Server:
    """`dimkey serve` on loopback. It keeps its port and its store through restarts."""

    def __init__(self, data: Path, *options: object, env: dict[str, str] | None = None) -> None:
        self.data = data
        self.options = options
        self.env = env
        self.log = data.with_name(data.name + ".log")
        self.address = "127.0.0.1:0"
        self.process: Any = None

    @property
    def command(self) -> Command:
        return Command("--server", self.address)

    def start(self) -> None:
        words = ["serve", "--create", "--listen", self.address, *self.options]
        with self.log.open("ab") as log:
            self.process = Command("--data", self.data).start(
                *words, env=self.env, stdout=subprocess.PIPE, stderr=log, text=True
            )
        line = self.process.stdout.readline()
        assert line.startswith("listening on "), self.log.read_text()
        self.address = line.split()[2]

    def stop(self, number: int = signal.SIGTERM) -> int:
        """Gives the exit code."""
        self.process.send_signal(number)
        self.process.communicate(timeout=TIMEOUT_SECONDS)
        code, self.process = self.process.returncode, None
        return int(code)

    def kill(self) -> None:
        self.stop(signal.SIGKILL)

    def restart(self) -> None:
        """After kill -9, unless it has been stopped."""
        if self.process is not None:
            self.kill()
        self.start()


@pytest.fixture
def bare() -> Command:
    """The command with no store named."""
    return Command()


@pytest.fixture
def store(tmp_path: Path) -> Path:
    """Where the store of `dimkey` lies, once something has made it."""
    return tmp_path / "store"


@pytest.fixture
def dimkey(store: Path) -> Command:
    """The command on an embedded store."""
    return Command("--data", store)


@pytest.fixture
def start_server(tmp_path: Path) -> Iterator[Callable[..., Server]]:
    """start_server(*options, data=None, env=None); those still running are killed at the end."""
    servers: list[Server] = []

    def start(
        *options: object, data: Path | None = None, env: dict[str, str] | None = None
    ) -> Server:
        servers.append(Server(data or tmp_path / f"served-{len(servers)}", *options, env=env))
        servers[-1].start()
        return servers[-1]

    yield start
    for server in servers:
        if server.process is not None:
            server.kill()


@pytest.fixture
def server(start_server: Callable[..., Server]) -> Server:
    return start_server()


@pytest.fixture(params=["embedded", "remote"])
def either(request: pytest.FixtureRequest) -> Command:
    """The command, once on an embedded store and once through a server."""
    if request.param == "embedded":
        return request.getfixturevalue("dimkey")
    return request.getfixturevalue("server").command


@pytest.fixture
def sample_data() -> Path:
    """The folder of public data, which is no part of the repository."""
    if "DIMKEY_SAMPLE_DATA" not in os.environ:
        pytest.skip("$DIMKEY_SAMPLE_DATA is not set")
    return Path(os.environ["DIMKEY_SAMPLE_DATA"])
