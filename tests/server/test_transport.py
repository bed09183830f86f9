"""The conventions of every call, and the places where gRPC's defaults would break them."""

import shutil
import signal
import subprocess
import threading
import time

import grpc
import pytest
from google.protobuf import descriptor_pb2, message_factory
from harness import (
    CHECK,
    FILES,
    METHODS,
    POOL,
    WATCH,
    Code,
    Stream,
    ids_of,
    keys,
    packed_keys,
    refused,
    request_of,
    run,
    wait_until,
)

SERVING = 1


def error_trailer(failure):
    error = message_factory.GetMessageClass(POOL.FindMessageTypeByName("dimkey.v1.Error"))
    return error.FromString(dict(failure.trailing_metadata())["dimkey-error-bin"])


def test_a_bad_row_is_named_in_the_message_and_the_trailer(server):
    client = server.client()
    client.create("store_number", "TYPE_INT64")
    with refused(Code.INVALID_ARGUMENT, "row 2: ") as caught:
        client.call("Keys/Assign", **keys("store_number", "7", "é" * 9000))
    error = error_trailer(caught.value)
    assert (error.code, error.row) == (1, 2)
    assert caught.value.details() == f"row 2: {error.message}"
    assert ids_of(client.call("Keys/Assign", **keys("store_number", "9"))) == [1]


def test_a_stream_answers_all_that_came_before_its_failure(server):
    client = server.client()
    client.create("tree")
    requests = [keys("tree", f"key {number}") for number in range(200)] + [keys("absent", "x")] * 9
    messages = [request_of("Keys/AssignStream", requests=[each]) for each in requests]
    ids = []
    with refused(Code.NOT_FOUND, "absent"):
        for message in client.start("Keys/AssignStream", [m.SerializeToString() for m in messages]):
            ids += [ids_of(reply)[0] for reply in message.replies]
    assert ids == list(range(1, 201))


def test_bad_messages_are_refused_and_the_server_stays_up(server):
    client = server.client()
    for messages, code, fragment in [
        ([b"\xff\xff"], Code.INVALID_ARGUMENT, "not a valid dimkey.v1.KeyRequest"),
        ([b"\xf8\x07\x01"], Code.UNIMPLEMENTED, "field 127"),
        ([], Code.INVALID_ARGUMENT, "without a request"),
    ]:
        with refused(code, fragment):
            list(client.start("Keys/Assign", messages))
    with refused(Code.UNIMPLEMENTED, "/dimkey.v1.Keys/Guess"):
        client.channel.unary_unary("/dimkey.v1.Keys/Guess")(b"")
    assert client.call(CHECK).status == SERVING


def test_another_store_refuses_a_pinned_call(server, store):
    own = server.client().call("Catalog/GetStore").id
    server.client(metadata=[("dimkey-store-id", own.upper())]).call("Catalog/List")
    other = "00000000-0000-4000-8000-000000000000"
    with refused(Code.FAILED_PRECONDITION, own):
        server.client(metadata=[("dimkey-store-id", other)]).call("Catalog/List")
    server.stop()
    assert own in run("serve", "--data", store, "--store-id", other, code=1).stderr


def test_the_largest_batch_has_a_reply_that_a_default_client_takes(server):
    client = server.client()
    client.create("order", "TYPE_INT64")
    reply = client.call("Keys/Assign", **packed_keys("order", range(500_000)))
    assert reply.results[0].created == 500_000


def test_a_cancelled_input_is_not_taken_for_a_whole_one(server):
    client = server.client()
    client.create("tree")
    stream = Stream(client, "Keys/Preview")
    stream.send(keys=keys("tree", "oak"))
    wait_until(lambda: server.metrics()["dimkey_open_calls"] == 1)
    stream.replies.cancel()
    cancelled = 'dimkey_calls_total{method="dimkey.v1.Keys/Preview",outcome="cancelled"}'
    wait_until(lambda: cancelled in server.metrics())


def test_calls_that_time_out_at_any_point_leave_ids_dense(server):
    client = server.client()
    client.create("tree")
    for number in range(200):
        message = request_of("Keys/Assign", **keys("tree", str(number))).SerializeToString()
        client.start("Keys/Assign", [message], timeout=number * 1e-5).code()
    ids = ids_of(client.call("Keys/Assign", **keys("tree", *map(str, range(200)))))
    assert sorted(ids) == list(range(1, 201))
    wait_until(lambda: server.metrics()["dimkey_open_calls"] == 0)


def test_frequent_pings_do_not_end_a_stream(server):
    options = [("grpc.keepalive_time_ms", 100), ("grpc.http2.max_pings_without_data", 0)]
    watch = server.client(options=options).start(WATCH, [b""], timeout=4.5)
    assert next(watch).status == SERVING
    with refused(Code.DEADLINE_EXCEEDED):
        next(watch)


