"""Each command that changes files does all or nothing, whichever call fails and whenever the power
goes, and what it did not do it does when it is run again."""

import itertools
import random
import time
from dataclasses import dataclass

import pytest
from e2e.conftest import Command
from rig.disk import read_tree, write_tree
from rig.machine import Machine, serving

ASSIGN = ("assign", "-", "--key", "d=k")


@dataclass
class Scenario:
    words: tuple[str, ...]
    """`@` stands for the disk."""
    start: str = "live"
    result: str = "store"
    input: str = ""

    def line(self, root):
        return [word.replace("@", str(root)) for word in self.words]


SCENARIOS = {
    "init": Scenario(("init",), start="empty"),
    "assign": Scenario(ASSIGN, input="k\nb\n" + "".join(f"{i:0200}\n" for i in range(400))),
    "drop": Scenario(("drop", "d", "--confirm", "d")),
    "backup": Scenario(("backup", "@/copy"), result="copy"),
    "restore": Scenario(("restore", "@/backup"), start="empty"),
    "resume": Scenario(("resume", "--skip", "100"), start="restored"),
    "compact": Scenario(("compact",)),
    "repair": Scenario(("repair", "@/new"), result="new"),
}


@pytest.fixture(scope="module")
def starts(tmp_path_factory):
    root = write_tree(tmp_path_factory.mktemp("starts") / "disk", {})
    with serving(root / "store") as (server, client):
        client.dimension("d", create=True).get_or_create(["a", "b"])
        client.dimension("gone", create=True).get_or_create(["secret"])
        while any(counter.backlog for counter in client.counters()):
            time.sleep(0.05)
        server.command("drop", "gone", "--confirm", "gone")
        server.command("backup", root / "backup")
    Command("--data", root / "restored")("restore", root / "backup")
    tree = read_tree(root)
    return {
        "live": {"store": tree["store"]},
        "empty": {"backup": tree["backup"]},
        "restored": {"store": tree["restored"]},
    }


def observe(scenario, tree, folder):
    """What a user would see, in a copy."""
    path = write_tree(folder, tree) / scenario.result
    if scenario.result == "copy":
        return path.exists(), Command()("restore", path, "--dry-run", code=None).code
    store = Command("--data", path)
    verdict = store("verify", code=None)
    if verdict.code != 0:
        assert "there is no store" in verdict.err, verdict.out + verdict.err
        return None
    return store("export", "d", code=None).out, store(*ASSIGN, input="k\nz\n", code=None).out


class Judge:
    def __init__(self, scenario, tree, folder):
        self.scenario, self.folder = scenario, folder
        self.before = observe(scenario, tree, folder / "seen")
        self.after = observe(scenario, self.run_on(tree), folder / "seen")

    def run_on(self, tree):
        root = write_tree(self.folder / "again", tree)
        Command("--data", root / "store")(*self.scenario.line(root), input=self.scenario.input)
        return read_tree(root)

    def check(self, tree, succeeded):
        seen = observe(self.scenario, tree, self.folder / "seen")
        if not succeeded and seen == self.before:
            tree = self.run_on(tree)
            seen = observe(self.scenario, tree, self.folder / "seen")
        assert seen == self.after
        assert self.scenario.words != ("compact",) or "secret" not in repr(tree)


@pytest.mark.seeds(1, 1)
@pytest.mark.parametrize("name", SCENARIOS)
def test_power_loss_at_every_step(tmp_path, starts, name, seed, long, tally):
    scenario = SCENARIOS[name]
    judge = Judge(scenario, starts[scenario.start], tmp_path)
    machine = Machine(tmp_path / "machine", starts[scenario.start], seed)
    assert machine.run(*scenario.line(machine.root), input=scenario.input).code == 0
    moments = machine.moments(1000 if long else 5) + [machine.now()] * (5 if long else 1)
    for moment, tree in machine.power_losses(moments):
        judge.check(tree, succeeded=moment == machine.now())
        tally("power losses in commands")


def failures(call, name, chance, long):
    """Which calls to fail: in the long set each, but of allocations only those of `assign`."""
    # LevelDB's repair passes over a failed sync, which would lose a whole log.
    stride = 1 if long or (name, call) == ("repair", "sync") else 30
    if call == "allocation":
        stride = (1 if name == "assign" else 40) if long else 600
    return itertools.accumulate(chance.randint(1, stride) for _ in itertools.count())


@pytest.mark.seeds(1, 1)
@pytest.mark.parametrize("name", SCENARIOS)
def test_each_call_fails_in_turn(tmp_path, starts, name, seed, long, tally):
    scenario, chance = SCENARIOS[name], random.Random(f"{seed} {name}")
    judge = Judge(scenario, starts[scenario.start], tmp_path)
    for call in ("write", "sync", "rename", "create", "remove", "allocation"):
        for nth in failures(call, name, chance, long):
            machine = Machine(tmp_path / "machine", starts[scenario.start], nth)
            words = scenario.line(machine.root)
            result = machine.run(*words, fault=f"{call} {nth}", input=scenario.input)
            if not machine.has_faulted():
                break
            print(call, nth, result.code, result.err)
            assert result.code in (0, 1, 75) or call == "allocation"
            assert "damaged" not in result.err or call == "allocation"
            ((_, lost_power),) = machine.power_losses([machine.now()])
            kept_power = read_tree(machine.root)
            for tree in [lost_power] if call == "allocation" else [lost_power, kept_power]:
                judge.check(tree, succeeded=result.code == 0)
            tally("failed calls in commands")
