"""A dimension that has had very many loads."""

import re
from pathlib import Path

import pytest
from harness import run

# One round fills the record of recent times, so every window of this many is alike.
ROUND = 448


def texts(*values):
    return {"values": [{"text": value} for value in values]}


def time_of(number, later_micros=0):
    """Unevenly apart, as loads are."""
    micros = number * 7919 % 1000 * 997 + later_micros
    minutes, seconds = divmod(number, 60)
    return f"2024-01-01T{minutes // 60:02}:{minutes % 60:02}:{seconds:02}.{micros:06}Z"


def load(client, at, full=False, **sizes):
    client.call(
        "History/Load",
        options={"dimension": "shop", "attributes": ["size"], "at": at, "full": full},
        parts=[texts(*sizes)],
        observations={"attributes": [texts(*sizes.values())]},
        last=True,
    )


def written_bytes(server):
    return int(re.search(r"wchar: (\d+)", Path(f"/proc/{server.process.pid}/io").read_text())[1])


def versions(*store):
    lines = run("export", "shop", "--history", *store).stdout.splitlines()
    rows = [dict(zip(lines[0].split(","), line.split(","), strict=True)) for line in lines[2:]]
    return sorted((row["key"], row["size"], row["valid_from"], row["valid_to"]) for row in rows)


@pytest.mark.parametrize("full", [False, True], ids=["plain", "full"])
def test_a_late_load_writes_no_more_than_an_early_one(serve, tmp_path, full):
    server = serve()
    client = server.client()
    served = ("--server", server.address)
    run("create", "shop", "--attr", "size:text:history", *served)
    written = []
    for first in range(0, 4 * ROUND, ROUND):
        before = written_bytes(server)
        for number in range(first, first + ROUND):
            load(client, time_of(number), full, a="small", b="small")
        written.append(written_bytes(server) - before)
    assert written[-1] < 1.5 * written[0]

    # Late rows fall between loads whose times have long been archived.
    load(client, time_of(11, 1), a="large", c="large")
    late, following = time_of(11, 1), time_of(12)
    found = versions(*served)
    assert [version[:3] for version in found if version[1] == "large"] == [
        ("a", "large", late),
        ("c", "large", found[-1][2]),
    ]
    assert (found[0][3], found[-1][3] == following) == (following, full)

    run("verify", *served)
    run("backup", tmp_path / "backup", *served)
    restored = ("--data", tmp_path / "restored")
    run("restore", tmp_path / "backup", *restored)
    run("verify", *restored)
    run("repair", tmp_path / "repaired", *restored, code=0)
    assert versions("--data", tmp_path / "repaired") == found