def test_health_knows_the_services(server):
    client = server.client()
    assert client.call(CHECK, service="dimkey.v1.Keys").status == SERVING
    with refused(Code.NOT_FOUND):
        client.call(CHECK, service="dimkey.v1.Locks")
    watch = client.start(WATCH, [request_of(WATCH, service="other").SerializeToString()])
    assert next(watch).status == 3
    watch.cancel()
    wait_until(lambda: server.metrics()["dimkey_open_calls"] == 0)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_port_in_use_is_refused(server, tmp_path, host):
    second = ("serve", "--data", tmp_path / "second", "--create")
    taken = f"{host}:{server.address.split(':')[1]}"
    assert "Address already in use" in run(*second, "--listen", taken, code=1).stderr
    failure = run(*second, "--listen", "127.0.0.1:0", "--http", taken, code=1)
    assert "Address already in use" in failure.stderr


@pytest.mark.parametrize("address", ["7411", "127.0.0.1", ":7411", "127.0.0.1:65536", "a:b"])
def test_an_address_needs_a_host_and_a_port(store, address):
    assert "HOST:PORT" in run("serve", "--data", store, "--listen", address, code=2).stderr


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_stop_keeps_what_was_answered_and_lets_streams_retry(serve, stop):
    server = serve()
    client = server.client()
    client.create("tree")
    idle, busy = Stream(client, "Keys/LookupStream"), Stream(client, "Keys/AssignStream")
    idle.ask(requests=[keys("tree", "0")])
    threading.Timer(0.1, server.process.send_signal, [stop]).start()
    answered = 0
    deadline = time.monotonic() + 20
    with refused(Code.UNAVAILABLE, "stopping"):
        while time.monotonic() < deadline:
            busy.ask(requests=[keys("tree", str(answered))])
            answered += 1
    with refused(Code.UNAVAILABLE, "stopping"):
        next(idle.replies)
    assert server.process.wait(20) == 0
    assert serve().client().call("Catalog/Counters").counters[0].members == answered


def test_options_come_from_a_file_and_the_command_line_wins(serve, store, tmp_path):
    config = tmp_path / "serve.conf"
    lines = ["\ufeff# a comment", f'data = "{store}"', "create = true", "", "listen = 127.0.0.1:0"]
    config.write_text("\r\n".join([*lines, "memory = 64M  # small", "log-format = json"]))
    server = serve("--config", config, "--memory", "96M", "--http", "127.0.0.1:0", usual=())
    assert server.metrics()["dimkey_memory_budget_bytes"] == 96 << 20
    assert server.log.startswith("{")
    config.write_text("\n".join([*lines, "memroy = 64M"]))
    assert "line 6: no such option 'memroy'" in run("serve", "--config", config, code=2).stderr


@pytest.mark.parametrize("version", ["v1", "v1alpha"])
def test_reflection_gives_the_real_files(server, version):
    method = f"grpc.reflection.{version}.ServerReflection/ServerReflectionInfo"
    ask = Stream(server.client(), method).ask
    listed = {service.name for service in ask(list_services="").list_services_response.service}
    assert listed == {method.containing_service.full_name for method in METHODS.values()}
    for file in FILES:
        symbols = [f"{file.package}.{each.name}" for each in [*file.message_type, *file.service]]
        questions = [{"file_containing_symbol": symbol} for symbol in symbols]
        for question in [{"file_by_filename": file.name}, *questions]:
            sent = ask(**question).file_descriptor_response.file_descriptor_proto
            first, *rest = map(descriptor_pb2.FileDescriptorProto.FromString, sent)
            assert first == file
            assert set(file.dependency) <= {each.name for each in rest}
    assert ask(file_containing_symbol="dimkey.v1.Key").error_response.error_code == 5


@pytest.mark.skipif(not shutil.which("grpcurl"), reason="grpcurl is not installed")
def test_grpcurl_lists_describes_and_calls(server):
    def grpcurl(*words, data="{}"):
        flags = ["-plaintext", *([] if words[0] in ("list", "describe") else ["-d", data])]
        return subprocess.check_output(["grpcurl", *flags, server.address, *words], text=True)

    assert "dimkey.v1.Keys" in grpcurl("list").split()
    assert "made on first sight" in grpcurl("describe", "dimkey.v1.Keys.Assign")
    grpcurl("dimkey.v1.Catalog/Create", data='{"spec": {"name": "tree"}}')
    request = '{"batches": [{"dimension": "tree", "parts": [{"values": [{"text": "oak"}]}]}]}'
    assert '"integer": "1"' in grpcurl("dimkey.v1.Keys/Assign", data=request)


@pytest.mark.parametrize("kind", [grpc.Compression.Gzip, grpc.Compression.Deflate])
def test_compression_is_refused(server, kind):
    with refused(Code.UNIMPLEMENTED, "is disabled"):
        list(server.client().start("Keys/Lookup", [bytes(64 << 20)], compression=kind))
