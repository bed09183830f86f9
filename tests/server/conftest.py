import pytest

pytest.register_assert_rewrite("harness")

from harness import Server  # noqa: E402


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def serve(tmp_path, store):
    """Starts servers on `store`. Each must stop cleanly at the end of the test."""
    servers = []

    def start(*arguments, usual=("--data", store, "--create", "--listen", "127.0.0.1:0")):
        servers.append(Server(tmp_path / f"server-{len(servers)}.log", [*usual, *arguments]))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def server(serve):
    return serve("--http", "127.0.0.1:0")
