"""A version that is older than all that its cell keeps is not counted as put."""

import pytest


@pytest.fixture
def pages(either):
    either("table", "create", "pages", "--family", "two:2", "--family", "one")
    for year in (2020, 2021):
        either("table", "put", "pages", "/", "two:a=x", "one:a=x", "--timestamp", f"{year}-01-01")
    return either


def test_put_counts_only_the_cells_that_it_kept(pages):
    def put(year, *cells):
        return pages("table", "put", "pages", "/", *cells, "--timestamp", f"{year}-06-01").err

    too_old = "dropped, as older than all the versions that are kept\n"
    assert put(2019, "two:a=old") == f"put 0 cells; 1 cell {too_old}"
    assert put(2019, "two:a=old", "one:a=old", "two:b=y") == f"put 1 cell; 2 cells {too_old}"
    assert put(2020, "two:a=y") == "put 1 cell\n"
    assert "old" not in pages("table", "get", "pages", "/", "--versions", 9).out


def test_load_counts_likewise(pages):
    load = ["table", "load", "pages", "-", "--json"]
    rows = "row,family,column,timestamp,value\n/,two,a,2019-01-01,old\n/,two,b,2019-01-01,y\n"
    loaded = pages(*load, input=rows)
    assert loaded.json() == {"rows": 1, "replaced": 0, "dropped": 1, "rejected_rows": 0}
