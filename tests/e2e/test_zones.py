"""Named time zones follow the system's zone files."""

import random
import subprocess
import zoneinfo
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

ZONE_FILES = Path("/usr/share/zoneinfo")
ZIC = "/usr/sbin/zic"
# Their rules changed after 2022, or are odd: negative summer time, half hours, a day left out.
ZONES = [
    "America/Mexico_City",
    "Africa/Cairo",
    "Asia/Almaty",
    "America/Asuncion",
    "America/Nuuk",
    "Europe/Dublin",
    "Africa/Casablanca",
    "Australia/Lord_Howe",
    "Pacific/Apia",
    "Asia/Gaza",
    "US/Eastern",
]


def instants(command, zone, times, *options, **how):
    """Each local time in UTC, or None where it is refused."""
    name = f"t{random.getrandbits(64)}"
    command("create", name, "--key", "row:int32", "--attr", "time:timestamp", **how)
    rows = "".join(f"{row},{time}\n" for row, time in enumerate(times))
    words = ("load", name, "-", "--key", "row", "--timezone", zone, *options)
    command(*words, input="row,time\n" + rows, **how)
    read = {row["row"]: row["time"] for row in command("export", name, **how).rows()}
    return [read.get(str(row)) for row in range(len(times))]


def expected(local, zone):
    first, second = (local.replace(tzinfo=zone, fold=fold) for fold in (0, 1))
    if first.utcoffset() != second.utcoffset():
        return None
    return first.astimezone(UTC).isoformat().replace("+00:00", "Z")


def sample_times(zone, chance):
    """Some of any year, and each half hour around the changes of some years."""
    times = [
        datetime(2, 1, 1) + timedelta(seconds=chance.randrange(315 * 10**9)) for _ in range(50)
    ]
    for year in (1945, 2011, 2023, 2024, 2026, 2037, 2038, 2100, 2799, 3001, 9998):
        for day in (datetime(year, 1, 1) + timedelta(days=n) for n in range(365)):
            if zone.utcoffset(day) != zone.utcoffset(day + timedelta(days=1)):
                times += [day + timedelta(minutes=30 * n) for n in range(-4, 54)]
    return times


@pytest.mark.parametrize("name", ZONES)
def test_times_are_read_as_python_reads_them(dimkey, tmp_path, name):
    with (ZONE_FILES / name).open("rb") as file:
        zone = zoneinfo.ZoneInfo.from_file(file)
    times = sample_times(zone, random.Random(name))
    read = instants(dimkey, name, times, "--rejects", tmp_path / "rejects.csv")
    assert dict(zip(times, read, strict=True)) == {time: expected(time, zone) for time in times}


def test_files_without_future_transitions_are_read_alike(dimkey, tmp_path):
    """Other systems than Debian leave all times since a zone's last reform to its rule."""
    folder = tmp_path / "zones"
    subprocess.run([ZIC, "-b", "slim", "-d", folder, ZONE_FILES / "tzdata.zi"], check=True)
    times = ["2026-01-15 12:00", "2026-07-15 12:00"]
    read = instants(dimkey, "Europe/Dublin", times, env={"TZDIR": str(folder)})
    assert read == ["2026-01-15T12:00:00Z", "2026-07-15T11:00:00Z"]


def test_mexico_city_has_no_summer_time(dimkey):
    assert instants(dimkey, "America/Mexico_City", ["2026-07-01 12:00"]) == ["2026-07-01T18:00:00Z"]


@pytest.mark.parametrize(
    "name",
    [
        "localtime",
        "right/Europe/Paris",
        "Europe",
        "Europe/../Asia/Tokyo",
        "/etc/localtime",
        "CET-1CEST",
    ],
)
def test_only_a_zones_own_name_is_taken(dimkey, name):
    dimkey("create", "d", "--key", "time:timestamp")
    assert "is not a time zone" in dimkey("get", "d", "2026-01-01", "--timezone", name, code=1).err


def test_a_server_follows_an_upgrade_of_the_zone_files(start_server, bare, tmp_path):
    folder = tmp_path / "zones"
    folder.mkdir()

    def install(version, offset):
        (folder / "tzdata.zi").write_text(f"# version {version}\nZ Test/Island {offset} - ISL\n")
        subprocess.run([ZIC, "-d", folder, folder / "tzdata.zi"], check=True)

    install("2030a", 3)
    server = start_server(env={"TZDIR": str(folder)})
    assert "tzdata 2030a" in server.log.read_text()
    for version, offset in (("2030a", 3), ("2030b", 5), ("2030c", 4)):
        install(version, offset)
        assert f"tzdata {version}" in bare("--version", env={"TZDIR": str(folder)}).out
        read = instants(server.command, "Test/Island", ["2026-07-01 12:00"])
        assert read == [f"2026-07-01T0{12 - offset}:00:00Z"]
