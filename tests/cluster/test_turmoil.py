"""Clients send overlapping keys while nodes and brokers are killed, paused and cut off."""

import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import dimkey

from tests.cluster.conftest import eventually

CLIENTS = 4
LIMIT_SECONDS = 420


class History:
    """All that clients were told. A key, once acknowledged, has that id for every later call."""

    def __init__(self):
        self.lock = threading.Lock()
        self.ids = {}
        self.acknowledged = []
        self.numbers = []
        self.rounds = [0] * CLIENTS
        self.ending = False

    def record(self, keys, ids):
        with self.lock:
            for key, id in zip(keys, ids, strict=True):
                if key not in self.ids:
                    self.acknowledged.append(key)
                assert self.ids.setdefault(key, id) == id


def run_client(group, history, number):
    chance = random.Random(number)
    deadline = time.monotonic() + LIMIT_SECONDS
    with dimkey.connect(group.address, timeout=60) as client:
        items = client.dimension("item", create=True)
        while not history.ending and time.monotonic() < deadline:
            frontier = len(history.ids)
            keys = [f"k{max(0, frontier + chance.randrange(-30, 60))}" for _ in range(40)]
            history.record(keys, items.get_or_create(keys))
            history.numbers += client.next("invoice", chance.randint(1, 3), create=True)
            history.rounds[number] += 1
            time.sleep(0.02)


def run_reader(node, history):
    """Stays with one node, which may refuse to answer but never says that a key is not known."""
    answers = 0
    deadline = time.monotonic() + LIMIT_SECONDS
    with dimkey.connect(node.address, timeout=2) as client:
        items = client.dimension("item")
        while not history.ending and time.monotonic() < deadline:
            keys = history.acknowledged[-20:]
            try:
                assert items.lookup(keys) == [history.ids[key] for key in keys]
                answers += 1
            except dimkey.UnavailableError:
                pass
            time.sleep(0.02)
    assert answers > 0


def faults(group):
    """Each is a name, a way to cause it, and a way to mend it."""
    kafka, nodes = group.kafka, group.nodes

    def signaller(process, number):
        return lambda: process.send_signal(number)

    def leader_after(fallen):
        """Once all replicas are in step. A broker that fell may still take itself for it."""

        def settled():
            partition = group.partition()
            return len(partition.isrs) == 3 and partition.leader not in (fallen, -1) and partition

        return eventually(settled, 120).leader

    yield "node killed", nodes[0].kill, nodes[0].start
    process = nodes[1].process
    yield "node paused", signaller(process, signal.SIGSTOP), signaller(process, signal.SIGCONT)
    yield "node cut off", lambda: kafka.cut_route(2), kafka.heal
    leader = leader_after(None)
    yield "leading broker cut off", lambda: kafka.cut_broker(leader), kafka.heal
    leader = leader_after(leader)
    process = kafka.brokers[leader].process
    yield (
        "leading broker paused",
        signaller(process, signal.SIGSTOP),
        signaller(process, signal.SIGCONT),
    )
    leader = leader_after(leader)
    broker = kafka.brokers[leader]
    yield "leading broker killed", broker.kill, broker.start
    leader_after(leader)


def await_progress(history, work):
    """Until every client has finished a round that began after now."""
    wanted = [rounds + 2 for rounds in history.rounds]

    def progressed():
        for task in work:
            assert not task.done(), task.result()
        return all(map(int.__ge__, history.rounds, wanted, strict=True))

    eventually(progressed, 120)


def test_no_id_is_lost_or_issued_twice(group):
    nodes = group.start_three()
    history = History()
    with ThreadPoolExecutor(CLIENTS + len(nodes)) as pool:
        try:
            work = [pool.submit(run_client, group, history, number) for number in range(CLIENTS)]
            await_progress(history, work)
            work += [pool.submit(run_reader, node, history) for node in nodes]
            for name, cause, mend in faults(group):
                await_progress(history, work)
                print(name)
                cause()
                try:
                    await_progress(history, work)
                finally:
                    mend()
            await_progress(history, work)
        finally:
            history.ending = True
        for task in work:
            task.result()

    assert sorted(history.ids.values()) == list(range(1, len(history.ids) + 1))
    assert sorted(history.numbers) == list(range(1, len(history.numbers) + 1))
    exports = [node.command("export", "item") for node in nodes]
    assert exports[0].bytes == exports[1].bytes == exports[2].bytes
    assert {row["key"]: int(row["item_sk"]) for row in exports[0].rows()[1:]} == history.ids
    for node in nodes:
        assert node.stop() == 0
        assert "checksums_differ" not in node.log.read_text()


def test_every_node_leaves_a_leader_that_was_replaced_unawares(group):
    """That broker goes on answering readers, with a log that never grows."""
    group.start(0)
    leader = eventually(lambda: len((now := group.partition()).isrs) == 3 and now, 120).leader
    only_the_leader = group.kafka.address("ROUTE1").split(",")[leader]
    group.start(1, "--kafka", only_the_leader)
    group.start(2)
    group.kafka.cut_broker(leader)
    for number, node in group.nodes.items():
        with dimkey.connect(node.address, timeout=150) as client:
            assert client.dimension("item", create=True).get_or_create([f"k{number}"]) == [
                number + 1
            ]
