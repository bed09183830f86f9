"""Three nodes and three Kafka brokers, all on this machine, against one Redis with no replica."""

import os
import signal
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from harness import Bench, Dimkey, Keys, Outcome, Redis, compare, medians, row, shell

from tests.cluster.brokers import Kafka

KEYS = 5_000_000
CLIENT_TIMEOUT_SECONDS = 60


def start_kafka(bench: Bench) -> Kafka:
    jars = shell('source tests/lib/kafka.sh; ensure_kafka; printf %s "$DIMKEY_KAFKA_JARS"')
    os.environ["DIMKEY_KAFKA_JARS"] = jars
    return bench.cleanup.enter_context(Kafka(bench.folder()))


class Group:
    def __init__(self, bench: Bench, stack: ExitStack) -> None:
        self.kafka = bench.once(start_kafka)
        self.name = f"g{uuid.uuid4().hex}"
        options = [f"--kafka={self.kafka.address()}", f"--group={self.name}"]
        self.nodes = [stack.enter_context(Dimkey(bench, *options)) for _ in range(3)]
        self.nodes[0].address = ",".join(node.address for node in self.nodes)
        self.keys = Keys(self.nodes[0])


@contextmanager
def new_group(bench: Bench) -> Iterator[Group]:
    with ExitStack() as stack:
        yield Group(bench, stack)


def group_rate(bench: Bench) -> float:
    with new_group(bench) as group:
        run = group.keys.create(bench.scaled(KEYS))
        if any(node.counters()[0]["members"] != run.keys for node in group.nodes):
            raise RuntimeError("a node lacks keys that the group acknowledged")
        return run.rate


def redis_rate(bench: Bench) -> float:
    with Redis(bench) as redis:
        return Keys(redis).create(bench.scaled(KEYS)).rate


@row("three nodes on Kafka, new keys", must=1, aim=3)
def new_keys(bench: Bench) -> Outcome:
    rates = medians({"dimkey": lambda: group_rate(bench), "redis": lambda: redis_rate(bench)})
    return compare(rates, "keys/s")


def longest_wait(group: Group, fault: Callable[[], object]) -> Outcome:
    """Twelve clients, so that each node has some, make keys for three seconds; after one comes the
    fault. The ratio is how often the longest wait fits into a client's default timeout."""
    group.keys.create(100_000, clients=12)
    threading.Timer(1, fault).start()
    run = group.keys.create(60_000, clients=12, batch=100, rate=20_000)
    seconds = {"longest wait": run.longest_seconds, "timeout": CLIENT_TIMEOUT_SECONDS}
    return compare(seconds, "s", lower_is_better=True)


@row("failover: a node's process dies")
def node_dies(bench: Bench) -> Outcome:
    with new_group(bench) as group:
        return longest_wait(group, group.nodes[1].process.kill)


@row("failover: a node falls silent")
def node_falls_silent(bench: Bench) -> Outcome:
    with new_group(bench) as group:
        process = group.nodes[1].process
        try:
            return longest_wait(group, lambda: process.send_signal(signal.SIGSTOP))
        finally:
            process.kill()


@row("failover: the leading broker dies")
def broker_dies(bench: Bench) -> Outcome:
    with new_group(bench) as group:
        led = f"Leader dimkey.{group.name}-0 "
        (leader,) = [broker for broker in group.kafka.brokers if led in broker.log.read_text()]
        return longest_wait(group, leader.kill)
