"""Real servers, from the command at $DIMKEY, on loopback."""

import os
import signal
import subprocess
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import dimkey
import pytest

ROOT = Path(__file__).parents[3]
EXAMPLES = ROOT / "clients/python/examples"


class Server:
    def __init__(self, data, *flags, **environment):
        self.data, self.flags, self.environment = data, flags, environment
        self.address = "127.0.0.1:0"
        self.start()

    def start(self):
        line = ["serve", "--create", "--data", self.data, "--listen", self.address, *self.flags]
        self.process = subprocess.Popen(
            [os.environ["DIMKEY"], *line],
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | self.environment,
        )
        ready = self.process.stdout.readline()
        assert ready.startswith("listening on "), "the server did not start"
        self.address = ready.split()[-1]

    def stop(self, how=signal.SIGKILL):
        self.process.send_signal(how)
        self.process.wait()
        self.process.stdout.close()

    def restart(self, how=signal.SIGKILL):
        self.stop(how)
        self.start()

    @contextmanager
    def silenced(self):
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    @contextmanager
    def restarted_when(self, condition, then):
        """Restarts the server while the body runs, as soon as `condition()` holds."""
        ended, restarted = threading.Event(), threading.Event()

        def watch():
            while not ended.is_set():
                if condition():
                    self.restart()
                    then()
                    return restarted.set()
                time.sleep(0.002)

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            yield
        finally:
            ended.set()
            watcher.join()
        assert restarted.is_set()


@pytest.fixture(autouse=True)
def no_ambient_settings(monkeypatch):
    for name in ("SERVER", "DATA", "TLS", "TLS_CA", "TLS_CERT", "TLS_KEY", "TOKEN", "TOKEN_FILE"):
        monkeypatch.delenv(f"DIMKEY_{name}", raising=False)


@pytest.fixture
def start_server(tmp_path):
    servers = []

    def start(*flags, **environment):
        servers.append(Server(tmp_path / f"store{len(servers)}", *flags, **environment))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def server(start_server):
    return start_server()


@pytest.fixture
def client(server):
    with dimkey.connect(server.address, timeout=30) as connected:
        yield connected


@pytest.fixture
def client_behind(start_server):
    """A client whose clock is an hour behind its server's."""
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
    server = start_server(LD_PRELOAD=library, FAKETIME="+1h", FAKETIME_DONT_FAKE_MONOTONIC="1")
    with dimkey.connect(server.address, timeout=30) as connected:
        yield connected


@pytest.fixture
def trees(client):
    return client.dimension("tree", create=True)


@pytest.fixture(scope="session")
def spark():
    """Only under spark-submit."""
    from pyspark.sql import SparkSession

    with SparkSession.builder.getOrCreate() as session:
        yield session


def members(client, name):
    return client.counters(name)[0].members
