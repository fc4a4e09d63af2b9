import os
import re
import subprocess
import sys
from contextlib import contextmanager

import pytest

pytest.importorskip("fastapi", reason="needs the extra `serve`")


@pytest.fixture(scope="session")
def serving():
    """Runs `facefactor serve` on a free port of loopback, giving its process and printed link."""

    @contextmanager
    def serving(*arguments, **environment):
        command = [
            sys.executable,
            "-m",
            "facefactor",
            "serve",
            "--port=0",
            "--no-browser",
            *arguments,
        ]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, env=os.environ | environment, **pipes) as server:
            try:
                link = re.search(r"https?://127\.0\.0\.1:\S+", server.stdout.readline())
                assert link, server.stderr.read()
                yield server, link[0]
            finally:
                server.terminate()

    return serving
