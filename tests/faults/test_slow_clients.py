"""After a write error, no slow client keeps the store from being reopened."""

import subprocess
import threading
import time

import grpc
import pytest
from dimkey.v1 import history_pb2, keys_pb2, transfer_pb2
from rig.machine import Machine, serving

# More than pipes and flow control hold, so that the call has begun and cannot end.
ROWS = ("k,id\n" + "".join(f"{n:01000},{n}\n" for n in range(1, 40_001))).encode()
KEYS = [{"values": [{"text": "k" * 1000}] * 500}]
# Messages of which any number may be sent.
UPLOADS = {
    "History/Load": history_pb2.LoadRequest(options={"dimension": "d"}, parts=KEYS),
    "Transfer/Import": transfer_pb2.ImportRequest(
        options={"dimension": "d"}, parts=KEYS, ids={"values": [{"integer": 7}] * 500}
    ),
    "Keys/Preview": keys_pb2.PreviewRequest(keys={"batches": [{"dimension": "d", "parts": KEYS}]}),
}


def fail_a_write_and_recover(machine, server):
    machine.full_flag.write_text("")
    server.command("next", "probe", "--create", code=1)
    machine.full_flag.unlink()
    deadline = time.monotonic() + 20
    while server.command("next", "probe", "--create", code=None).code != 0:
        assert time.monotonic() < deadline, "the store was not reopened"


@pytest.mark.parametrize("method", UPLOADS)
def test_an_upload_that_has_stalled_gives_way(tmp_path, method):
    stalled, over = threading.Event(), threading.Event()

    def messages():
        yield from [UPLOADS[method].SerializeToString()] * 80
        stalled.set()
        over.wait()

    machine = Machine(tmp_path)
    with (
        serving(machine.data, machine.environment(), memory="1G") as (server, client),
        grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as channel,
    ):
        server.command("create", "d", "--attr", "note")
        upload = channel.stream_unary(f"/dimkey.v1.{method}").future(messages())
        try:
            assert stalled.wait(60)
            fail_a_write_and_recover(machine, server)
            failure = upload.exception(60)
        finally:
            over.set()
        assert failure.code() == grpc.StatusCode.UNAVAILABLE
        assert "being reopened" in failure.details()
        assert client.dimension("d").get_or_create(["a"]) == [1]


@pytest.mark.parametrize("words", [("export", "d"), ("backup", "-")], ids=lambda words: words[0])
def test_a_download_that_has_stalled_gives_way(tmp_path, words):
    machine = Machine(tmp_path)
    with serving(machine.data, machine.environment(), memory="1G") as (server, _):
        server.command("import", "d", "-", "--create", "--key", "k", "--id", "id", input=ROWS)
        download = server.command.start(*words, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        try:
            assert download.stdout.read(1)
            fail_a_write_and_recover(machine, server)
            _, message = download.communicate(timeout=60)
        finally:
            download.kill()
        assert download.returncode == 75 and b"being reopened" in message
