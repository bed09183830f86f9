"""Three nodes and three Kafka brokers, all on this machine, against one Redis with no replica."""

import os
import sys
from contextlib import ExitStack

from harness import ROOT, Bench, Dimkey, Keys, Outcome, Redis, compare, medians, row, shell

sys.path.append(str(ROOT))
from tests.cluster.brokers import Kafka  # noqa: E402

KEYS = 5_000_000


def group_rate(bench: Bench, kafka: Kafka, name: str) -> float:
    with ExitStack() as stack:
        options = [f"--kafka={kafka.address()}", f"--group={name}"]
        nodes = [stack.enter_context(Dimkey(bench, *options)) for _ in range(3)]
        nodes[0].address = ",".join(node.address for node in nodes)
        run = Keys(nodes[0]).create(bench.scaled(KEYS))
        for node in nodes:
            if node.counters()[0]["members"] != run.keys:
                raise RuntimeError("a node lacks keys that the group acknowledged")
        return run.rate


def redis_rate(bench: Bench) -> float:
    with Redis(bench) as redis:
        return Keys(redis).create(bench.scaled(KEYS)).rate


@row("three nodes on Kafka, new keys", must=1, aim=3)
def new_keys(bench: Bench) -> Outcome:
    jars = shell('source tests/lib/kafka.sh; ensure_kafka; printf %s "$DIMKEY_KAFKA_JARS"')
    os.environ["DIMKEY_KAFKA_JARS"] = jars
    folder = bench.scratch / "kafka"
    folder.mkdir()
    names = (f"bench{number}" for number in range(100))
    with Kafka(folder) as kafka:
        rates = medians(
            {
                "dimkey": lambda: group_rate(bench, kafka, next(names)),
                "redis": lambda: redis_rate(bench),
            }
        )
    return compare(rates, "keys/s")
