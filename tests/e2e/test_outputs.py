"""No output is lost to another file, to a pipe's reader or to a write that failed."""

import os
import resource
import signal
import subprocess
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

FACTS = "code,amount\nb,1\nc\n"
ASSIGN = ["assign", "facts.csv", "--key", "shop=code"]


@pytest.fixture
def shop(dimkey, tmp_path, monkeypatch):
    """A dimension of one member, and a working folder with facts that would make another."""
    monkeypatch.chdir(tmp_path)
    Path("facts.csv").write_text(FACTS)
    dimkey("assign", "-", "--key", "shop=code", "--create", input="code\na\n")
    return dimkey


def run(command, *words, **popen):
    """Gives the exit code and the messages."""
    process = command.start(*words, stderr=subprocess.PIPE, text=True, **popen)
    _, messages = process.communicate(timeout=120)
    return process.returncode, messages


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("out", [None, "-", "/dev/stdout", "/dev/fd/1", "/dev/stderr", "fifo"])
def test_a_cursor_does_not_move_past_rows_that_went_into_a_pipe(shop, out):
    os.mkfifo("fifo")
    reader = os.open("fifo", os.O_RDONLY | os.O_NONBLOCK)
    words = ["export", "shop", "--cursor-file", "cursor", *(["-o", out] if out else [])]
    refusal = shop(*words, code=2)
    os.close(reader)
    assert "--cursor-file needs -o with a file" in refusal.err
    assert refusal.out == ""
    assert not Path("cursor").exists()


def test_a_cursor_can_be_moved_past_rows_on_purpose(shop):
    shop("export", "shop", "--cursor-file", "cursor", "-o", "/dev/null")
    shop("export", "shop", "--cursor-file", "cursor", "-o", "out.csv")
    assert Path("out.csv").read_text() == "shop_sk,code\n"


@pytest.mark.parametrize("other", ["./out.csv", "sub/../out.csv", "link", "here/out.csv"])
@pytest.mark.parametrize("words", [[*ASSIGN, "--rejects"], ["export", "shop", "--cursor-file"]])
def test_two_outputs_cannot_be_one_new_file(shop, tmp_path, words, other):
    os.mkdir("sub")
    os.symlink("out.csv", "link")
    os.symlink(".", "here")
    before = contents(tmp_path)
    assert "are one file" in shop(*words, other, "-o", "out.csv", code=2).err
    assert contents(tmp_path) == before


def test_two_outputs_cannot_be_one_file_or_one_pipe(shop):
    Path("out.csv").write_text("old")
    os.link("out.csv", "twin.csv")
    assert "are one file" in shop(*ASSIGN, "-o", "out.csv", "--rejects", "twin.csv", code=2).err
    assert "are one file" in shop(*ASSIGN, "--rejects", "/dev/stdout", code=2).err
    assert Path("out.csv").read_text() == "old"
    assert shop.counter("shop")["members"] == 1


@pytest.mark.parametrize(
    ("words", "target"),
    [
        ([*ASSIGN, "--rejects", "bad.csv"], "bad.csv"),
        ([*ASSIGN, "--rejects", "bad.csv"], "facts.csv"),
        ([*ASSIGN, "--rejects", "bad.csv", "--json", "-o", "out.csv"], "out.csv"),
        (["export", "shop"], "store/mark"),
        (["backup", "-"], "store/main/CURRENT"),
        (["restore", "facts.csv", "--dry-run"], "facts.csv"),
        (["list"], "linked"),
    ],
)
def test_standard_output_cannot_be_sent_onto_another_file_of_the_run(shop, tmp_path, words, target):
    os.link("store/main/CURRENT", "linked")
    with open(target, "ab") as stdout:
        before = contents(tmp_path)
        code, messages = run(shop, *words, stdout=stdout)
    assert (code, "standard output" in messages) == (2, True), messages
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "target", ["store/mark", "store/main/CURRENT", "store/main/new", "store/rows", "link", "linked"]
)
@pytest.mark.parametrize(
    "words",
    [["export", "shop", "-o"], ["backup"], ["load", "shop", "facts.csv", "--rejects"]],
    ids=lambda words: words[0],
)
def test_nothing_is_written_over_the_files_of_a_store(shop, tmp_path, words, target):
    os.symlink("store/mark", "link")
    os.link("store/main/CURRENT", "linked")
    before = contents(tmp_path)
    assert "a store's own files" in shop(*words, target, code=2).err
    assert contents(tmp_path) == before


