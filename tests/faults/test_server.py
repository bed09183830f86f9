"""Clients at work on a server that is killed, loses power, or meets a failing disk."""

import math
import random
import time
from concurrent.futures import ThreadPoolExecutor

import dimkey
import pytest
from e2e.conftest import Command
from rig.disk import read_tree, write_tree
from rig.load import check_store, drive, prepare
from rig.loads import Keys, every_load
from rig.machine import Machine, Refusal, Supervised, serving
from rig.proxy import LossyProxy


def make_machine(folder, loads, seed):
    first = write_tree(folder / "first", {})
    prepare(first / "store", loads)
    machine = Machine(folder / "machine", read_tree(first), seed)
    for load in loads:
        load.disk_moment = machine.now
    return machine


def wait_for_rows(address):
    with dimkey.connect(address) as client:
        deadline = time.monotonic() + 60
        while any(counter.backlog for counter in client.counters()):
            assert time.monotonic() < deadline, "the sorted rows are not built"
            time.sleep(0.05)


def drive_until(faulted, address, loads, seed, clients=3):
    """How many writes a load takes depends on how its commits are grouped."""
    for again in range(10):
        drive(address, loads, seed + 1000 * again, steps=40, clients=clients)
        if faulted():
            return
    pytest.fail("the planned faults did not all come")


def check_power_losses(machine, loads, count, tally):
    answers = {call.moment for load in loads for call in load.calls} - {math.inf}
    for moment, tree in machine.power_losses(machine.moments(count, answers)):
        check_store(write_tree(machine.folder / "image", tree) / "store", loads, moment)
        tally("power losses under load")


@pytest.mark.seeds(2, 50)
def test_power_loss_after_kills(tmp_path, seed, tally):
    chance, loads = random.Random(seed), every_load()
    machine = make_machine(tmp_path, loads, seed)
    kills = [f"kill {chance.randint(1, limit)}" for limit in (300, 25, 300)]
    with Supervised(machine, kills) as running:
        drive(running.server.address, loads, seed, steps=40)
        wait_for_rows(running.server.address)
        drive(running.server.address, loads, seed + 1, steps=15)
    for load in loads:
        load.check_history()
    check_power_losses(machine, loads, 20, tally)


@pytest.mark.seeds(1, 6)
def test_power_loss_in_a_dimension_past_memory(tmp_path, seed, long, tally):
    loads = [Keys(key_bytes=4000, rows=100)]
    machine = make_machine(tmp_path, loads, seed)
    with Supervised(machine) as running:
        log = running.server.log
        drive_until(lambda: "index_spilled" in log.read_text(), running.server.address, loads, seed)
    loads[0].check_history()
    check_power_losses(machine, loads, 12 if long else 3, tally)


@pytest.mark.seeds(1, 12)
def test_power_loss_while_recovering_from_one(tmp_path, seed, tally):
    loads = every_load()
    machine = make_machine(tmp_path, loads, seed)
    with Supervised(machine) as running:
        drive(running.server.address, loads, seed, steps=15)
    for moment, tree in machine.power_losses(machine.moments(3)):
        again = Machine(tmp_path / "again", tree, seed)
        assert again.run("counters").code == 0
        for _, second_tree in again.power_losses(again.moments(3)):
            check_store(write_tree(tmp_path / "image", second_tree) / "store", loads, moment)
            tally("power losses during recovery")


def lose_power_in_new_logs(folder, omitted, seed):
    loads = [Keys()]
    folder.mkdir()
    machine = make_machine(folder, loads, seed)
    machine.omit = omitted
    with Supervised(machine) as running:
        drive(running.server.address, loads, seed, steps=120, clients=1)
    answers = sorted(call.moment for call in loads[0].calls)
    new_logs = [e.end for e in machine.events() if e.kind == "create" and e.path.endswith(".log")]
    first_in_log = [next((a for a in answers if a > start), answers[-1]) for start in new_logs]
    for moment, tree in machine.power_losses(sorted(first_in_log * 10)):
        check_store(write_tree(folder / "image", tree) / "store", loads, moment)


