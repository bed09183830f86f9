"""Runs the rows whose name holds WORD, and prints their ratios."""

import argparse
import importlib
import json
import signal
import sys
import tempfile
import traceback
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path

from harness.bench import ROOT, Bench
from harness.figures import ROWS, Row

PEERS = ["redis", "valkey", "postgres"]
OPTIONAL_PEERS = ["hbase"]
"""Each has a module of rows under its own name, which runs only if --peers names it."""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    parser.add_argument("word", metavar="WORD", nargs="?", default="", help="or a module's name")
    parser.add_argument("--json", action="store_true", help="print a list of objects")
    parser.add_argument("--list", action="store_true", help="only name the rows")
    parser.add_argument("--scale", type=float, default=1, metavar="F", help="multiply all sizes")
    parser.add_argument(
        "--peers",
        type=lambda names: names.split(","),
        default=",".join(PEERS),
        help=f"default: %(default)s; {', '.join(OPTIONAL_PEERS)} adds rows of its own",
    )
    parser.add_argument("--scratch", default="/var/tmp", help="a folder on the disk to be timed")
    arguments = parser.parse_args()
    if not set(arguments.peers) <= {*PEERS, *OPTIONAL_PEERS}:
        parser.error(f"the peers are {', '.join(PEERS + OPTIONAL_PEERS)}")
    return arguments


def module_of(row: Row) -> str:
    return row.measure.__module__.removeprefix("rows.")


def find_rows(word: str, peers: list[str]) -> list[Row]:
    names = {path.stem for path in (ROOT / "tests/bench/rows").glob("*.py")}
    names -= set(OPTIONAL_PEERS) - set(peers)
    for name in sorted(names, key=lambda name: (name != "service", name)):
        importlib.import_module(f"rows.{name}")
    return [row for row in ROWS if word.lower() in row.work.lower() or word == module_of(row)]


def times(ratio: float | None) -> str:
    return "-" if ratio is None else f"{ratio:.3g}x"


def run_row(bench: Bench, row: Row, as_json: bool) -> dict[str, object]:
    outcome = row.measure(bench)
    aim = outcome.aim or row.aim
    verdict = "  BELOW MUST" if outcome.ratio < (row.must or 0) else ""
    print(
        f"{row.work:<58} {times(outcome.ratio):>7}  must {times(row.must):<5} aim {times(aim):<6}"
        f"{verdict}\n    {outcome.figures}",
        file=sys.stderr if as_json else sys.stdout,
        flush=True,
    )
    return {
        "work": row.work,
        "ratio": round(outcome.ratio, 3),
        "must": row.must,
        "aim": aim,
        "figures": outcome.figures,
    }


def run_rows(rows: list[Row], arguments: argparse.Namespace) -> list[dict[str, object]]:
    """A row that fails is reported and left out, so that it does not cost the others' figures."""
    results = []
    peers = [peer for peer in arguments.peers if peer in PEERS] or PEERS
    with tempfile.TemporaryDirectory(prefix="dimkey-bench-", dir=arguments.scratch) as scratch:
        Path(scratch).chmod(0o711)  # PostgreSQL will not run as root.
        for _, module_rows in groupby(rows, module_of):
            with ExitStack() as cleanup:
                bench = Bench(arguments.scale, peers, Path(scratch), cleanup)
                for row in module_rows:
                    try:
                        results.append(run_row(bench, row, arguments.json))
                    except Exception:
                        print(f"FAILED: {row.work}\n{traceback.format_exc()}", file=sys.stderr)
    return results


def main() -> int:
    arguments = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    rows = find_rows(arguments.word, arguments.peers)
    if not rows:
        print(f"no row matches {arguments.word!r}: --list names them", file=sys.stderr)
        return 2
    if arguments.list:
        print("\n".join(f"{module_of(row):<10} {row.work}" for row in rows))
        return 0
    results = run_rows(rows, arguments)
    if arguments.json:
        print(json.dumps(results, indent=2))
    return 0 if len(results) == len(rows) else 1


sys.exit(main())
