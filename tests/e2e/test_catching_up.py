"""The runbook's restore, after renames and erasures since the backup."""

import pytest
from conftest import Command

IMPORT = ("import", "d", "-", "--key", "k", "--id", "d_sk")


@pytest.fixture
def restore(dimkey, tmp_path):
    """Backs up, and gives a function that gives the store restored from that."""

    def back_up():
        dimkey("backup", tmp_path / "backup")
        restored = Command("--data", tmp_path / "restored")
        restored("restore", tmp_path / "backup")
        return restored

    return back_up


def facts(dimkey, keys, verb=("assign", "--create")):
    """Rows of a key, which is one letter, and its member's id."""
    keyed = dimkey(*verb, "-", "--key", "d=k", "--member", input="\n".join(["k", *keys, ""]))
    return keyed.out.partition("\n")[2]


def look_up(dimkey, keys):
    return facts(dimkey, keys, ["lookup"])


def catch_up(restored, rows):
    """Gives the members renamed and erased. A dry run must foretell it, and a repeat do nothing."""
    before = restored("export", "d").out
    foretold = restored(*IMPORT, "--json", "--dry-run", input=rows).json()
    assert restored("export", "d").out == before
    summary = restored(*IMPORT, "--json", input=rows).json()
    assert summary == foretold
    again = restored(*IMPORT, "--json", input=rows).json()
    assert again["imported"] == 0 and "renamed" not in again
    restored("resume", "--reimported")
    restored("verify")
    return summary["renamed"], summary["erased"]


def change_keys(dimkey):
    """Gives the facts that were keyed meanwhile."""
    rows = facts(dimkey, "mn")
    for old, new in ("aA", "mM"):
        dimkey("rename", "d", old, new)
    for key in "bcn":
        dimkey("erase", "d", key)
    return rows + facts(dimkey, "AMcn")


def test_keyed_facts_of_before_and_after(dimkey, restore):
    rows = facts(dimkey, "abcdez")
    dimkey("rename", "d", "e", "E")
    dimkey("erase", "d", "z")
    rows += facts(dimkey, "E")
    restored = restore()
    rows += change_keys(dimkey)
    assert catch_up(restored, "k,d_sk\n" + rows) == (2, 1)
    for old, new in ("aA", "mM"):
        restored("rename", "d", old, new)
    restored("erase", "d", "b")
    assert restored("export", "d").out == dimkey("export", "d").out
    keys = "aAbcdeEmMnz"
    assert look_up(restored, keys) == look_up(dimkey, keys)
    assert facts(restored, "x") == facts(dimkey, "x")


def test_only_the_later_facts(dimkey, restore):
    facts(dimkey, "abcd")
    restored = restore()
    dimkey("erase", "d", "c")
    assert catch_up(restored, "k,d_sk\n" + facts(dimkey, "c")) == (0, 1)
    assert restored("export", "d").out == dimkey("export", "d").out


@pytest.mark.parametrize("options", [[], ["--attr", "size"], ["--attr", "size:history"]], ids=str)
def test_the_dimensions_own_table(dimkey, restore, options):
    def load(keys, size, day):
        if options:
            rows = "k,size\n" + "".join(f"{key},{size}\n" for key in keys)
            dimkey("load", "d", "-", "--key", "k", "--at", day, input=rows)

    dimkey("create", "d", "--key", "k", *options)
    facts(dimkey, "abcd")
    load("abcd", "S", "2020-01-01")
    load("abc", "M", "2021-01-01")
    restored = restore()
    load("abc", "L", "2022-01-01")
    change_keys(dimkey)
    load("AMc", "XL", "2020-06-01" if "size:history" in options else "2023-01-01")
    export = ["export", "d", *(["--history"] if "size:history" in options else [])]
    assert catch_up(restored, dimkey(*export).out) == (1, 2)
    # The last step of the runbook.
    load_again = ["load", "d", "-", "--key", "k", "--at", "2023-01-01"]
    if "size" in options:
        restored(*load_again, input="k,size\nA,XL\nM,XL\nc,XL\n")
    restored("rename", "d", "a", "A")
    assert "is not known" in restored("rename", "d", "m", "M", code=1).err
    restored("rename", "d", "M", "m")
    restored("rename", "d", "m", "M")
    assert "is not known" in restored("erase", "d", "b", code=1).err
    assert restored(*export).out == dimkey(*export).out
    assert look_up(restored, "aAbcmMn") == look_up(dimkey, "aAbcmMn")


def test_a_versions_id_is_not_taken_for_an_erasure(dimkey, restore):
    dimkey("create", "d", "--key", "k", "--attr", "size:history")
    facts(dimkey, "a")
    assert "it already has id 1" in restore()(*IMPORT, input="k,d_sk\na,2\n", code=1).err


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("".join(f"other{id},{id}\n" for id in range(1, 100)), "as if 8 members were renamed"),
        ("".join(f"{key},{ord(key)}\n" for key in "abcdefgh"), "and 8 erased"),
        ("A,1\n,2\nc,4\n", 'key "c" cannot take id 4: it already has id 3'),
        ("c,3\nc,1\n", "cannot take id 1"),
    ],
    ids=["other keys", "other ids", "a clash", "another member's id"],
)
def test_a_wrong_file_changes_nothing(dimkey, restore, rows, cause):
    facts(dimkey, "abcdefgh")
    restored = restore()
    assert cause in restored(*IMPORT, input="k,d_sk\n" + rows, code=1).err
    assert restored("export", "d").out == dimkey("export", "d").out


def test_it_takes_the_right_to_erase(dimkey, restore, start_server, tmp_path):
    facts(dimkey, "ab")
    tokens = {
        right: {"DIMKEY_TOKEN": dimkey("access", "token", right, f"--{right}", "*").out.strip()}
        for right in ("admin", "write")
    }
    restore()
    server = start_server(data=tmp_path / "restored")
    rows = "k,d_sk\n,1\n"
    server.command(*IMPORT, input=rows, env=tokens["write"], code=1)
    assert "1 erased" in server.command(*IMPORT, input=rows, env=tokens["admin"]).err
    assert "erased 1 members of d by an import" in server.log.read_text()
