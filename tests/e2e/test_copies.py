"""A copy of a store's folder is fenced like a restored store, and the folder itself never is."""

import os
import shutil
import subprocess

import pytest
from conftest import Command
from test_recovery import assign, look_up, refusal


def shell(line, folder):
    subprocess.run(["bash", "-c", f"set -eo pipefail; {line}"], cwd=folder, check=True)


def assert_fenced(command):
    assert "dimkey resume --nothing-lost" in refusal(command, "new")
    assert look_up(command, ["a", "new"]) == ["1", ""]


@pytest.mark.parametrize(
    "line",
    [
        "cp -r store copy",
        "cp -a store copy",
        "cp -al store copy",
        "mkdir copy; tar -c -C store . | tar -x -C copy",
    ],
)
def test_a_copy_issues_nothing_until_it_is_resumed(dimkey, tmp_path, line):
    assign(dimkey, "a")
    shell(line, tmp_path)
    assert assign(dimkey, "b") == ["2"]
    copy = Command("--data", tmp_path / "copy")
    assert_fenced(copy)
    assert_fenced(copy)
    copy("resume", "--skip", 10)
    assert assign(copy, "c") == ["12"]
    assert assign(dimkey, "c") == ["3"]
    for each in (dimkey, copy):
        each("verify")


def test_a_copy_of_hard_links_leaves_the_original_alone(dimkey, start_server, tmp_path):
    assign(dimkey, "a")
    shell("cp -al store copy", tmp_path)
    copy = start_server(data=tmp_path / "copy")
    assert_fenced(copy.command)
    assert "copy_fenced" in copy.log.read_text()
    copy.command("resume", "--skip", 10)
    assert assign(copy.command, "x") == ["12"]
    assert assign(dimkey, "b") == ["2"]


@pytest.mark.parametrize(
    ("take", "put_back"),
    [
        ("cp -a", "rm -r store; mv copy store"),
        ("cp -a", "rm -r store/*; cp -a copy/. store"),
        # As `rsync --inplace --delete` does: the folder and the mark keep their inodes.
        ("cp -a", "rm -r store/main/*; cp -a copy/. store"),
        ("cp -al", "rm -r store/*; cp -al copy/. store"),
    ],
)
@pytest.mark.parametrize("later", ["b", "bc"])
def test_a_copy_that_is_put_back_is_fenced(dimkey, tmp_path, take, put_back, later):
    assign(dimkey, "a")
    shell(f"{take} store copy", tmp_path)
    for key in later:
        assign(dimkey, key)
    shell(put_back, tmp_path)
    assert_fenced(dimkey)


def test_sequences_tables_and_cursors_are_fenced_too(dimkey, store, tmp_path):
    assign(dimkey, "a")
    dimkey("next", "invoice", "--create")
    dimkey("table", "create", "t", "--family", "f")
    export = ["export", "d", "--cursor-file", tmp_path / "cursor", "-o", tmp_path / "d.csv"]
    dimkey(*export)
    copy = Command("--data", shutil.copytree(store, tmp_path / "copy"))
    assert "is a copy" in copy("next", "invoice", code=1).err
    assert "is a copy" in copy("table", "increment", "t", "row", "f:n", code=1).err
    assert "cursors are void" in copy(*export, code=1).err
    copy("resume", "--nothing-lost")
    assert copy("next", "invoice").out.split() == ["2", "2"]


def test_compacting_a_copy_keeps_it_a_copy(dimkey, store, tmp_path):
    assign(dimkey, "a")
    copy = Command("--data", shutil.copytree(store, tmp_path / "copy"))
    copy("compact")
    assert_fenced(copy)


def test_the_folder_itself_is_never_fenced(dimkey, store, tmp_path):
    assign(dimkey, "a")
    dimkey("compact")
    dimkey("repair", tmp_path / "salvaged")
    shell("cp -a store copy; chmod -R g+r store; find store -exec touch {} +", tmp_path)
    assert assign(dimkey, "b") == ["2"]
    (tmp_path / "elsewhere").mkdir()
    moved = store.rename(tmp_path / "elsewhere/renamed")
    assert assign(Command("--data", moved), "c") == ["3"]
    store.symlink_to(moved)
    assert assign(dimkey, "d") == ["4"]


def in_own_mounts(script, folder):
    """Gives what a script prints, which may mount things that nobody else sees."""
    unshare = ["unshare", "--user", "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode != 0:
        pytest.skip("this user may not make a namespace for mounts")
    next_number = f'number() {{ {Command().line()[0]} next n --create --data "$1" 2>&1 || true; }}'
    line = [*unshare, "bash", "-ec", f"{next_number}; {script}"]
    done = subprocess.run(line, cwd=folder, stdout=subprocess.PIPE, text=True, check=True)
    return done.stdout.splitlines()


def test_another_mount_is_the_same_folder_and_another_file_system_is_not(tmp_path):
    lines = in_own_mounts(
        """mkdir disk other merged
        mount -t tmpfs none disk; mount -t tmpfs none other; mkdir disk/{lower,upper,work}
        overlay() { mount -t overlay -o lowerdir=disk/lower,upperdir=disk/upper,workdir=disk/work \
            none merged; }
        overlay; number merged/store; stat -c %d merged; umount merged
        mkdir spare; mount -t tmpfs none spare
        overlay; number merged/store; stat -c %d merged
        mv merged/store other; number other/store""",
        tmp_path,
    )
    first, device, second, other_device, moved = lines
    assert (first, second) == ("1 1", "2 2") and device != other_device
    assert "if it was only moved" in moved and "dimkey resume --nothing-lost" in moved


def test_a_store_in_an_images_layer_is_a_copy_in_each_container(tmp_path):
    built, used = in_own_mounts(
        """mkdir disk merged; mount -t tmpfs none disk; mkdir disk/{lower,upper,work}
        number disk/lower/store
        mount -t overlay -o lowerdir=disk/lower,upperdir=disk/upper,workdir=disk/work none merged
        number merged/store""",
        tmp_path,
    )
    assert built == "1 1" and "is a copy" in used


@pytest.mark.parametrize("size", [0, 16, 40])
def test_a_mark_that_names_no_folder_takes_this_one(dimkey, store, tmp_path, size):
    assign(dimkey, "a")
    os.truncate(store / "mark", size)
    assert assign(dimkey, "b") == ["2"]
    assert_fenced(Command("--data", shutil.copytree(store, tmp_path / "copy")))


def test_repair_of_a_restored_store_or_a_copy_says_what_it_lacks(dimkey, store, tmp_path):
    assign(dimkey, "a")
    dimkey("backup", tmp_path / "backup")
    Command("--data", tmp_path / "restored")("restore", tmp_path / "backup")
    shutil.copytree(store, tmp_path / "copy")
    for name in ("restored", "copy"):
        repair = Command("--data", tmp_path / name)("repair", tmp_path / f"{name}-salvaged")
        assert repair.out == ""
        assert "nothing was lost in the repair" in repair.err
        assert "lacks any ids that its original issued later" in repair.err
