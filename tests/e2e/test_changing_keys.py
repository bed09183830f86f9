"""Renames and erasures: beside readers, and on a large dimension."""

import threading

import pytest
from peak_memory import BUDGET, measure


def test_a_known_key_is_found_while_it_is_renamed(server, tmp_path):
    command, facts = server.command, tmp_path / "facts.csv"
    command("assign", "-", "--key", "d=k", "--create", input="k\nA\n")
    facts.write_text("k\n" + "A\n" * 1_000_000)
    over = threading.Event()

    def keep_renaming():
        while not over.is_set():
            command("rename", "d", "A", "B")
            command("rename", "d", "B", "A")

    renamer = threading.Thread(target=keep_renaming)
    renamer.start()
    try:
        for _ in range(20):
            summary = command("lookup", facts, "--key", "d=k", "-o", tmp_path / "out.csv").err
            assert "1000000 found, 0 missing" in summary.replace(",000", "000")
    finally:
        over.set()
        renamer.join()


def test_the_hit_rate_agrees_with_what_jobs_report(server):
    command, facts = server.command, "k\n" + "a\nb\nc\n" * 9000 + "\n"
    words = ("assign", "-", "--key", "d=k", "--create")
    command("create", "d")
    command(*words, "--dry-run", input=facts)
    assert "26997 found, 3 new" in command(*words, "--max-new", 3, input=facts).err.replace(
        "6,9", "69"
    )
    command("lookup", "-", "--key", "d=k", input="k\na\nz\n")
    counter = command.counter("d")
    assert (counter["lookups"], counter["hits"]) == (27_002, 26_998)


def write_rows(path, header, rows):
    with path.open("w") as file:
        file.write(header + "\n")
        file.writelines(row + "\n" for row in rows)
    return path


def key(number):
    return f"{number:0400}"


@pytest.mark.unsanitized
def test_scattered_keys_are_renamed_and_erased_within_the_budget(dimkey, tmp_path):
    members, stride = 200_000, 100
    keys = write_rows(tmp_path / "keys.csv", "k", map(key, range(members)))
    dimkey("assign", keys, "--key", "d=k", "--create", "-o", tmp_path / "out.csv")
    chosen = range(0, members, stride)
    file = write_rows(tmp_path / "chosen.csv", "k,new", (f"{key(n)},n{n}" for n in chosen))

    renamed = measure(
        dimkey, *BUDGET, "rename", "d", "--file", file, "--key", "k", "--new-key", "new"
    )
    assert "2000 members renamed" in renamed.err.replace(",0", "0")
    found = dimkey("lookup", file, "--key", "d=new").column("d_sk")
    assert found == [str(n + 1) for n in chosen]

    erased = measure(dimkey, *BUDGET, "erase", "d", "--file", file, "--key", "new")
    assert "2000 members erased" in erased.err.replace(",0", "0")
    assert set(dimkey("lookup", file, "--key", "d=k").column("d_sk")) == {""}
    assert dimkey.counter("d")["members"] == members - len(chosen)
    dimkey("verify")


@pytest.mark.unsanitized
def test_wide_members_are_renamed_and_erased_within_the_budget(dimkey, tmp_path):
    members = range(400)
    rows = write_rows(tmp_path / "wide.csv", "k,note", (f"k{n},{n:0200000}" for n in members))
    dimkey("load", "d", rows, "--key", "k", "--create")
    file = write_rows(tmp_path / "chosen.csv", "k,new", (f"k{n},n{n}" for n in members))
    measure(dimkey, *BUDGET, "rename", "d", "--file", file, "--key", "k", "--new-key", "new")
    assert dimkey("get", "d", "n399").out.count("0") > 199_000
    measure(dimkey, *BUDGET, "erase", "d", "--file", file, "--key", "k")
    assert dimkey.counter("d")["members"] == 0
    dimkey("verify")
