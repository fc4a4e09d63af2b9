"""Run every benchmark, or the named ones, and rewrite their tables in docs/benchmarks.md.

python benchmarks/run.py
python benchmarks/run.py index 2dfa
"""

import compileall
import os
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "benchmarks.md"


def record(name, *arguments):
    """Each benchmark gets a process of its own, so that none inherits another's memory or pools."""
    command = [sys.executable, *arguments]
    table = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    print(table, flush=True)
    section = re.compile(f"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    page, found = section.subn(lambda m: m[1] + table + m[2], PAGE.read_text("utf-8"))
    if not found:
        sys.exit(f"{PAGE} has no section marked <!-- {name} -->")
    PAGE.write_text(page, "utf-8")


if __name__ == "__main__":
    os.environ["PYTHONUTF8"] = "1"
    # As pip does, for commands should not be timed compiling an editable install.
    compileall.compile_dir(HERE.parent / "src", quiet=1)
    every = sorted(path.stem.removeprefix("bench_") for path in HERE.glob("bench_*.py"))
    record("setting", HERE / "harness.py")
    for name in sys.argv[1:] or every:
        record(name, HERE / f"bench_{name}.py")