def test_nor_over_those_of_a_served_store_or_a_new_one(server, dimkey, store):
    assert "own files" in server.command("backup", server.data / "main" / "CURRENT", code=2).err
    words = ["assign", "-", "--key", "shop=code", "--create", "-o", store / "mark"]
    assert "own files" in dimkey(*words, input="code\na\n", code=2).err
    assert not store.exists()


def test_a_credential_is_not_written_over(shop):
    Path("token").write_text("secret")
    shop("export", "shop", "-o", "./token", env={"DIMKEY_TOKEN_FILE": "token"}, code=2)
    assert Path("token").read_text() == "secret"


def test_files_that_lose_nothing_by_it_may_be_shared(shop):
    shop(*ASSIGN, "-o", "/dev/null", "--rejects", "/dev/null")
    shop("backup", "store/backup")
    assert shop(*ASSIGN, "-o", "./facts.csv", "--rejects", "-").out.startswith("line,cause,row\n")
    assert Path("facts.csv").read_text() == "code,amount,shop_sk\nb,1,2\n"


def test_an_output_is_written_through_a_link_or_a_descriptor(shop):
    os.symlink("out.csv", "link")
    shop("export", "shop", "-o", "link")
    exported = Path("out.csv").read_text()
    with open("out.csv", "a") as stdout:
        assert run(shop, "export", "shop", "-o", "/dev/fd/1", stdout=stdout)[0] == 0
    assert Path("out.csv").read_text() == 2 * exported


def test_messages_do_not_land_in_the_output_when_standard_error_is_closed(shop):
    process = shop.start("export", "shop", "-o", "out.csv", preexec_fn=lambda: os.close(2))
    assert process.wait(120) == 0
    assert Path("out.csv").read_text() == shop("export", "shop").out


def run_with_room(command, room, *words, **popen):
    """A write past `room` bytes of any file fails, as on a full disk."""

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    return run(command, *words, preexec_fn=limit, **popen)


@pytest.mark.parametrize("members", [1, 2000])
def test_a_workbook_that_lacked_room_is_an_error(server, tmp_path, members):
    keys = "code\n" + "".join(f"k{number}\n" for number in range(members))
    server.command("assign", "-", "--key", "shop=code", "--create", input=keys)
    out = tmp_path / "out" / "shop.xlsx"
    out.parent.mkdir()
    server.command("export", "shop", "-o", out)
    with zipfile.ZipFile(out) as book:
        assert len(
            ElementTree.parse(book.open("xl/worksheets/sheet1.xml")).findall(".//{*}row")
        ) == (members + 2)
        largest = max(part.file_size for part in book.infolist())
    out.unlink()
    # The rows are written twice: on their own, and then into their sheet.
    for room in (largest // 2, largest - 50):
        code, messages = run_with_room(server.command, room, "export", "shop", "-o", out)
        assert (code, "$TMPDIR" in messages) == (1, True), messages
        assert list(out.parent.iterdir()) == []


@pytest.mark.parametrize(
    "words",
    [
        ["export", "shop", "-o", "out/rows.json", "--cursor-file", "out/cursor"],
        ["lookup", "facts.csv", "--key", "shop=code", "-o", "out/rows", "--rejects", "out/bad"],
        ["reverse", "shop", "1", "-o", "out/rows"],
        ["backup", "out/backup"],
        ["certs", "out"],
        ["export", "shop"],
        ["list"],
    ],
    ids=lambda words: words[0],
)
def test_any_output_that_lacked_room_is_an_error(server, tmp_path, words):
    server.command("assign", "-", "--key", "shop=code", "--create", input="code\na\n")
    (tmp_path / "facts.csv").write_text(FACTS)
    (tmp_path / "out").mkdir()
    with open(tmp_path / "stdout", "w") as stdout:
        code, messages = run_with_room(server.command, 10, *words, stdout=stdout, cwd=tmp_path)
    assert (code, "cannot write" in messages) == (1, True), messages
    assert list((tmp_path / "out").iterdir()) == []
