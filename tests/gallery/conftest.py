import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(params=["2dfa", "multiview", "deep"])
def method(request):
    if request.param == "deep":
        request.getfixturevalue("models")
    return request.param


@pytest.fixture
def run_killed(tmp_path, monkeypatch):
    """Runs a command in ``tmp_path``, and kills it after ``seconds`` if given.

    Returns how long it lived, and whether it was killed.
    """
    if os.name != "posix":
        pytest.skip("needs fork")
    monkeypatch.chdir(tmp_path)
    command = [sys.executable, Path(__file__).with_name("killer.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, text=True, **pipes) as killer:

        def run(arguments, seconds=None):
            print(json.dumps([seconds, arguments]), file=killer.stdin, flush=True)
            return json.loads(killer.stdout.readline())

        yield run
