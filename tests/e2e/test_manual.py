"""The manual's examples, run from its own text."""

import re

import pytest
from manual import ROOT, check_page


@pytest.mark.parametrize("page", ["command", "files", "keys", "operations"])
def test_examples_print_what_the_page_shows(page, tmp_path):
    check_page(f"docs/{page}.md", tmp_path)


def test_the_runbook_covers_every_alert():
    rules = re.findall(r"alert: (\w+)", (ROOT / "ops/monitoring/alerts.yml").read_text())
    covered = re.findall(r"^\| (Dimkey\w+) \|", (ROOT / "docs/operations.md").read_text(), re.M)
    assert rules and sorted(covered) == sorted(rules)


@pytest.mark.parametrize(
    "session",
    ["$ echo oak\nelm\n", "$ echo oak\n", "$ false\n", "$ echo 'dimkey: no'\ndimkey: no\n", ""],
)
def test_a_wrong_example_fails(session, tmp_path):
    (tmp_path / "page.md").write_text(f"```console\n{session}```\n")
    with pytest.raises(AssertionError):
        check_page(str(tmp_path / "page.md"), tmp_path)
