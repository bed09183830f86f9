"""After a write error, no slow client keeps the store from being reopened."""

import subprocess
import time

import pytest
from rig.machine import Machine, serving

# More than pipes and flow control hold, so that the call has begun and cannot end.
ROWS = ("k,id\n" + "".join(f"{n:01000},{n}\n" for n in range(1, 40_001))).encode()
UPLOADS = {
    "load": ("load", "d", "-", "--key", "k", "--attr", "note=id"),
    "import": ("import", "d", "-", "--key", "k", "--id", "id"),
    "preview": ("assign", "-", "--key", "d=k", "--dry-run"),
}


def fail_a_write_and_recover(machine, server):
    machine.full_flag.write_text("")
    server.command("next", "probe", "--create", code=1)
    machine.full_flag.unlink()
    deadline = time.monotonic() + 20
    while server.command("next", "probe", "--create", code=None).code != 0:
        assert time.monotonic() < deadline, "the store was not reopened"


@pytest.mark.parametrize("name", UPLOADS)
def test_an_upload_that_has_stalled_gives_way(tmp_path, name):
    machine = Machine(tmp_path)
    with serving(machine.data, machine.environment(), memory="1G") as (server, client):
        server.command("create", "d", "--attr", "note")
        upload = server.command.start(*UPLOADS[name], stdin=subprocess.PIPE, stderr=subprocess.PIPE)
        try:
            upload.stdin.write(ROWS)
            upload.stdin.flush()
            fail_a_write_and_recover(machine, server)
            _, message = upload.communicate(timeout=60)
        finally:
            upload.kill()
        assert upload.returncode == 75 and b"being reopened" in message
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
