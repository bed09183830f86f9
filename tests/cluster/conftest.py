import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient

from tests.cluster.brokers import Kafka
from tests.e2e.conftest import Command, Server


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not come to hold"
        time.sleep(0.1)
    return result


class Group:
    """Nodes are named by number. The first three reach Kafka by routes that can be cut."""

    def __init__(self, kafka, folder):
        self.kafka = kafka
        self.folder = folder
        self.name = "g" + uuid.uuid4().hex[:12]
        self.topic = f"dimkey.{self.name}"
        self.admin = AdminClient({"bootstrap.servers": kafka.address(), "log_level": 0})
        self.nodes = {}

    def options(self, number):
        address = self.kafka.address(f"ROUTE{number}" if number < 3 else "DIRECT")
        return ["--kafka", address, "--group", self.name, "--node", f"node{number}"]

    def store(self, number):
        return Command("--data", self.folder / f"node{number}")

    def start(self, number, *options):
        node = Server(self.folder / f"node{number}", *self.options(number), *options)
        self.nodes[number] = node
        node.start()
        return node

    def start_three(self):
        """At once, so that they race to found the group."""
        with ThreadPoolExecutor() as pool:
            return list(pool.map(self.start, range(3)))

    def refusal(self, number, *options):
        """Why the node does not start."""
        serve = ["serve", "--listen", "127.0.0.1:0", *self.options(number), *options]
        return self.store(number)(*serve, code=1).err

    def last_words(self, number):
        """Why the node stops by itself."""
        node = self.nodes[number]
        node.process.communicate(timeout=60)
        code, node.process = node.process.returncode, None
        assert code == 1
        return node.log.read_text()

    @property
    def address(self):
        return ",".join(node.address for node in self.nodes.values())

    def partition(self):
        return self.admin.list_topics(self.topic, timeout=30).topics[self.topic].partitions.get(0)

    def forge(self, record):
        producer = Producer({"bootstrap.servers": self.kafka.address(), "log_level": 0})
        producer.produce(self.topic, record, partition=0)
        assert producer.flush(30) == 0

    def delete_topic(self):
        self.admin.delete_topics([self.topic])[self.topic].result()
        eventually(lambda: self.topic not in self.admin.list_topics(timeout=30).topics)


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    with Kafka(tmp_path_factory.mktemp("kafka"), brokers=3, routes=3) as running:
        yield running


@pytest.fixture
def group(kafka, tmp_path):
    made = Group(kafka, tmp_path)
    yield made
    kafka.heal()
    for node in made.nodes.values():
        if node.process is not None:
            node.kill()
