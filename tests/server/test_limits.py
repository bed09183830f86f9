"""Overload gets a quick refusal or back-pressure, and memory stays within its budget."""

import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest
from harness import CHECK, WATCH, Code, Stream, keys, packed_keys, refused, request_of, wait_until

HTTP = ("--http", "127.0.0.1:0")


def peak_bytes(server):
    """Of resident memory, less the program's own files."""
    lines = Path(f"/proc/{server.process.pid}/status").read_text().splitlines()
    figures = {line.split(":")[0]: int(line.split()[1]) for line in lines if line.endswith("kB")}
    return (figures["VmHWM"] - figures["RssFile"]) << 10


def test_calls_past_the_limit_are_refused_until_one_ends(serve):
    server = serve("--max-calls", "3", *HTTP)
    client = server.client()
    watches = [client.start(WATCH, [b""]) for _ in range(3)]
    for watch in watches:
        next(watch)
    extra = [client.start(CHECK, [b""]) for _ in range(100)]
    for call in extra:
        with refused(Code.UNAVAILABLE, "--max-calls"):
            next(call)
    assert server.metrics()["dimkey_overload_refusals_total"] == 100
    watches[0].cancel()
    wait_until(lambda: client.channel.unary_unary(f"/{CHECK}").future(b"").code() == Code.OK)


def test_unary_calls_reuse_their_threads(server):
    client = server.client()
    for _ in range(300):
        client.call(CHECK)
    threads = Path(f"/proc/{server.process.pid}/task").glob("*/comm")
    assert 1 <= [each.read_text() for each in threads].count("dimkey-call\n") <= 10


def test_a_message_past_the_limit_is_refused(server):
    client = server.client()
    with refused(Code.RESOURCE_EXHAUSTED, "16777216"):
        list(client.start("Keys/Assign", [bytes((16 << 20) + 1)]))
    client.call(CHECK)


@pytest.mark.unsanitized
def test_a_huge_message_is_not_buffered(serve):
    server = serve("--memory", "128M")
    with refused(Code.RESOURCE_EXHAUSTED):
        list(server.client().start("Keys/Assign", [bytes(400 << 20)]))
    assert peak_bytes(server) < 128 << 20
    server.client().call(CHECK)


def test_a_message_too_large_for_the_budget_names_the_way_out(serve):
    with refused(Code.RESOURCE_EXHAUSTED, "--memory"):
        list(serve("--memory", "64M").client().start("Keys/Assign", [bytes(8 << 20)]))


def test_silent_callers_are_dropped(serve):
    client = serve("--idle-timeout", "300ms", "--stall-timeout", "300ms").client()
    for method in ["Keys/AssignStream", "Keys/Preview", "Keys/Assign"]:
        with refused(Code.UNAVAILABLE, "no request came"):
            next(Stream(client, method).replies)


@pytest.mark.unsanitized
def test_a_slow_reader_is_held_back_then_dropped_while_others_are_served(serve):
    server = serve("--stall-timeout", "1", "--memory", "128M", *HTTP)
    client = server.client(options=[("grpc.http2.bdp_probe", 0)])
    client.create("order", "TYPE_INT64")
    request = request_of("Keys/LookupStream", requests=[packed_keys("order", range(100_000))])
    unread = client.start("Keys/LookupStream", itertools.repeat(request.SerializeToString(), 2000))
    wait_until(lambda: server.metrics()["dimkey_open_calls"] == 1)
    server.client().call("Keys/Assign", **keys("order", "1"))
    wait_until(lambda: server.metrics()["dimkey_open_calls"] == 0)
    assert (
        server.metrics()['dimkey_received_bytes_total{method="dimkey.v1.Keys/LookupStream"}'] < 2e7
    )
    assert peak_bytes(server) < 128 << 20
    with refused(Code.UNAVAILABLE, "unread"):
        list(unread)


def is_overload(failure):
    """Our own refusal, or the reset with which gRPC keeps to its quota."""
    is_ours = "dimkey-error-bin" in dict(failure.trailing_metadata() or ())
    is_reset = failure.code() == Code.RESOURCE_EXHAUSTED and not is_ours
    return failure.code() == Code.UNAVAILABLE or is_reset


@pytest.mark.unsanitized
def test_256_clients_are_served_within_the_budget(serve):
    server = serve("--memory", "256M")
    server.client().create("order", "TYPE_INT64")
    count, rounds = 50_000, 6
    request = request_of("Keys/AssignStream", requests=[packed_keys("order", range(count))])
    message = request.SerializeToString()
    expected = b"".join(number.to_bytes(8, "little") for number in range(1, count + 1))
    together = threading.Barrier(256)

    def load(client):
        together.wait(60)
        left, deadline = rounds, time.monotonic() + 120
        while time.monotonic() < deadline:
            try:
                for answer in client.start("Keys/AssignStream", [message] * left):
                    assert all(reply.results[0].ids.data == expected for reply in answer.replies)
                    left -= len(answer.replies)
                return left
            except grpc.RpcError as failure:
                assert is_overload(failure), failure
        return left

    with ThreadPoolExecutor(256) as pool:
        assert list(pool.map(load, [server.client() for _ in range(256)])) == [0] * 256
    assert peak_bytes(server) < 256 << 20
