"""`assign` and `lookup`: ids, output, guards and interruptions."""

import csv
import os
import pty
import random
import signal
import subprocess
import time

import pytest


def lines(*rows):
    return "".join(f"{row}\n" for row in rows)


def first_sight(keys):
    ids = {}
    return [str(ids.setdefault(key, len(ids) + 1)) for key in keys]


def test_ids_count_by_row_then_by_key(either):
    facts = lines("from,to,who", "OSL,BGO,ann", "TRD,OSL,", 'BGO,"SVG",ann')
    words = ["--key", "airport=from", "--key", "airport=to", "--key", "pilot_id:person=who"]
    assert either("assign", "-", "--create", *words, input=facts).out == lines(
        "from,to,who,from_sk,to_sk,pilot_id",
        "OSL,BGO,ann,1,2,1",
        "TRD,OSL,,3,1,0",
        'BGO,"SVG",ann,2,4,1',
    )


def test_a_large_file_is_keyed_in_order_and_a_rerun_gives_the_same_bytes(either, tmp_path):
    generator = random.Random(1)
    keys = [f"K{generator.randrange(80_000)}" for _ in range(300_000)]
    facts = tmp_path / "facts.csv"
    facts.write_text(lines("n,k,note", *(f'{n},{k},"a\n""{n}"""' for n, k in enumerate(keys))))
    words = ["assign", facts, "--key", "d=k", "--create"]
    first = either(*words)
    assert first.column("d_sk") == first_sight(keys)
    report = either(*words, "-o", tmp_path / "again.csv", "--json").json()
    assert (tmp_path / "again.csv").read_bytes() == first.bytes
    assert (report["rows"], report["keys"][0]["found"]) == (300_000, 300_000)


