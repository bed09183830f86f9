"""Jobs that are cut into parts to fit the budget give the same results, or are refused at once."""

import csv
import subprocess

import pytest
from conftest import TIMEOUT_SECONDS, Command
from peak_memory import BUDGET, measure

MEMBERS = 120


def note(number):
    return f"n{number}".ljust(50_000 if number % 40 > 5 else 5, "y")


def load_wide_members(command, *options):
    command("create", "d", "--key=code:int64", "--attr=tier:history", "--attr=note", *options)
    rows = "".join(f"{number},t,{note(number)}\n" for number in range(1, MEMBERS + 1))
    command("load", "d", "-", "--key=code", "--at=2026-01-01", input="code,tier,note\n" + rows)


def test_bad_and_missing_keys_among_wide_attributes(either, tmp_path):
    load_wide_members(either)
    codes = [f"bad{row}" if row % 7 == 3 else str(row * 37 % 150 + 1) for row in range(300)]
    rejects = tmp_path / "rejects.csv"
    words = ["lookup", "-", "--key=d=code", "--at=now", "--attr=d.note", "--rejects", rejects]
    keyed = either(*words, input="code\n" + "\n".join(codes))

    good = [int(code) for code in codes if code.isdigit()]
    lines = [f"{n},{n},{note(n)}" if n <= MEMBERS else f"{n},," for n in good]
    assert keyed.out.splitlines()[1:] == lines
    known = sum(number <= MEMBERS for number in good)
    assert f"{len(good)} rows; d_sk: {known} found, {len(good) - known} missing" in keyed.err
    set_aside = list(csv.DictReader(rejects.read_text().splitlines()))
    bad = [(str(row + 2), code) for row, code in enumerate(codes) if not code.isdigit()]
    assert [(row["line"], row["row"]) for row in set_aside] == bad
    assert all(row["row"] in row["cause"] for row in set_aside)


def test_a_reply_that_is_cut_off_repeats_no_row(server, tmp_path):
    load_wide_members(server.command)
    numbers = [row % MEMBERS + 1 for row in range(2500)]
    facts = tmp_path / "facts.csv"
    facts.write_text("code\n" + "".join(f"{number}\nbad\n" for number in numbers))
    words = ["lookup", facts, "--key=d=code", "--at=2026-02-01", "--attr=d.note"]
    rejects = tmp_path / "rejects.csv"
    with server.command.start(*words, "--rejects", rejects, stdout=subprocess.PIPE) as lookup:
        try:
            lookup.stdout.readline()
            for row, number in enumerate(numbers):
                if row == 100:  # Far more is still to come than any buffer holds.
                    server.restart()
                assert lookup.stdout.readline().decode() == f"{number},{number},{note(number)}\n"
            assert lookup.stdout.read() == b""
            assert lookup.wait(TIMEOUT_SECONDS) == 0
        finally:
            lookup.kill()
    assert rejects.read_text().count("\n") == 1 + len(numbers)


def test_a_small_load_of_wide_members_is_all_or_nothing(dimkey, store):
    load_wide_members(dimkey, "--max-id", 2 * MEMBERS)
    tight = Command("--data", store, *BUDGET)
    before = dimkey("export", "d", "--history").out
    load = ["load", "d", "-", "--key=code", "--at=2026-02-01", "--json"]
    gold = "code,tier\n" + "".join(f"{number},gold\n" for number in range(1, MEMBERS + 1))

    assert "two different rows" in tight(*load, input=f"{gold}{MEMBERS},tin\n", code=1).err
    assert str(2 * MEMBERS) in tight(*load, input=f"{gold}999,tin\n", code=1).err
    assert dimkey("export", "d", "--history").out == before

    counts = tight(*load, input=gold).json()
    assert (counts["changed"], counts["versions"]) == (MEMBERS, MEMBERS)
    latest = [f"{MEMBERS + n},{n},gold,{note(n)},false,false,{n}" for n in range(1, MEMBERS + 1)]
    assert dimkey("export", "d").out.splitlines()[2:] == latest
    dimkey("verify")


