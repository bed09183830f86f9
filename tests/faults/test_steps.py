"""A rename or an erasure that is written in several commits is still all or nothing."""

import itertools

import pytest
from e2e.conftest import Command
from rig.disk import read_tree, write_tree
from rig.machine import SMALLEST_MEMORY, Machine, Refusal, serving

# Each block holds two keys, and a step about sixty blocks.
KEYS = [f"{number:08200}" for number in range(400)]
CHOSEN = "k,new\n" + "".join(f"n{number},m{number}\n" for number in range(0, len(KEYS), 2))
COMMANDS = {
    "erase": ("erase", "d", "--file", "-", "--key", "k"),
    "rename": ("rename", "d", "--file", "-", "--key", "k", "--new-key", "new"),
}


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    root = write_tree(tmp_path_factory.mktemp("start") / "disk", {})
    command = Command("--data", root / "store")
    command("assign", "-", "--key", "d=k", "--create", input="k\n" + "\n".join(KEYS))
    short = "".join(f"{key},n{number}\n" for number, key in enumerate(KEYS))
    command(*COMMANDS["rename"], input="k,new\n" + short)
    command("compact")
    return read_tree(root)


def observe(command):
    command("verify")
    return command("export", "d").out


def log_syncs(machine):
    """The moments at which each step was on disk."""
    syncs = (event for event in machine.events() if event.kind == "sync")
    return [event.end for event in syncs if event.path.endswith(".log")]


def observe_tree(tree, folder):
    return observe(Command("--data", write_tree(folder, tree) / "store"))


@pytest.mark.seeds(1, 3)
@pytest.mark.parametrize("name", COMMANDS)
def test_power_loss_between_steps(tmp_path, start, name, seed, long, tally):
    machine = Machine(tmp_path / "machine", start, seed)
    assert machine.run(*SMALLEST_MEMORY, *COMMANDS[name], input=CHOSEN).code == 0
    before = observe_tree(start, tmp_path / "seen")
    after = observe_tree(read_tree(machine.root), tmp_path / "seen")
    syncs = log_syncs(machine)
    assert len(syncs) >= 3, "it took too few steps to show anything"
    for moment, tree in machine.power_losses(sorted(syncs + machine.moments(100 if long else 3))):
        seen = observe_tree(tree, tmp_path / "seen")
        assert seen == after if moment >= syncs[0] else seen in (before, after)
        tally("power losses between steps")


@pytest.mark.parametrize("name", COMMANDS)
def test_a_server_finishes_the_steps_after_a_write_error(tmp_path, start, name, long, tally):
    whole = Command("--data", write_tree(tmp_path / "whole", start) / "store")
    summary = whole(*COMMANDS[name], input=CHOSEN).err
    after = observe(whole)
    for nth in itertools.count(1, 1 if long else 3):
        machine = Machine(tmp_path / "machine", start, nth)
        try:
            with serving(machine.data, machine.environment(f"sync {nth}")) as (server, _):
                # The client tries again, and gets the answer of the first try.
                assert server.command(*COMMANDS[name], input=CHOSEN).err == summary
                if not machine.has_faulted():
                    break
                assert observe(server.command) == after
                tally("write errors between steps")
        except Refusal:
            assert machine.has_faulted()


def test_repair_says_that_steps_were_cut_short(tmp_path, start):
    machine = Machine(tmp_path / "machine", start)
    assert machine.run(*SMALLEST_MEMORY, *COMMANDS["erase"], input=CHOSEN).code == 0
    ((_, tree),) = machine.power_losses(log_syncs(machine)[:1])
    damaged = Command("--data", write_tree(tmp_path / "image", tree) / "store")
    assert "cut short: run it again" in damaged("repair", tmp_path / "new", code=None).out
    salvaged = Command("--data", tmp_path / "new")
    assert len(KEYS) // 2 < salvaged.counter("d")["members"] < len(KEYS)
    salvaged(*COMMANDS["erase"], input=CHOSEN, code=None)
    assert observe(salvaged) == observe(Command("--data", machine.data))
