"""Keys 400,000 facts on two executors. A task halfway through asks the test to kill a node."""

import sys
import time
from pathlib import Path

import dimkey
from pyspark import TaskContext
from pyspark.sql import SparkSession

servers, folder = sys.argv[1], Path(sys.argv[2])


def pause_halfway(batches):
    for number, batch in enumerate(batches):
        if TaskContext.get().partitionId() == 4 and number == 2:
            (folder / "halfway").touch()
            deadline = time.monotonic() + 60
            while not (folder / "killed").exists() and time.monotonic() < deadline:
                time.sleep(0.05)
        yield batch


spark = SparkSession.builder.getOrCreate()
facts = spark.range(400_000, numPartitions=8).selectExpr("concat('c', id * 7 % 250000) as code")
keyed = dimkey.spark.assign(
    facts.mapInArrow(pause_halfway, facts.schema), servers, {"customer": "code"}, create=True
)
keyed.write.csv(str(folder / "keyed"))
