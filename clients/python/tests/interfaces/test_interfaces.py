"""One file of flights gets the same ids through every interface, whichever goes first.

It runs under spark-submit, with the Java client's jars at $DIMKEY_JAVA_JARS.
"""

import csv
import os
import random
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dimkey
import polars as pl
import pytest

KEYS = ["carrier=carrier", "plane=tailnum", "airport=origin", "airport=dest", "route=origin,dest"]
KEY_FLAGS = [*(word for key in KEYS for word in ("--key", key)), "--create", "--null", "NA"]
# Each id column, with its dimension and its key's columns.
IDS = {
    "carrier_sk": ("carrier", ["carrier"]),
    "plane_sk": ("plane", ["tailnum"]),
    "origin_sk": ("airport", ["origin"]),
    "dest_sk": ("airport", ["dest"]),
    "route_sk": ("route", ["origin", "dest"]),
}


@dataclass
class Job:
    """Each method keys the file through one interface, and gives its rows."""

    file: Path
    address: str
    spark: Any
    scratch: Path

    def command(self):
        out = self.scratch / "command.csv"
        self._run(os.environ["DIMKEY"], "assign", self.file, "-o", out)
        return read_csv(out)

    def python(self):
        facts = pl.read_csv(self.file, infer_schema=False)
        with dimkey.connect(self.address) as client:
            return client.assign(facts, KEYS, create=True, null="NA").to_dicts()

    def pyspark(self):
        keyed = dimkey.spark.assign(self._facts(), self.address, KEYS, create=True, null="NA")
        return keyed.collect()

    def java_spark(self):
        java, facts = self.spark._jvm.io.dimkey, self._facts()
        keying = java.Keying.of(KEYS[0]).create(True).nullText("NA")
        for key in KEYS[1:]:
            keying = keying.key(key)
        keyed = java.spark.DimkeySpark.assign(facts._jdf, self.address, keying)
        return type(facts)(keyed, self.spark).collect()

    def mapreduce(self):
        jar, out = Path(os.environ["DIMKEY_JAVA_JARS"], "dimkey-mapreduce.jar"), self.scratch / "mr"
        self._run("hadoop", "jar", jar, self.file, out)
        return [row for part in out.glob("part-*") for row in read_csv(part)]

    def _facts(self):
        return self.spark.read.csv(str(self.file), header=True).repartition(2)

    def _run(self, *line):
        subprocess.run([*line, "--server", self.address, *KEY_FLAGS], check=True, timeout=300)


INTERFACES = ["command", "python", "pyspark", "java_spark", "mapreduce"]


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(params=["generated", "real"])
def flights(request, tmp_path):
    if request.param == "real":
        if "DIMKEY_SAMPLE_DATA" not in os.environ:
            pytest.skip("needs $DIMKEY_SAMPLE_DATA")
        return Path(os.environ["DIMKEY_SAMPLE_DATA"], "nycflights13/flights-2013-01.csv")
    chance = random.Random(13)
    planes = [f"N{number:04}" for number in range(900)] + ["NA", "", "N0007 ", "D-Ä,1"] * 10
    airports = [f"A{number:02}" for number in range(60)]
    with open(tmp_path / "flights.csv", "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["flight", "carrier", "tailnum", "origin", "dest"])
        for flight in range(5000):
            choices = (["UA", "AA", "9E", "B6"], planes, airports[:3], airports)
            writer.writerow([flight, *map(chance.choice, choices)])
    return tmp_path / "flights.csv"


def key_of(row, columns):
    parts = tuple((row[column] or "").strip(" ") for column in columns)
    return None if set(parts) <= {"", "NA"} else parts


def ids_by_key(rows):
    """For each dimension, the one id of each of its keys."""
    found = {dimension: {None: 0} for dimension, _ in IDS.values()}
    for row in rows:
        for name, (dimension, columns) in IDS.items():
            id = int(row[name])
            assert found[dimension].setdefault(key_of(row, columns), id) == id
    return found


def in_order_of_first_sight(rows):
    model = {dimension: {None: 0} for dimension, _ in IDS.values()}
    for row in rows:
        for dimension, columns in IDS.values():
            model[dimension].setdefault(key_of(row, columns), len(model[dimension]))
    return model


@pytest.mark.parametrize("first", INTERFACES)
def test_every_interface_gives_the_same_ids(spark, server, client, flights, tmp_path, first):
    job, facts = Job(flights, server.address, spark, tmp_path), read_csv(flights)
    model, ids = in_order_of_first_sight(facts), None
    for interface in sorted(INTERFACES, key=lambda name: name != first):
        rows = getattr(job, interface)()
        assert len(rows) == len(facts), interface
        ids = ids or ids_by_key(rows)
        assert ids_by_key(rows) == ids, interface
    for counter in client.counters():
        keys = model[counter.name]
        assert ids[counter.name].keys() == keys.keys()
        assert sorted(ids[counter.name].values()) == list(range(len(keys)))
        assert counter.last_id == len(keys) - 1
    if first in ("command", "python"):
        assert ids == model
