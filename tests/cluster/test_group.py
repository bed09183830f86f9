"""Founding a group, joining it, and what makes a node refuse or stop."""

import shutil

import pytest
from confluent_kafka.admin import ConfigResource, NewTopic

from tests.cluster.brokers import SASL_PASSWORD, SASL_USER
from tests.cluster.conftest import eventually

SAFE = {
    "min.insync.replicas": "2",
    "max.message.bytes": "52428800",
    "flush.messages": "1",
    "unclean.leader.election.enable": "false",
    "cleanup.policy": "delete",
    "retention.ms": "-1",
    "retention.bytes": "-1",
}


def keying(command, verb, keys, *options, **expected):
    rows = "".join(f"{key}\n" for key in ["k", *keys.split()])
    return command(verb, "-", "--key", "tree=k", *options, input=rows, **expected)


def assign(command, keys):
    return " ".join(keying(command, "assign", keys, "--create").column("tree_sk"))


def lookup(command, keys):
    return " ".join(found or "-" for found in keying(command, "lookup", keys).column("tree_sk"))


def record_of(lineage, mutation):
    return b"dk\x01\x01" + lineage.to_bytes(8, "big") + b"\x01x" + bytes(19) + mutation


def test_any_node_takes_any_request(group):
    first, second, third = (node.command for node in group.start_three())
    assert assign(first, "oak elm oak") == "1 2 1"
    assert assign(second, "yew elm") == "3 2"
    assert lookup(third, "yew ash") == "3 -"
    assert third("next", "invoice", "--create", "--count", 5).out == "1 5\n"
    assert first("next", "invoice").out == "6 6\n"
    second("alter", "tree", "--max-id", 4)
    assert "has 1 left" in keying(third, "assign", "u v", code=1).err
    assert assign(first, "u") == "4"

    def all_level():
        nodes = [row for row in first("counters", "--json").json() if row["kind"] == "node"]
        return len(nodes) == 3 and len({row["offset"] for row in nodes}) == 1 and nodes

    assert {(row["name"], row["lag"]) for row in eventually(all_level)} == {
        (f"node{number}", 0) for number in range(3)
    }
    resource = ConfigResource("topic", group.topic)
    made = group.admin.describe_configs([resource])[resource].result()
    assert {name: made[name].value for name in SAFE} == SAFE
    assert len(group.partition().replicas) == 3


def test_a_mistyped_group_is_not_founded(group):
    assert f"there is no group {group.name}" in group.refusal(0)
    assert not (group.folder / "node0").exists()
    assert group.topic not in group.admin.list_topics(timeout=30).topics


def test_a_nodes_store_issues_nothing_without_its_group(group):
    assert assign(group.start(0).command, "oak") == "1"
    assert group.nodes[0].stop() == 0
    alone = group.store(0)
    assert lookup(alone, "oak") == "1"
    for verb in "assign", "lookup":
        assert f"a node of group {group.name}" in keying(alone, verb, "elm", code=1).err
    assert "belongs to group" in group.refusal(0, "--group", "other")


@pytest.mark.parametrize(
    "partitions, replicas, changed, cause",
    [
        (1, 3, {"retention.ms": "604800000"}, "retention.ms=604800000, and needs -1"),
        (1, 3, {"cleanup.policy": "compact"}, "cleanup.policy=compact"),
        (1, 3, {"min.insync.replicas": "1"}, "needs at least 2"),
        (1, 3, {"flush.messages": "1000"}, "flush.messages=1000"),
        (2, 3, {}, "2 partitions"),
        (1, 2, {}, "2 replicas"),
    ],
)
def test_an_unsafe_topic_is_refused(group, partitions, replicas, changed, cause):
    topic = NewTopic(group.topic, partitions, replicas, config=SAFE | changed)
    group.admin.create_topics([topic])[group.topic].result()
    assert cause in group.refusal(0, "--create")


def test_new_nodes_start_from_the_topic_or_from_a_backup(group, tmp_path):
    first = group.start(0).command
    assert assign(first, "oak elm") == "1 2"
    assert lookup(group.start(1).command, "elm") == "2"
    group.nodes[1].stop()
    assert assign(first, "yew") == "3"
    assert assign(first, "fir") == "4"
    backup = tmp_path / "backup"
    first("backup", backup)
    assert assign(first, "ash") == "5"
    assert "node1 has reached only offset" in first("trim", backup, code=1).err
    first("trim", backup, "--force")
    assert "there is a gap" in group.refusal(1)
    assert "--from-backup" in group.refusal(2)
    shutil.rmtree(group.folder / "node2", ignore_errors=True)
    assert assign(group.start(2, "--from-backup", backup).command, "ash oak box") == "5 1 6"
    assert group.nodes[2].command("export", "tree").bytes == first("export", "tree").bytes


