"""The examples run, and the docs keep up with the commands and the public names."""

import re
import runpy
from pathlib import Path

import click
import pytest

import facefactor
from facefactor.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TEXT = "\n".join(page.read_text("utf-8") for page in PAGES)
# These need a model or a camera, and have tests of their own that stand in for them.
APART = "onnx_view", "webcam"
EXAMPLES = sorted(path for path in (ROOT / "examples").glob("*.py") if path.stem not in APART)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_example_runs(example, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(example, run_name="__main__")
    assert capsys.readouterr().out


@pytest.mark.parametrize("name", main.list_commands(click.Context(main)))
def test_every_command_and_option_is_documented(name):
    command = main.get_command(click.Context(main), name)
    assert f"facefactor {name}" in TEXT
    assert f"facefactor {name}" in command.help
    assert [o for p in command.params for o in p.opts if o[:2] == "--" and o not in TEXT] == []


def test_every_public_name_is_documented():
    assert [name for name in facefactor.__all__ if not re.search(rf"\b{name}\b", TEXT)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^):#]+)[#)]", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
