"""Runs the `console` blocks of a Markdown page as one Bash session, and compares their output.

- `$ ` starts a command, which goes on while its lines end in a backslash.
- The lines after it are what it prints, to stdout and stderr. `...` stands for any text.
- It must succeed, unless it is shown printing a `dimkey: ` error or `$ echo $?` comes next.
- `$ cat FILE` makes a missing FILE from the lines shown, so a page carries its own input.
"""

import doctest
import os
import re
import shlex
import signal
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from conftest import DIMKEY, TIMEOUT_SECONDS, environment

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```console\n(.*?)^```", re.MULTILINE | re.DOTALL)
STEP = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


class Step(NamedTuple):
    command: str
    output: str


def steps_of(text: str) -> list[Step]:
    return [Step(*found) for block in BLOCK.findall(text) for found in STEP.findall(block)]


def script_of(step: Step, record: Path) -> str:
    """Leaves the output in `record`, the exit code beside it, and `$?` as the command left it."""
    script = ""
    if shown := re.fullmatch(r"cat ([\w./-]+)", step.command):
        script = f"[ -e {shown[1]} ] || printf %s {shlex.quote(step.output)} >{shown[1]}\n"
    path = shlex.quote(str(record))
    script += f"{{ {step.command}\n}} >{path} 2>&1\n"
    return script + f"code=$?; echo $code >{path}.code; (exit $code)\n"


def run_session(script: str, folder: Path, env: Mapping[str, str]) -> None:
    path = f"{Path(DIMKEY).parent}{os.pathsep}{os.environ['PATH']}"
    shell = subprocess.Popen(
        ["bash", "-o", "pipefail", "-c", script],
        cwd=folder,
        env=environment({"PATH": path, **env}),
        stdin=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        shell.wait(TIMEOUT_SECONDS)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)  # with whatever it left in the background


def check_page(
    page: str,
    scratch: Path,
    *,
    env: Mapping[str, str] = {},
    replace: Mapping[str, str] = {},
    skip: tuple[str, ...] = (),
) -> None:
    """Runs `page`, a path in the repository, in the folder `scratch`.

    `replace` changes its text first, as for a server's address. Commands that start with any of
    `skip` are left out.
    """
    text = (ROOT / page).read_text()
    for old, new in replace.items():
        text = text.replace(old, new)
    steps = [step for step in steps_of(text) if not step.command.startswith(skip)]
    assert steps, f"{page} has no console block"
    records = scratch / ".outputs"
    records.mkdir()
    script = "".join(script_of(step, records / str(n)) for n, step in enumerate(steps))
    run_session(script, scratch, env)

    checker = doctest.OutputChecker()
    for n, step in enumerate(steps):
        output = (records / str(n)).read_text()
        code = int((records / f"{n}.code").read_text())
        report = f"{page}: $ {step.command}\nshows:\n{step.output}but exits with {code} and prints:"
        assert checker.check_output(step.output, output, doctest.ELLIPSIS), f"{report}\n{output}"
        shows_error = re.search("^dimkey: ", step.output, re.MULTILINE) is not None
        shows_code = [later.command for later in steps[n + 1 : n + 2]] == ["echo $?"]
        assert shows_code or (code != 0) == shows_error, f"{report}\n{output}"
