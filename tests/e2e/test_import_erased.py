"""An erased id stays erased on its way through an export and an import."""

import pytest
from conftest import Command

KINDS = {
    "plain": ([], []),
    "attributes": (["--attr", "size"], []),
    "history": (["--attr", "size:history"], ["--history"]),
}


def fill(dimkey, kind):
    """Gives the ids of b, which it erases."""
    dimkey("create", "d", "--key", "code", *KINDS[kind][0])
    if kind == "plain":
        dimkey("assign", "-", "--key", "d=code", input="code\na\nb\nc\n")
    else:
        for day, size in (("2020-01-01", "S"), ("2021-01-01", "L")):
            rows = f"code,size\na,S\nb,{size}\nc,S\n"
            dimkey("load", "d", "-", "--key", "code", "--at", day, input=rows)
    dimkey("erase", "d", "b")
    return [2, 4] if kind == "history" else [2]


def states(dimkey, ids):
    return dimkey("reverse", "d", *ids).column("id_state")


@pytest.mark.parametrize("kind", KINDS)
def test_an_export_with_erased_ids_gives_the_same_dimension(dimkey, tmp_path, kind):
    erased = fill(dimkey, kind)
    export = ["export", "d", *KINDS[kind][1]]
    dimkey(*export, "-o", tmp_path / "d.csv")
    other = Command("--data", tmp_path / "other")
    take = ["import", "d", tmp_path / "d.csv", "--key", "code", "--id", "d_sk", "--json"]
    assert other(*take, "--create").json()["special"] == 1
    assert states(other, erased) == ["erased"] * len(erased)
    assert other(*export).out == dimkey(*export).out
    assert other("export", "d").out == dimkey("export", "d").out
    for each in (other, dimkey):
        assert each(*take).json()["imported"] == 0
        each("verify")
    again = other("assign", "-", "--key", "d=code", "--member", input="code\nb\n")
    assert again.out.endswith("b,5\n" if kind == "history" else "b,4\n")


def test_a_warehouses_rows_without_keys_stay_special(dimkey):
    take = ["import", "d", "-", "--key", "code", "--id", "sk", "--create"]
    dimkey(*take, input="sk,code\n1,\n2,a\n")
    dimkey(*take, "--special", 3, input="sk,code\n-2,\n0,\n-3,\n3,\n")
    assert states(dimkey, [1, -2, -3, 3]) == ["special"] * 4


def test_an_import_erases_nothing_in_a_store_that_is_not_fenced(dimkey):
    fill(dimkey, "attributes")
    rows = "d_sk,code,size,is_inferred,is_deleted\n1,,,false,true\n"
    refusal = dimkey("import", "d", "-", "--key", "code", "--id", "d_sk", input=rows, code=1)
    assert 'an erased member cannot take id 1: that already belongs to key "a"' in refusal.err
