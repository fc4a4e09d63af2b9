"""Run every benchmark, or the named ones. Print the full tables, and refresh the docs' few rows.

python benchmarks/run.py
python benchmarks/run.py index 2dfa
"""

import compileall
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "benchmarks.md"


def table(script):
    """Each benchmark gets a process of its own, so that none inherits another's memory or pools."""
    command = [sys.executable, HERE / script]
    printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    print(printed, flush=True)
    return [line[2:-2].split(" | ") for line in printed.splitlines() if line.startswith("| ")]


def refresh(rows):
    """The page keeps the rows that it has, by their first cell, without the goal and the peak."""
    fresh = {f"| {row[0]} |": f"| {' | '.join([*row[:5], row[7]])} |" for row in rows[1:]}
    lines = PAGE.read_text("utf-8").splitlines()
    lines = [fresh.get(line[: line.find(" | ") + 2], line) for line in lines]
    PAGE.write_text("\n".join(lines) + "\n", "utf-8")


if __name__ == "__main__":
    os.environ |= {"PYTHONUTF8": "1", "ORT_DISABLE_TELEMETRY": "1"}
    # As pip does, for commands should not be timed compiling an editable install.
    compileall.compile_dir(HERE.parent / "src", quiet=1)
    every = sorted(path.stem.removeprefix("bench_") for path in HERE.glob("bench_*.py"))
    table("harness.py")
    for name in sys.argv[1:] or every:
        refresh(table(f"bench_{name}.py"))
