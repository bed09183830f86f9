"""A small load that is written in several commits is still all or nothing."""

from dataclasses import dataclass

import pytest
from e2e.conftest import Command
from rig.disk import read_tree, write_tree
from rig.machine import SMALLEST_MEMORY, Machine


@dataclass
class Case:
    create: tuple[str, ...]
    first_load: tuple[str, ...]
    second_load: tuple[str, ...]
    new_bytes: int
    read: tuple[str, ...]


LOAD = ("load", "d", "-", "--key=k")
TABLE_LOAD = ("table", "load", "t", "-")
CASES = {
    # Both the known members and the new ones take several steps.
    "dimension": Case(
        ("create", "d", "--key=k", "--attr=note:history"),
        (*LOAD, "--at=2026-01-01"),
        (*LOAD, "--at=2026-02-01"),
        30_000,
        ("export", "d", "--history"),
    ),
    "table": Case(
        ("table", "create", "t", "--column=k", "--column=note", "--row-key=k"),
        TABLE_LOAD,
        TABLE_LOAD,
        1,
        ("table", "scan", "t"),
    ),
}


def rows(numbers, width):
    return "k,note\n" + "".join(f"{number},{number:0{width}}\n" for number in numbers)


@pytest.mark.seeds(1, 3)
@pytest.mark.parametrize("name", CASES)
def test_power_loss_between_steps(tmp_path, name, seed, long, tally):
    case = CASES[name]

    def observe(tree):
        command = Command("--data", write_tree(tmp_path / "seen", tree) / "store")
        command("verify")
        return command(*case.read).out

    root = write_tree(tmp_path / "start", {})
    command = Command("--data", root / "store")
    command(*case.create)
    command(*case.first_load, input=rows(range(24), 200_000))
    command("compact")
    start = read_tree(root)

    machine = Machine(tmp_path / "machine", start, seed)
    new = rows(reversed(range(64)), case.new_bytes)
    assert machine.run(*SMALLEST_MEMORY, *case.second_load, input=new).code == 0
    before, after = observe(start), observe(read_tree(machine.root))
    events = machine.events()
    syncs = [event.end for event in events if event.kind == "sync" and event.path.endswith(".log")]
    assert len(syncs) >= 4, "it took too few steps to show anything"
    for moment, tree in machine.power_losses(sorted(syncs + machine.moments(100 if long else 3))):
        seen = observe(tree)
        assert seen == after if moment >= syncs[0] else seen in (before, after)
        tally("power losses between steps")
