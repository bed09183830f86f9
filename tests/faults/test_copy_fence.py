"""Whenever the power goes, and whichever call fails, as a copy is first opened: it stays fenced."""

import itertools

import pytest
from e2e.conftest import Command
from rig.disk import read_tree, write_tree
from rig.machine import Machine

NEXT = ("next", "invoice", "--create")


@pytest.fixture
def original(tmp_path):
    root = write_tree(tmp_path / "original", {})
    Command("--data", root / "store")(*NEXT)
    return read_tree(root)


def machine_with_copy(folder, original, seed):
    machine = Machine(folder / "machine", original, seed)
    (machine.data / "mark").write_bytes(original["store"]["mark"])
    return machine


def check_fenced(folder, tree, original):
    store = write_tree(folder / "image", tree) / "store"
    if tree["store"]["mark"] == original["store"]["mark"]:
        (store / "mark").write_bytes(original["store"]["mark"])
    assert "is a copy" in Command("--data", store)(*NEXT, code=1).err


@pytest.mark.seeds(1, 10)
def test_power_loss_at_every_step(tmp_path, original, seed, tally):
    machine = machine_with_copy(tmp_path, original, seed)
    assert "is a copy" in machine.run(*NEXT).err
    for _, tree in machine.power_losses(machine.moments(1000)):
        check_fenced(tmp_path, tree, original)
        tally("power losses in a copy")


@pytest.mark.parametrize("call", ["write", "sync", "rename"])
def test_each_call_fails_in_turn(tmp_path, original, call, tally):
    for nth in itertools.count(1):
        machine = machine_with_copy(tmp_path, original, nth)
        assert machine.run(*NEXT, fault=f"{call} {nth}").code != 0
        if not machine.has_faulted():
            break
        ((_, tree),) = machine.power_losses([machine.now()])
        check_fenced(tmp_path, tree, original)
        tally("failed calls in a copy")
