"""The command cuts long keys and wide rows into messages that the smallest server takes."""

import pytest

KEYS = [f"{number:0200}" for number in range(16_000)]
LONG_KEYS = "code\n" + "".join(f"{key}\n" for key in KEYS)
LATE_BAD_KEY = LONG_KEYS + "x" * 20_000 + "\n"

# An empty value takes one byte in a file, and four in a message.
SPARSE_ROWS = 4000
SPARSE_NAMES = [f"a{number}" for number in range(250)]
SPARSE = ",".join(["code", *SPARSE_NAMES]) + "\n"
SPARSE += "".join(f"{row}{',' * len(SPARSE_NAMES)}\n" for row in range(1, SPARSE_ROWS + 1))


@pytest.fixture
def small(start_server):
    return start_server("--memory", "32M").command


def test_long_keys(small):
    assign = ["assign", "-", "--key", "shop=code", "--create"]
    small(*assign, "--dry-run", input=LONG_KEYS)
    ids = small(*assign, input=LONG_KEYS).column("shop_sk")
    assert ids == [str(id) for id in range(1, len(KEYS) + 1)]
    erased = small("erase", "shop", "--file", "-", "--key", "code", "--json", input=LONG_KEYS)
    assert erased.json()["erased"] == len(KEYS)


def test_a_late_bad_key_says_what_was_erased(small):
    small("assign", "-", "--key", "shop=code", "--create", input=LONG_KEYS)
    failed = small("erase", "shop", "--file", "-", "--key", "code", input=LATE_BAD_KEY, code=1)
    erased = small("reverse", "shop", 1, len(KEYS)).column("id_state")
    assert erased == ["erased", "member"]
    assert f"line {len(KEYS) + 2}" in failed.err and "keys were erased" in failed.err


def test_a_late_bad_key_erases_nothing_where_memory_is_ample(start_server):
    large = start_server("--memory", "256M").command
    large("assign", "-", "--key", "shop=code", "--create", input=LONG_KEYS)
    large("erase", "shop", "--file", "-", "--key", "code", input=LATE_BAD_KEY, code=1)
    assert large("reverse", "shop", 1).column("id_state") == ["member"]


def test_an_import_and_a_load_of_long_keys(small):
    # The server holds an import whole, so no size of message lets it take all of KEYS.
    pairs = "code,id\n" + "".join(f"{key},{id}\n" for id, key in enumerate(KEYS[:12_000], 1))
    small("import", "shop", "-", "--key", "code", "--id", "id", "--create", input=pairs)
    loaded = small("load", "shop", "-", "--key", "code", "--json", input=LONG_KEYS)
    assert loaded.json()["created"] == 4000


def test_a_load_of_many_empty_columns(small):
    small("load", "shop", "-", "--key", "code", "--create", input=SPARSE)
    assert small.counter("shop")["members"] == SPARSE_ROWS


def test_an_import_of_many_empty_columns(small):
    small("create", "shop", "--key", "code", *(f"--attr={name}" for name in SPARSE_NAMES))
    small("import", "shop", "-", "--key", "code", "--id", "code", input=SPARSE)
    assert small.counter("shop")["members"] == SPARSE_ROWS


def test_a_table_load_of_many_empty_columns(small):
    columns = (f"--column={name}" for name in ["code", *SPARSE_NAMES])
    small("table", "create", "wide", "--row-key", "code", *columns)
    small("table", "load", "wide", "-", input=SPARSE)
    assert len(small("table", "scan", "wide", "--select", "code").rows()) == SPARSE_ROWS
