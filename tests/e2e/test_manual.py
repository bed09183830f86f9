"""The manual's examples, run from its own text."""

import pytest
from manual import check_page


@pytest.mark.parametrize("page", ["command"])
def test_examples_print_what_the_page_shows(page, tmp_path):
    check_page(f"docs/{page}.md", tmp_path)


@pytest.mark.parametrize(
    "session",
    ["$ echo oak\nelm\n", "$ echo oak\n", "$ false\n", "$ echo 'dimkey: no'\ndimkey: no\n", ""],
)
def test_a_wrong_example_fails(session, tmp_path):
    (tmp_path / "page.md").write_text(f"```console\n{session}```\n")
    with pytest.raises(AssertionError):
        check_page(str(tmp_path / "page.md"), tmp_path)