@pytest.mark.parametrize("omitted", ["logs", "folders"])
def test_power_loss_is_noticed_when_syncs_are_taken_out(tmp_path, omitted):
    """LevelDB syncs the folder too, soon after a new log, so a run may have no answer at risk."""
    with pytest.raises((AssertionError, Refusal), match="was shown, and is lost|is damaged"):
        for seed in range(12):
            lose_power_in_new_logs(tmp_path / str(seed), omitted, seed)


@pytest.mark.seeds(1, 25)
@pytest.mark.parametrize(
    ("call", "limit"),
    [("write", 250), ("sync", 120), ("create", 8), ("rename", 2), ("allocation", 20_000)],
)
def test_a_failed_call_under_load(tmp_path, seed, call, limit, tally):
    loads = every_load()
    machine = make_machine(tmp_path, loads, seed)
    for load in loads:
        load.excused = ("IO",)
    with Supervised(machine, [f"{call} {random.Random(seed).randint(1, limit)}"]) as running:
        drive_until(machine.has_faulted, running.server.address, loads, seed)
    for load in loads:
        load.check_history()
    check_power_losses(machine, loads, 2, tally)
    check_store(machine.data, loads)
    tally("failed calls under load")


@pytest.mark.seeds(1, 20)
def test_histories_under_kills_and_lost_replies(tmp_path, seed, tally):
    chance, loads = random.Random(seed), every_load()
    machine = make_machine(tmp_path, loads, seed)
    with (
        Supervised(machine, [f"kill {chance.randint(30, 150)}" for _ in range(3)]) as running,
        LossyProxy(running.server.address, seed) as proxy,
    ):
        drive_until(
            lambda: running.deaths == 3 and proxy.lost_replies,
            proxy.address,
            loads,
            seed,
            clients=5,
        )
    for load in loads:
        load.check_history()
    check_store(machine.data, loads)
    tally("histories")


@pytest.mark.seeds(1, 5)
def test_every_kind_of_copy_holds_everything(tmp_path, seed):
    loads = every_load()
    machine = make_machine(tmp_path, loads, seed)
    with Supervised(machine) as running, ThreadPoolExecutor(1) as pool:
        driving = pool.submit(drive, running.server.address, loads, seed, steps=30)
        while not driving.done():
            moment = machine.now()
            running.server.command("backup", tmp_path / "backup")
            running.server.command("verify")
        driving.result()
    Command("--data", tmp_path / "copies/restored")("restore", tmp_path / "backup")
    assert "nothing was lost" in machine.run("repair", tmp_path / "copies/repaired").err
    for name, since in (("restored", moment), ("repaired", math.inf)):
        Command("--data", tmp_path / "copies" / name)("resume", "--nothing-lost")
        check_store(tmp_path / "copies" / name, loads, since)
    assert machine.run("compact").code == 0
    check_store(machine.data, loads)


@pytest.mark.parametrize("warned", [True, False], ids=["no free space", "quota"])
def test_a_full_disk_serves_lookups_and_recovers(tmp_path, warned):
    machine = Machine(tmp_path)
    with serving(machine.data, machine.environment()) as (server, client):
        colours = client.dimension("colour", create=True)
        assert colours.get_or_create(["red"]) == [1]
        machine.full_flag.write_text("full" if warned else "")
        for _ in range(8):
            with pytest.raises(dimkey.Error) as refused:
                colours.get_or_create(["refused"])
            assert refused.value.code == "DISK_FULL"
            assert colours.get_or_create(["red"]) == [1]
            assert colours.lookup(["refused", "red"]) == [None, 1]
            assert colours.reverse([1]) == ["red"]
            time.sleep(0.2)
        server.command("backup", tmp_path / "backup")
        machine.full_flag.unlink()
        deadline = time.monotonic() + 30
        while server.command("next", "probe", "--create", code=None).code != 0:
            assert time.monotonic() < deadline
        assert colours.get_or_create(["blue", "red"]) == [2, 1]
    machine.settle(killed=True)
    ((_, tree),) = machine.power_losses(machine.moments(1))
    with serving(write_tree(tmp_path / "image", tree) / "store") as (server, client):
        assert client.dimension("colour").get_or_create(["refused", "blue"]) == [3, 2]
        server.command("verify")
