"""One file of flights gets the same ids through every interface, whichever goes first.

It runs under spark-submit, with the jars for Spark and for MapReduce.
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
        line = [os.environ["DIMKEY"], "assign", self.file, "-o", out, *self._flags()]
        subprocess.run(line, check=True, timeout=300)
        return read_csv(out)

    def python(self):
        facts = pl.read_csv(self.file, infer_schema=False)
        with dimkey.connect(self.address) as client:
            return client.assign(facts, KEYS, create=True, null="NA").to_dicts()

    def pyspark(self):
        keyed = dimkey.spark.assign(self._facts(), self.address, KEYS, create=True, null="NA")
        return self._rows(keyed, "pyspark")

    def java_spark(self):
        java, facts = self.spark._jvm.io.dimkey, self._facts()
        keying = java.Keying.of(KEYS[0]).create(True).nullText("NA")
        for key in KEYS[1:]:
            keying = keying.key(key)
        keyed = java.spark.DimkeySpark.assign(facts._jdf, self.address, keying)
        return self._rows(type(facts)(keyed, self.spark), "java")

    def mapreduce(self):
        """On the local job runner of Spark's own Hadoop, which saves a JVM's start."""
        java, out = self.spark._jvm, self.scratch / "mapreduce"
        settings = {
            "hadoop.tmp.dir": self.scratch / "hadoop",
            "mapreduce.jobtracker.staging.root.dir": self.scratch / "staging",
            "mapreduce.client.progressmonitor.pollinterval": 20,
            "mapreduce.input.fileinputformat.split.maxsize": self.file.stat().st_size // 2,
            "mapreduce.task.io.sort.mb": 16,
        }
        words = [f"-D{name}={value}" for name, value in settings.items()]
        words += [str(self.file), str(out), "--reducers", "2", *self._flags()]
        line = self.spark.sparkContext._gateway.new_array(java.String, len(words))
        line[:] = words
        tool = java.io.dimkey.mapreduce.csv.AssignTool()
        assert java.org.apache.hadoop.util.ToolRunner.run(tool, line) == 0
        return read_parts(out)

    def _facts(self):
        return self.spark.read.csv(str(self.file), header=True).repartition(2)

    def _rows(self, keyed, name):
        keyed.write.csv(str(self.scratch / name), header=True)
        return read_parts(self.scratch / name)

    def _flags(self):
        return ["--server", self.address, *KEY_FLAGS]


INTERFACES = ["command", "python", "pyspark", "java_spark", "mapreduce"]


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def read_parts(folder):
    return [row for part in folder.glob("part-*") for row in read_csv(part)]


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
