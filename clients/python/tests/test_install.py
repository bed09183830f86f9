"""The package as a user installs it, and the examples."""

import doctest
import inspect
import os
import re
import subprocess
import sys
import venv

import dimkey
import pytest
from conftest import EXAMPLES, ROOT

KEYS_OUTPUT = "[1, 2, 1]\n[2, None]\n['elm']\n[1, 2]\nrange(1, 101)\n"


def test_the_manuals_examples(server):
    page = (ROOT / "docs/python.md").read_text().replace("127.0.0.1:7411", server.address)
    text = "\n".join(re.findall(r"^```pycon\n(.*?)^```", page, re.MULTILINE | re.DOTALL))
    session = doctest.DocTestParser().get_doctest(text, {}, "docs/python.md", None, None)
    results = doctest.DocTestRunner().run(session)
    assert results.attempted > 0 and results.failed == 0


@pytest.mark.parametrize(
    "owner", [dimkey, dimkey.spark, dimkey.Client, dimkey.Dimension, dimkey.Table]
)
def test_every_call_has_a_signature_for_tools_that_read_them(owner):
    calls = inspect.getmembers(owner, inspect.isfunction)
    assert calls and all(inspect.signature(call).parameters for _, call in calls)


def test_the_frames_example(server):
    output = subprocess.check_output([sys.executable, EXAMPLES / "frames.py", server.address])
    assert output.decode().splitlines() == [
        "3 new",
        "origin,dest,origin_sk,dest_sk",
        "EWR,IAH,1,2",
        "LGA,EWR,3,1",
        "EWR,,1,0",
        "{'airport_sk': [0, 1, 2, 3], 'origin': [None, 'EWR', 'IAH', 'LGA']}",
    ]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_installs_without_protoc_or_extras(server, tmp_path, source):
    wanted = os.environ["DIMKEY_WHEEL"]
    if source == "git":
        wanted = f"git+file://{ROOT}#subdirectory=clients/python"
    venv.create(tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    install = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet", wanted]
    subprocess.run(install, check=True, cwd=tmp_path, env=environment)
    example = [python, EXAMPLES / "keys.py", server.address]
    assert subprocess.check_output(example, cwd=tmp_path, env=environment).decode() == KEYS_OUTPUT
