"""A store with one damaged file gives right answers, or refuses and names the way out; and `repair`
saves only true pairs, and says so whenever it lost one."""

import random
import time
from dataclasses import dataclass

import dimkey
import pytest
from e2e.conftest import Command
from rig.disk import Tree, read_tree, write_tree
from rig.load import drive, prepare
from rig.loads import every_load
from rig.machine import SMALLEST_MEMORY, Refusal, serving

FILES = ["main/*.log", "main/*.ldb", "main/MANIFEST-*", "main/CURRENT", "mark"]
FILES += [pattern.replace("main", "rows") for pattern in FILES[:4]]
HARMS = ["flip", "flip near the end", "zero", "cut", "cut a little", "empty", "remove"]


@dataclass
class Sample:
    tree: Tree
    ids: dict[str, int]


def make_sample(folder, key_bytes, batches, rows):
    """Tables of several ages in both databases, and a log of commits that are in no table."""
    root, ids = write_tree(folder / "disk", {}), {}
    with serving(root / "store") as (_, client):
        dimension = client.dimension("d", create=True)
        for batch in range(batches + 6):
            count = rows if batch < batches else 2
            keys = [f"{i * 7919 % rows}-{batch}".ljust(key_bytes, "~") for i in range(count)]
            ids |= zip(keys, dimension.get_or_create(keys), strict=True)
            while batch in (batches // 2, batches - 1) and client.counters()[0].backlog:
                time.sleep(0.05)
    return Sample(read_tree(root), ids)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return make_sample(tmp_path_factory.mktemp("small"), 300, 26, 200)


@pytest.fixture(scope="module")
def past_memory(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    sample = make_sample(folder, 4000, 20, 200)
    assert "index_spilled" in (folder / "disk.log").read_text()
    return sample


def harm(path, how, chance):
    data = bytearray(path.read_bytes())
    place = chance.randrange(len(data) or 1)
    near_end = max(0, len(data) - chance.randint(1, 150))
    if how.startswith("flip") and data:
        data[near_end if "end" in how else place] ^= 1 << chance.randrange(8)
    elif how == "zero":
        sector = slice(place // 512 * 512, (place // 512 + chance.choice([1, 8])) * 512)
        data[sector] = bytes(len(data[sector]))
    else:
        data = data[: {"cut": place, "cut a little": near_end}.get(how, 0)]
    path.write_bytes(data)
    if how == "remove":
        path.unlink()


def check_answers(client, sample):
    dimension, keys = client.dimension("d"), list(sample.ids)
    assert dimension.get_or_create(keys) == list(sample.ids.values()), "a known key is new"
    assert dimension.reverse(list(sample.ids.values())) == keys
    assert dimension.get_or_create(["new"]) == [len(keys) + 1], "an id was issued again"


def refusal_of(data, sample):
    """None if every answer is right."""
    try:
        with serving(data) as (_, client):
            check_answers(client, sample)
    except Refusal as refusal:
        return str(refusal)
    except dimkey.Error as error:
        assert error.code == "DAMAGED", error
        return str(error)
    return None


def check_repair(data, sample, folder):
    """Gives whether everything was saved."""
    before, new = read_tree(data), write_tree(folder / "new", {})
    problems = Command("--data", data, *SMALLEST_MEMORY)("repair", new, "--json").json()["problems"]
    assert read_tree(data) == before
    store = Command("--data", new)
    store("verify")
    rows = store("export", "d", code=None).rows()
    saved = {row["key"]: int(row["d_sk"]) for row in rows if row["key"] not in ("", "new")}
    assert saved.items() <= sample.ids.items(), "repair made up a pair"
    assert problems or saved == sample.ids, "repair lost a key in silence"
    assert "dimkey resume" in store("next", "any", "--create", code=1).err
    return saved == sample.ids


def check_damage(folder, sample, pattern, how, seed, tally):
    chance = random.Random(f"{seed} {pattern} {how}")
    data = write_tree(folder / "disk", sample.tree) / "store"
    victim = chance.choice(sorted(data.glob(pattern)))
    print(victim, how)
    harm(victim, how, chance)
    refusal = refusal_of(data, sample)
    tally(f"damaged stores that {'refused' if refusal else 'answered rightly'}")
    if refusal is None:
        return
    if pattern.startswith("rows"):
        assert "delete that folder" in refusal
        write_tree(data / "rows", {}).rmdir()
        assert refusal_of(data, sample) is None
        return
    assert "dimkey repair" in refusal
    assert Command("--data", data)("verify", code=None).code == 1
    whole = check_repair(data, sample, folder)
    assert whole or pattern.endswith((".log", ".ldb")), "the failed open destroyed data"


@pytest.mark.seeds(1, 3)
@pytest.mark.parametrize("pattern", FILES)
def test_damage(tmp_path, small, pattern, seed, long, tally):
    for how in HARMS if long else random.Random(f"{seed} {pattern}").sample(HARMS, 3):
        check_damage(tmp_path, small, pattern, how, seed, tally)


@pytest.mark.seeds(1, 1)
@pytest.mark.parametrize("pattern", FILES)
def test_damage_to_a_dimension_past_memory(tmp_path, past_memory, pattern, seed, long, tally):
    for how in HARMS if long else ["cut a little" if "MANIFEST" in pattern else "zero"]:
        check_damage(tmp_path, past_memory, pattern, how, seed, tally)


@pytest.fixture(scope="module")
def of_every_kind(tmp_path_factory):
    root, loads = write_tree(tmp_path_factory.mktemp("every") / "disk", {}), every_load()
    prepare(root / "store", loads)
    with serving(root / "store") as (server, _):
        drive(server.address, loads, 0, steps=60)
    return read_tree(root)


@pytest.mark.seeds(2, 60)
@pytest.mark.parametrize("pattern", FILES[:2])
def test_repair_makes_a_sound_store_of_every_kind(tmp_path, of_every_kind, pattern, seed, tally):
    chance = random.Random(f"{seed} {pattern}")
    data = write_tree(tmp_path / "disk", of_every_kind) / "store"
    for _ in range(3):
        harm(chance.choice(sorted(data.glob(pattern))), chance.choice(["zero", "flip"]), chance)
    Command("--data", data, *SMALLEST_MEMORY)("repair", tmp_path / "new")
    verdict = Command("--data", tmp_path / "new")("verify", code=None)
    assert verdict.code == 0, verdict.out
    tally("repairs of stores of every kind")


def test_a_member_that_lost_a_version_is_left_out_and_can_be_imported(tmp_path):
    data = write_tree(tmp_path / "disk", {}) / "store"
    with serving(data) as (server, _):
        server.command("create", "d", "--attr", "city:text:history")
        log, sizes = max(data.glob("main/*.log")), []
        for day, rows in enumerate(["a,Oslo\nb,Bern\n", "a,Rome\n", "b,Riga\n"], 1):
            load = ("load", "d", "-", "--key", "key", "--at", f"2024-01-0{day}")
            server.command(*load, input="key,city\n" + rows)
            sizes.append(log.stat().st_size)
        warehouse = server.command("export", "d", "--history")
    log.write_bytes(log.read_bytes()[: sizes[0]] + log.read_bytes()[sizes[1] :])
    repair = Command("--data", data)("repair", tmp_path / "new")
    assert "partly lost, so 1 of its members" in repair.out
    store = Command("--data", tmp_path / "new")
    kept = [row for row in warehouse.rows() if row["key"] != "a"]
    assert store("export", "d", "--history").rows() == kept
    roles = ["--key=key", "--id=d_sk", "--at-column=valid_from", "--to-column=valid_to"]
    store("import", "d", "-", *roles, input=warehouse.out)
    assert store("export", "d", "--history").out == warehouse.out
    store("verify")


def test_a_last_commit_that_looks_torn_is_missed(tmp_path, small):
    data = write_tree(tmp_path / "disk", small.tree) / "store"
    log = max(data.glob("main/*.log"))
    log.write_bytes(log.read_bytes()[:-600] + bytes(600))
    assert "but had reached" in refusal_of(data, small)


def test_a_flipped_last_commit_is_not_taken_for_torn_even_without_the_mark(tmp_path, small):
    data = write_tree(tmp_path / "disk", small.tree) / "store"
    log = max(data.glob("main/*.log"))
    head, _, tail = log.read_bytes().rpartition(b"~")
    log.write_bytes(head + b"}" + tail)
    (data / "mark").unlink()
    assert "cannot be read past byte" in refusal_of(data, small)
