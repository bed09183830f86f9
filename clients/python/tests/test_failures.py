"""Restarts, silence, several addresses, threads and processes."""

import multiprocessing
import pickle
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import dimkey
import pyarrow as pa
import pytest
from conftest import members

MANY = [f"key-{number}" for number in range(100_000)]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_stream_survives_a_restart(server, client, trees, how):
    def frames():
        for start in range(0, len(MANY), 200):
            if start in (20_000, 70_000):
                server.restart(how)
            yield {"t": MANY[start : start + 200]}

    keyed = client.assign_batches(frames(), {"tree": "t"})
    assert [id for frame in keyed for id in frame["tree_sk"]] == list(range(1, len(MANY) + 1))
    assert members(client, "tree") == len(MANY)


def test_every_kind_of_call_waits_for_a_server_that_is_down(server, client, trees):
    calls = [
        lambda: trees.get_or_create(["oak"]) == [1],
        lambda: trees.lookup(MANY) == [None] * len(MANY),
        lambda: trees.get_or_create(MANY, dry_run=True).new_keys == len(MANY),
        lambda: len(client.export("tree")) == 2,
        lambda: client.next("invoice", create=True) == range(1, 2),
    ]
    for call in calls:
        server.stop()
        starter = threading.Timer(0.1, server.start)
        starter.start()
        try:
            assert call()
        finally:
            starter.join()


def test_a_silent_server_ends_every_kind_of_call(server, trees):
    with dimkey.connect(server.address, timeout=0.5) as client:
        hasty = client.dimension("tree")
        calls = [
            lambda: hasty.lookup(["oak"]),
            lambda: hasty.lookup(MANY),
            lambda: hasty.get_or_create(MANY, dry_run=True),
            lambda: client.export("tree"),
        ]
        with server.silenced():
            for call in calls:
                with pytest.raises(dimkey.UnavailableError, match=f"0.5 s.*{server.address}"):
                    call()


def test_a_slow_caller_is_not_a_silent_server(server, trees):
    def frames():
        for key in MANY[:400]:
            threading.Event().wait(2.5 if key == MANY[350] else 0)
            yield {"t": [key]}

    with dimkey.connect(server.address, timeout=2) as client:
        assert len(list(client.assign_batches(frames(), {"tree": "t"}))) == 400


def test_it_moves_past_dead_and_silent_addresses(server, trees):
    with socket.socket() as dead, socket.create_server(("127.0.0.1", 0)) as silent:
        dead.bind(("127.0.0.1", 0))
        others = [f"127.0.0.1:{each.getsockname()[1]}" for each in (dead, silent)]
        with dimkey.connect(",".join([*others, server.address]), timeout=4.5) as client:
            for _ in range(3):
                assert client.dimension("tree").get_or_create(MANY)[-1] == len(MANY)
        with pytest.raises(dimkey.UnavailableError, match=others[0]):
            dimkey.connect(",".join(others), timeout=0.5)


def test_another_store_at_the_same_address_is_refused(server, client, trees, tmp_path):
    server.data = tmp_path / "other"
    server.restart()
    for call in (lambda: client.dimension("tree", create=True), lambda: trees.lookup(MANY)):
        with pytest.raises(dimkey.WrongIdentityError):
            call()
    with pytest.raises(dimkey.WrongIdentityError):
        dimkey.connect(server.address, store_id=client.store_id)


def test_settings(server, monkeypatch):
    with pytest.raises(dimkey.InvalidError, match="DIMKEY_SERVER"):
        dimkey.connect()
    with pytest.raises(dimkey.InvalidError, match="not HOST:PORT"):
        dimkey.connect("127.0.0.1")
    monkeypatch.setenv("DIMKEY_SERVER", server.address)
    with socket.socket() as proxy:
        proxy.bind(("127.0.0.1", 0))
        monkeypatch.setenv("grpc_proxy", f"http://127.0.0.1:{proxy.getsockname()[1]}")
        monkeypatch.setenv("no_grpc_proxy", "")
        client = dimkey.connect(timeout=5)
    client.close()
    with pytest.raises(dimkey.InvalidError, match="closed"):
        client.counters()


def test_threads_share_a_client(client, trees):
    orders = [MANY, MANY[::-1], pa.array(MANY), MANY[:100]]
    with ThreadPoolExecutor(4) as pool:
        forward, backward, arrow, few = pool.map(trees.get_or_create, orders)
    assert forward == backward[::-1] == arrow.to_pylist() and few == forward[:100]
    assert sorted(forward) == list(range(1, len(MANY) + 1))


def test_handles_and_errors_cross_to_spawned_workers(client, trees):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(trees.get_or_create, ["oak", "elm"]).result() == [1, 2]
        error = pool.submit(trees.lookup, ["oak", "yew"], on_miss="fail").exception()
    assert (type(error), error.code, error.row) == (dimkey.NotFoundError, "NOT_FOUND", 2)
    assert pickle.loads(pickle.dumps(client)).store_id == client.store_id


FORKING = """
import os, sys, dimkey

def in_child(work):
    if (child := os.fork()) == 0:
        try:
            print(work(), flush=True)
        except dimkey.ForkError as error:
            print(error, flush=True)
        os._exit(0)
    os.waitpid(child, 0)

def connect_and_assign():
    return dimkey.connect(sys.argv[1]).dimension("tree").get_or_create(["oak"])

in_child(connect_and_assign)
with dimkey.connect(sys.argv[1]) as client:
    trees = client.dimension("tree")
    trees.lookup(["oak"] * 50000)
    in_child(lambda: trees.get_or_create(["elm"]))
    in_child(connect_and_assign)
    print(trees.get_or_create(["ash"]))
"""


def test_a_forked_child_works_or_says_why_not(server, trees):
    line = [sys.executable, "-c", FORKING, server.address]
    before, inherited, fresh, parent = subprocess.check_output(line, timeout=60).splitlines()
    assert (before, parent) == (b"[1]", b"[2]")
    assert inherited == fresh and b"forked" in fresh and b"spawn" in fresh
