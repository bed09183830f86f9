"""`now` is the store's, and a clock that is wrong dates nothing in silence."""

import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

pytestmark = pytest.mark.unsanitized

KEY = ("--key", "code")
NOW = ("--at", "now")


def clock(offset=None, file=None):
    """The environment of a process whose clock is off by `offset`, or by what `file` says."""
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
    env = {"LD_PRELOAD": str(library), "FAKETIME_DONT_FAKE_MONOTONIC": "1", "NO_FAKE_STAT": "1"}
    if file is None:
        return env | {"FAKETIME": offset}
    return env | {"FAKETIME_TIMESTAMP_FILE": str(file), "FAKETIME_NO_CACHE": "1"}


def set_offset(file, offset):
    file.with_suffix(".new").write_text(offset)
    os.replace(file.with_suffix(".new"), file)


def load(command, city, *options, **how):
    return command("load", "shop", "-", *KEY, *options, input=f"code,city\nS1,{city}\n", **how)


def city_at(command, time, **how):
    words = ("lookup", "-", "--key", "shop=code", "--attr", "shop.city", "--at", time)
    return command(*words, input="code\nS1\n", **how).rows()[0]["shop_city"]


def create(command):
    command("create", "shop", *KEY, "--attr", "city:history")
    load(command, "Oslo", "--at", "2020-01-01")


def test_a_client_whose_clock_is_behind_gets_the_version_just_loaded(server):
    create(server.command)
    behind = clock("-5m")
    load(server.command, "Lund", *NOW, env=behind)
    assert city_at(server.command, "now", env=behind) == "Lund"
    assert server.command("get", "shop", "S1", *NOW, env=behind).column("city") == ["Lund"]


def test_now_never_falls_before_a_load_that_was_timed_now(dimkey):
    create(dimkey)
    load(dimkey, "Lund", *NOW, env=clock("+30m"))
    assert city_at(dimkey, "now") == "Lund"
    load(dimkey, "Turku", *NOW)
    assert city_at(dimkey, "now") == "Turku"


def test_a_running_server_follows_its_clock_a_little_way_back(start_server, tmp_path):
    offset = tmp_path / "offset"
    set_offset(offset, "+20m")
    command = start_server(env=clock(file=offset)).command
    create(command)
    assert city_at(command, "now") == "Oslo"
    load(command, "Lund", *NOW)
    set_offset(offset, "+0")
    assert city_at(command, "now") == "Lund"


def test_loads_after_one_from_next_year_are_refused_and_the_advice_works(dimkey):
    create(dimkey)
    load(dimkey, "Lund", *NOW, env=clock("+365d"))
    assert city_at(dimkey, "now") == "Lund"
    misdated = dimkey("get", "shop", "S1").column("valid_from")[0]
    for more in ((), ("--dry-run",)):
        refusal = load(dimkey, "Turku", *NOW, *more, code=1).err
        assert "clock" in refusal and f"--at {misdated} --correct" in refusal

    load(dimkey, "Turku", "--at", "2026-06-01")
    load(dimkey, "Turku", "--at", misdated, "--correct")
    assert [city_at(dimkey, time) for time in ("2026-06-02", "now")] == ["Turku", "Turku"]


def test_now_is_the_machines_again_once_the_misdated_dimension_is_dropped(
    start_server, store, dimkey
):
    create(dimkey)
    load(dimkey, "Lund", *NOW, env=clock("+36500d"))
    command = start_server(data=store).command
    assert city_at(command, "now") == "Lund"
    command("drop", "shop", "--confirm", "shop")
    create(command)
    load(command, "Planned", "--at", "2100-01-01")
    assert city_at(command, "now") == "Oslo"


def test_a_dimension_without_history_goes_on_after_a_load_from_next_year(dimkey):
    dimkey("create", "shop", *KEY, "--attr", "city")
    load(dimkey, "Lund", env=clock("+365d"))
    load(dimkey, "Turku")
    assert dimkey("get", "shop", "S1").column("city") == ["Turku"]


def test_a_load_with_a_time_of_its_own_does_not_read_the_clock(dimkey):
    rows = "code,city,since\nS1,Kiel,2019-01-01\nS1,Oslo,2020-01-01\n"
    words = ("load", "shop", "-", *KEY, "--create", "--at-column", "since")
    dimkey(*words, input=rows, env=clock("+365d"))
    load(dimkey, "Lund", *NOW)
    assert city_at(dimkey, "2021-01-01") == "Oslo"
    assert dimkey("export", "shop", "--history").column("valid_from")[-1] < next_month()


def next_month():
    return (datetime.now(UTC) + timedelta(days=30)).isoformat()


@pytest.mark.parametrize("jump", ["+3h", "-3h"])
def test_a_clock_that_jumps_under_a_server_dates_nothing(start_server, tmp_path, jump):
    offset = tmp_path / "offset"
    set_offset(offset, "+0")
    command = start_server(env=clock(file=offset)).command
    create(command)
    command("table", "create", "pages", "--family", "d:3")
    set_offset(offset, jump)
    assert "clock has jumped" in load(command, "Lund", *NOW, code=1).err
    assert "clock has jumped" in command("table", "put", "pages", "r", "d:c=v", code=1).err
    assert "clock has jumped" in command("get", "shop", "S1", *NOW, code=1).err
    load(command, "Lund", "--at", "2021-01-01")
    set_offset(offset, "+0")
    load(command, "Turku", *NOW)
    assert city_at(command, "now") == "Turku"


def test_a_put_after_one_from_next_year_is_refused_and_the_advice_works(dimkey):
    cell = ("pages", "r", "d:c")
    dimkey("table", "create", "pages", "--family", "d:3")
    dimkey("table", "put", "pages", "r", "d:c=ahead", env=clock("+365d"))
    misdated = dimkey("table", "get", *cell).column("timestamp")[0]
    assert misdated in dimkey("table", "put", "pages", "r", "d:c=right", code=1).err
    dimkey("table", "delete", *cell, "--timestamp", misdated)
    dimkey("table", "put", "pages", "r", "d:c=right")
    assert dimkey("table", "get", *cell, "--as-of", next_month()).column("value") == ["right"]