def test_a_single_store_becomes_a_group(group, tmp_path):
    single, stale, seed = group.store(0), tmp_path / "stale.backup", tmp_path / "seed.backup"
    assert assign(single, "oak") == "1"
    single("backup", stale)
    assert assign(single, "elm") == "2"
    single("backup", seed)
    assert "--from-backup" in group.refusal(0)
    assert "has changed since" in group.refusal(0, "--from-backup", stale)
    assert "there is no group" in group.refusal(1, "--create", "--from-backup", seed)
    assert assign(group.start(0, "--from-backup", seed).command, "yew") == "3"
    assert "starts from the backup seed.backup" in group.refusal(2)
    assert "starts from the backup seed.backup" in group.refusal(3, "--from-backup", stale)
    assert "dimkey resume" in keying(group.store(3), "assign", "ash", code=1).err
    assert assign(group.start(1, "--from-backup", seed).command, "ash yew oak") == "4 3 1"


def test_a_restored_store_is_resumed_through_the_log(group, tmp_path):
    assert assign(group.store(4), "oak") == "1"
    group.store(4)("backup", tmp_path / "old")
    group.store(0)("restore", tmp_path / "old")
    group.store(0)("backup", tmp_path / "seed")
    first, second = (group.start(n, "--from-backup", tmp_path / "seed").command for n in range(2))
    assert "dimkey resume" in keying(second, "assign", "elm", code=1).err
    first("resume", "--skip", 100)
    assert assign(second, "elm") == "102"


def test_known_keys_are_answered_while_kafka_is_down(group):
    node = group.start(0)
    assert assign(node.command, "oak") == "1"
    group.kafka.cut_route(0)
    for _ in "while it runs", "after a restart":
        assert assign(node.command, "oak") == lookup(node.command, "oak") == "1"
        for verb in "assign", "lookup":
            assert "Kafka" in keying(node.command, verb, "elm", "--timeout", 7, code=75).err
        node.restart()
    group.kafka.heal()
    assert assign(node.command, "elm yew") == "2 3"


def test_a_topic_that_was_made_again_stops_its_nodes(group):
    assert assign(group.start(0).command, "oak") == "1"
    assert assign(group.start(1).command, "elm") == "2"
    for number in range(5):
        assign(group.nodes[1].command, f"more{number}")
    group.nodes[1].stop()
    group.delete_topic()
    assert "was deleted, rewound or made again" in group.last_words(0)
    newcomer = group.start(2).command
    last_words = group.refusal(1)
    assert "it ends at offset" in last_words
    assert "was deleted, rewound or made again" in last_words
    for number in range(30):
        assert assign(newcomer, f"key{number}") == str(number + 1)
    assert "the last record that this node applied differs" in group.refusal(1)


@pytest.mark.parametrize(
    "record, cause",
    [
        (b"dk\x02\x01", "from a later release"),
        (record_of(lineage=0, mutation=b"\x01\x06future\x00\x00"), "from a later release"),
        (b"hello", "not written by dimkey"),
    ],
)
def test_a_record_that_cannot_be_applied_is_never_skipped(group, record, cause):
    assert assign(group.start(0).command, "oak") == "1"
    group.forge(record)
    assert cause in group.last_words(0)
    assert cause in group.refusal(0)


def test_a_mutation_meant_for_an_earlier_topic_changes_nothing(group):
    node = group.start(0).command
    assert assign(node, "oak") == "1"
    assign_elm = b"\x01\x06assign\x00\x00" + b"\x00\x01\x01\x03elm\x00"
    group.forge(record_of(lineage=7, mutation=assign_elm))
    assert lookup(node, "elm") == "-"
    group.forge(record_of(lineage=0, mutation=assign_elm))
    assert lookup(node, "elm") == "2"


def test_the_node_whose_checksum_differs_stops_and_the_others_go_on(group, tmp_path):
    assert assign(group.store(0), "oak") == "1"
    shutil.copytree(group.folder / "node0", group.folder / "node2")
    assert assign(group.store(0), "elm") == "2"
    (group.folder / "node2/mark").unlink()  # so that, as in a disk's snapshot, no copy shows
    assert assign(group.store(2), "yew ash") == "2 3"
    group.store(0)("backup", tmp_path / "seed")
    first, second = (group.start(n, "--from-backup", tmp_path / "seed").command for n in range(2))
    group.start(2)
    assert assign(first, "fir") == "3"
    assert "no other node agrees" in group.last_words(2)
    assert assign(second, "box fir") == assign(first, "box fir") == "4 3"


def test_a_copy_of_a_nodes_folder_catches_up_and_needs_no_resume(group):
    assert assign(group.start(0).command, "oak") == "1"
    group.nodes[0].stop()
    shutil.copytree(group.folder / "node0", group.folder / "node1")
    assert assign(group.start(0).command, "elm") == "2"
    assert assign(group.start(1).command, "yew elm") == "3 2"
    assert lookup(group.nodes[0].command, "yew") == "3"


def test_kafkas_tls_and_sasl_settings_pass_through(group, tmp_path):
    settings = tmp_path / "kafka.properties"
    secure = ["--kafka", group.kafka.address("SASL"), "--kafka-config", settings]
    lines = f"""# for the brokers
        security.protocol = SASL_SSL
        ssl.ca.location = {group.kafka.certificate}
        sasl.mechanism = PLAIN
        sasl.username = {SASL_USER}
        """
    settings.write_text(lines + "acks=1\n")
    assert "line 6: dimkey needs acks=all" in group.refusal(0, *secure)
    settings.write_text(lines + f"sasl.password={SASL_PASSWORD}\r\n")
    assert assign(group.start(0, *secure).command, "oak") == "1"
