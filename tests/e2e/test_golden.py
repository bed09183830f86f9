"""The stores and backups of tests/golden, which earlier releases wrote, open whole."""

import shutil
import subprocess

import pytest
from conftest import Command
from manual import ROOT, check_page

FOLDERS = sorted(path.parent for path in (ROOT / "tests/golden").glob("*/backup"))


def noted(golden, name):
    return (golden / name).read_text().strip()


@pytest.fixture(params=FOLDERS, ids=lambda folder: folder.name)
def golden(request):
    return request.param


def unpack(golden, store):
    line = ["tar", "--extract", "--no-same-owner", "--file", golden / "store.tar.gz"]
    subprocess.run(line, cwd=store.parent, check=True)


@pytest.fixture(params=["store", "backup"])
def opened(request, golden, dimkey, store):
    if request.param == "store":
        unpack(golden, store)
    else:
        dimkey("restore", golden / "backup")
        dimkey("resume", "--nothing-lost")
    return store


def test_there_are_some():
    assert FOLDERS


def test_all_content_is_there(golden, opened, dimkey, tmp_path):
    assert (
        dimkey("verify", "--json", "--store-id", noted(golden, "store-id")).json()["problems"] == []
    )
    env = {"DIMKEY_DATA": str(opened), "BETWEEN_VERSIONS": noted(golden, "between-versions")}
    check_page(str(golden / "content.md"), tmp_path, env=env)


def test_it_issues_ids_and_a_later_copy_does_not(golden, dimkey, store, tmp_path):
    unpack(golden, store)
    assert dimkey("next", "fresh", "--create").out == "101 101\n"  # it was resumed with --skip 100
    copy = Command("--data", shutil.copytree(store, tmp_path / "copy"))
    assert "is a copy" in copy("next", "fresh", code=1).err


def test_a_token_keeps_its_rights(golden, opened, start_server):
    command = start_server(data=opened).command
    token = ["--token-file", golden / "reader.token"]
    assert command("get", "by_int32", "42", *token).column("by_int32_sk") == ["2"]
    assert "read" in command("export", "shop", *token, code=1).err
    command("get", "by_int32", "42", code=1)


def test_a_cursor_gives_what_changed_after_it(golden, dimkey, store, tmp_path):
    unpack(golden, store)
    (tmp_path / "cursor").write_text(noted(golden, "cursor"))
    dimkey("export", "by_text", "--cursor-file", tmp_path / "cursor", "-o", tmp_path / "changed")
    assert (tmp_path / "changed").read_text() == "by_text_sk,k\n104,s5\n"
