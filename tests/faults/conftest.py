"""Every test is seeded. With --long there are many more seeds, and more cases of each kind."""

from collections import Counter

import pytest

pytest.register_assert_rewrite("rig")


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="run the long set")
    parser.addoption("--first-seed", type=int, default=0, help="start from another seed")


def pytest_configure(config):
    config.addinivalue_line("markers", "seeds(quick, long): how many values `seed` takes")


def pytest_generate_tests(metafunc):
    if marker := metafunc.definition.get_closest_marker("seeds"):
        first = metafunc.config.getoption("first_seed")
        count = marker.args[metafunc.config.getoption("long")]
        metafunc.parametrize("seed", range(first, first + count))


@pytest.fixture
def long(request) -> bool:
    return request.config.getoption("long")


@pytest.fixture
def tally(request):
    """tally(what) counts one checked outcome for the summary."""
    return lambda what: request.node.user_properties.append(("tally", what))


def pytest_terminal_summary(terminalreporter):
    reports = terminalreporter.stats.get("passed", [])
    counts = Counter(what for report in reports for _, what in report.user_properties)
    for what, count in sorted(counts.items()):
        terminalreporter.write_line(f"{count:7} {what}")