def test_a_server_killed_in_the_middle_changes_no_id(server, tmp_path):
    keys = [f"key-{n * 7919 % 400_000}" for n in range(1_000_000)]
    text = lines("k", *keys).encode()
    out = tmp_path / "out.csv"
    words = ["assign", "-", "--key", "d=k", "--create", "-o", out]
    with server.command.start(*words, stdin=subprocess.PIPE) as job:
        job.stdin.write(text[: len(text) // 3])
        server.restart()
        job.communicate(text[len(text) // 3 :])
    assert job.returncode == 0
    assert [line.split(",")[1] for line in out.read_text().split()[1:]] == first_sight(keys)


def test_leading_zeros_count_in_text_and_not_in_numbers(either):
    facts = lines("k", "0042", "42", "42.5")
    as_text = either("assign", "-", "--key", "code=k", "--create", input=facts)
    assert as_text.column("code_sk") == ["1", "2", "3"]
    either("create", "number", "--key", "n:int64")
    refusal = either("assign", "-", "--key", "number=k", input=facts, code=1).err
    assert all(part in refusal for part in ("line 4", "42.5", "number"))
    assert either.counter("number")["members"] == 0
    as_number = either("assign", "-", "--key", "number=k", input=lines("k", "0042", "42"))
    assert as_number.column("number_sk") == ["1", "1"]


def test_a_miss_is_not_the_unknown_member(either):
    either("assign", "-", "--key", "d=k", "--create", input=lines("k", "known"))
    facts = lines("n,k", "1,known", "2,unknown", "3,")
    found = either("lookup", "-", "--key", "d=k", input=facts)
    assert found.column("d_sk") == ["1", "", "0"]
    assert "1 found, 1 missing, 1 null" in found.err
    words = ["lookup", "-", "--key", "d=k", "--on-miss"]
    assert either(*words, "unknown", input=facts).column("d_sk") == ["1", "0", "0"]
    assert "line 3" in either(*words, "fail", input=facts, code=1).err
    assert either.counter("d")["members"] == 1


def test_only_empty_and_blank_fields_are_null_unless_told(dimkey):
    facts = lines("n,k", "1,", '2,""', "3,  ", '4," "', "5,NA", "6,NULL")
    plain = dimkey("assign", "-", "--key", "plain=k", "--create", input=facts)
    assert plain.column("plain_sk") == ["0", "0", "0", "0", "1", "2"]
    dimkey("assign", "-", "--key", "told=k", "--create", "--null", "NA", input="k\n")
    assert dimkey("assign", "-", "--key", "told=k", input=facts).column("told_sk")[4:] == ["0", "1"]


def test_mistakes_are_found_before_anything_is_made(dimkey):
    dimkey("create", "pair", "--key", "a", "--key", "b")
    facts = lines("a,b,Old_SK", "x,y,z")

    def refusal(*keys, code=1):
        words = [word for key in ("fresh=a", *keys) for word in ("--key", key)]
        return dimkey("assign", "-", "--create", *words, input=facts, code=code).err

    assert "has 2 parts (a:text, b:text), but 1 column is given" in refusal("pair=a")
    assert 'already has a column "old_sk"' in refusal("old=a")
    assert "both be written" in refusal("fresh=a", code=2)
    assert 'no column "c"' in refusal("other=c")
    assert [each["name"] for each in dimkey("list", "--json").json()] == ["pair"]
    assert "pair" in dimkey("assign", "-", "--key", "piar=a,b", input=facts, code=1).err


def test_created_parts_are_named_after_their_columns(dimkey):
    dimkey("assign", "-", "--key", "d=Name/Alias,名前", "--create", input="name/alias,名前\n")
    parts = dimkey("describe", "d", "--json").json()["key"]
    assert [part["name"] for part in parts] == ["Name_Alias", "column_2"]


def test_rejects_sets_bad_rows_aside_by_line(either, tmp_path):
    either("create", "number", "--key", "n:int32")
    facts = b'title\nn,k\n1,"a\nb"\nx,c\n\n2,d,e\n3,\xff\n4,"f"g\n5,"open\n6,h\n'
    rejects = tmp_path / "rejects.csv"
    words = ["--key", "number=n", "--key", "letter=k", "--create", "--rejects", rejects]
    keyed = either("assign", "-", *words, input=facts)
    assert keyed.out == 'n,k,number_sk,letter_sk\n1,"a\nb",1,1\n6,h,2,2\n'
    assert "5 rows rejected" in keyed.err
    with rejects.open(encoding="latin-1", newline="") as file:
        aside = list(csv.DictReader(file))
    assert [(row["line"], row["row"]) for row in aside] == [
        ("5", "x,c"),
        ("7", "2,d,e"),
        ("8", "3,\xff"),
        ("9", '4,"f"g'),
        ("10", '5,"open'),
    ]
    for row, cause in zip(aside, ['"x"', "3 fields", "UTF-8", "quote", "quote"], strict=True):
        assert cause in row["cause"]
    assert either.counter("letter")["members"] == 2


def test_rejects_never_replaces_the_input(dimkey, tmp_path):
    facts = tmp_path / "facts.csv"
    facts.write_text("k\na\n")
    dimkey("assign", facts, "--key", "d=k", "--create", "--rejects", facts, code=2)
    assert facts.read_text() == "k\na\n"


def test_dry_run_reports_new_keys_and_near_matches(either, tmp_path):
    either("assign", "-", "--key", "d=k", "--create", input=lines("k", "Oak", "0042"))
    facts = lines("k,j", "Oak,a", "OAK,a", "42,b", "elm,b", "elm,b")
    words = ["assign", "-", "--key", "d=k", "--key", "e=j", "--create", "--dry-run"]
    known, fresh = either(*words, "--json", input=facts).json()["dimensions"]
    assert (known["new_keys"], known["samples"]) == (3, ['"OAK"', '"42"', '"elm"'])
    assert sorted(match["known_id"] for match in known["near_matches"]) == [1, 2]
    assert (fresh["exists"], fresh["new_keys"]) == (False, 2)
    report = either(*words, "-o", tmp_path / "out.csv", input=facts).out
    assert "d: 3 new keys" in report and '"42" is like "0042" (id 2)' in report
    assert [(each["name"], each["members"]) for each in either("list", "--json").json()] == [
        ("d", 2)
    ]
    assert not (tmp_path / "out.csv").exists()


def test_dry_run_makes_no_store(dimkey, tmp_path):
    words = ["assign", "-", "--key", "d=k", "--create", "--dry-run"]
    assert "1 new key" in dimkey(*words, input="k\na\n", env={"TMPDIR": str(tmp_path)}).out
    assert list(tmp_path.iterdir()) == []


def test_max_new_refuses_before_it_creates_any_even_from_a_pipe(either):
    keys = [f"key-{n:020}" for n in range(100_000)]
    facts = lines("k,j", *(f"{key},same" for key in keys))
    either("create", "d")
    words = ["assign", "-", "--key", "d=k", "--key", "e=j", "--create"]
    refusal = either(*words, "--max-new", 99_999, input=facts, code=1)
    assert "100,000" in refusal.err and refusal.out == ""
    either(*words, "--max-new", "E=0", input=facts, code=1)
    either(*words, "--max-new", "f=1", input=facts, code=2)
    late = either(*words, "--max-new", 100_001, input=facts + "x" * 20_000 + ",y\n", code=1)
    assert "line 100002" in late.err
    assert [each["members"] for each in either("list", "--json").json()] == [0]
    keyed = either(*words, "--max-new", "d=100000", "--max-new", 1, input=facts)
    assert keyed.column("d_sk") == first_sight(keys)
    either(*words, "--max-new", 0, input=facts)


def test_a_late_error_keeps_the_old_output_and_says_how_far_the_keys_went(dimkey, tmp_path):
    out = tmp_path / "out" / "keyed.csv"
    out.parent.mkdir()
    out.write_text("old")
    facts = lines("k,j", *(f"key-{n},x" for n in range(200_000)), "ragged")
    refusal = dimkey("assign", "-", "--key", "d=k", "--create", "-o", out, input=facts, code=1).err
    assert "line 200002" in refusal
    assert f"first {dimkey.counter('d')['members']:,} rows" in refusal
    assert list(out.parent.iterdir()) == [out] and out.read_text() == "old"


def test_output_may_replace_its_input_through_a_link_and_keeps_its_mode(dimkey, tmp_path):
    facts, link = tmp_path / "facts.csv", tmp_path / "link.csv"
    facts.write_text("k\na\n")
    facts.chmod(0o640)
    link.symlink_to(facts)
    dimkey("assign", facts, "--key", "d=k", "--create", "-o", link)
    assert link.is_symlink() and facts.read_text() == "k,d_sk\na,1\n"
    assert facts.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_partial_file(dimkey, tmp_path, number):
    folder = tmp_path / "out"
    folder.mkdir()
    words = ["assign", "-", "--key", "d=k", "--create", "-o", folder / "keyed.csv"]
    words += ["--rejects", folder / "rejects.csv"]
    with dimkey.start(
        *words, stdin=subprocess.PIPE, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as job:
        job.stdin.write(b"k\n" + b"some-key\n" * 1_500_000)
        assert len(list(folder.iterdir())) == 2
        job.send_signal(number)
        assert job.wait() == -number
    assert list(folder.iterdir()) == []


def test_progress_is_drawn_on_a_terminal(dimkey, tmp_path):
    screen, terminal = pty.openpty()
    words = ["assign", "-", "--key", "d=k", "--create", "-o", tmp_path / "out.csv"]
    with dimkey.start(*words, stdin=subprocess.PIPE, stderr=terminal) as job:
        job.stdin.write(b"k\n" + b"some-key\n" * 1_500_000)
        time.sleep(0.4)
        job.communicate(b"last\n")
    os.close(terminal)
    shown = b""
    while b"found" not in shown:
        shown += os.read(screen, 4096)
    os.close(screen)
    assert b"\r\x1b[Kkeying " in shown and b"\r\x1b[K1,500,001 rows" in shown


def test_flights(dimkey, server, sample_data):
    words = ["assign", sample_data / "nycflights13/flights-2013-01.csv", "--create", "--null", "NA"]
    for key in ("carrier=carrier", "plane=tailnum", "airport=origin", "airport=dest"):
        words += ["--key", key]
    first = dimkey(*words)
    assert first.column("plane_sk").count("0") == 155
    for command in (dimkey, server.command, server.command):
        assert command(*words).bytes == first.bytes
        members = {each["name"]: each["members"] for each in command("counters", "--json").json()}
        assert members == {"airport": 97, "carrier": 16, "plane": 3148}