def test_a_dry_run_of_more_new_keys_than_memory_holds(dimkey, store):
    known = [f"K{number}".ljust(400, "x") for number in range(30_000, 0, -100)]
    dimkey("assign", "-", "--key=d=code", "--create", input="code\n" + "\n".join(known))
    new = [f"k{number}".ljust(400, "x") for number in range(1, 30_001)]
    facts = "code\n" + "\n".join(new + known + new[::3])
    tight = Command("--data", store, *BUDGET)

    found = tight("assign", "-", "--key=d=code", "--dry-run", "--json", input=facts).json()
    (preview,) = found["dimensions"]
    assert (preview["new_keys"], preview["near_match_count"]) == (len(new), len(known))
    assert [match["known_id"] for match in preview["near_matches"]] == list(range(1, 21))
    assert "k30000x" in preview["near_matches"][0]["new_key"]
    assert "K30000x" in preview["near_matches"][0]["known_key"]
    refused = tight("assign", "-", "--key=d=code", "--max-new=29999", input=facts, code=1)
    assert "it would get 30,000" in refused.err


@pytest.mark.unsanitized
def test_a_header_of_a_hundred_thousand_columns(store, tmp_path):
    tight = Command("--data", store, *BUDGET)
    tight("create", "d", "--key=code", "--attr=c7")
    tight("table", "create", "t", "--column=code", "--column=c7", "--row-key=code")
    wide = tmp_path / "wide.csv"
    names = [f"c{number}" for number in range(100_000)]
    wide.write_text(
        ",".join(["code", *names]) + "\n" + "".join(f"{n}{',1' * len(names)}\n" for n in (1, 2))
    )

    def refusal(*words):
        return measure(tight, *words, code=1).err

    for words in (["load"], ["import", "--id=c1", "--attr=c7"]):
        assert "goes to no attribute" in refusal(*words, "d", wide, "--key=code")
        assert "at most 256" in refusal(*words, "other", wide, "--key=code", "--create")
    assert "has no column" in refusal("table", "load", "t", wide)
    assert "2 new" in measure(tight, "load", "d", wide, "--key=code", "--ignore-others").err
    assert "2 found" in measure(tight, "lookup", wide, "--key=d=code").err

    wide.write_text("code" + ",c7" * len(names) + "\n")
    assert "more than once" in refusal("table", "load", "t", wide)


@pytest.mark.unsanitized
@pytest.mark.parametrize("words", [["erase"], ["rename", "--new-key=new"]], ids=lambda w: w[0])
def test_too_many_keys_to_erase_or_rename(store, tmp_path, words):
    tight = Command("--data", store, *BUDGET)
    tight("assign", "-", "--key=d=code", "--create", input="code\n1\n")
    keys = tmp_path / "keys.csv"
    words = [*words, "d", "--file", keys, "--key=code"]

    keys.write_text("code,new\n" + "1,2\n" * 6_000_000)
    assert "more than 100,000 rows" in measure(tight, *words, code=1).err
    keys.write_text("code,new\n" + f"{'1' * 16_000},2\n" * 4_000)
    assert "more than 16 MiB" in measure(tight, *words, code=1).err
    assert tight("reverse", "d", 1).column("code") == ["1"]


def test_a_load_in_steps_of_a_dimension_that_is_read_from_disk(dimkey, tmp_path):
    """Its rows are built and it has over a million keys, so its index is loaded only on demand."""
    dimkey("create", "d", "--attr", "note")
    keys = "k\n" + "".join(f"{number}\n" for number in range(1_050_000))
    dimkey("assign", "-", "--key", "d=k", "-o", tmp_path / "out.csv", input=keys)
    dimkey("table", "scan", "d", "--limit", 1)
    rows = "k,note\n" + "".join(f"{number},{number:0200}\n" for number in range(30_000))
    loaded = dimkey("--memory", "128M", "load", "d", "-", "--key", "k", "--json", input=rows)
    assert loaded.json()["changed"] == 30_000
