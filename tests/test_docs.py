"""The examples and the docs' code run, and the docs keep up with the commands and public names."""

import ast
import inspect
import os
import re
import runpy
from pathlib import Path

import click
import numpy as np
import pytest
from PIL import Image

import facefactor
from facefactor.cli import main
from facefactor.errors import WeightsError

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TEXT = "\n".join(page.read_text("utf-8") for page in PAGES)
# These need a model or a camera, and have tests of their own that stand in for them.
APART = "collection", "onnx_view", "webcam"
EXAMPLES = sorted(path for path in (ROOT / "examples").glob("*.py") if path.stem not in APART)


def code_in(page):
    return "".join(re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))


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


def test_every_public_class_and_function_has_a_docstring_for_the_reference():
    """It is read from the source, since a dataclass makes one up if it has none."""
    things = filter(callable, (getattr(facefactor, name) for name in facefactor.__all__))
    sources = (ast.parse(inspect.getsource(thing)).body[0] for thing in things)
    assert [node.name for node in sources if not ast.get_docstring(node)] == []


@pytest.fixture
def photos(tmp_path, monkeypatch, portraits):
    """The files that the pages speak of, drawn so that no real face or weight is needed."""
    monkeypatch.chdir(tmp_path)
    if not os.environ.get("FACEFACTOR_MODELS"):
        monkeypatch.setenv("FACEFACTOR_MODELS", str(tmp_path))  # so that nothing is fetched
    scenes = [
        np.pad(own, [(0, 0), (50, 50), (50, 50)], constant_values=110) for own in portraits.values()
    ]
    files = {"ada.jpg": scenes[0][0], "party.jpg": np.hstack([scenes[0][1], scenes[7][1]])}
    for number, name in enumerate(["Ada", "person 1", "person 2"]):
        files[f"enrolled/{name}.jpg"] = scenes[number][0]
        files[f"photos/{number + 1}.jpg"] = scenes[number][1]
    for name, pixels in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Image.fromarray(pixels).save(name, quality=95)


@pytest.mark.usefixtures("photos")
@pytest.mark.parametrize("page", [page for page in PAGES if code_in(page)], ids=lambda p: p.name)
def test_a_pages_code_runs(page):
    try:
        exec(compile(code_in(page), page, "exec"), {"__name__": "__main__"})
    except WeightsError:
        if Path(os.environ["FACEFACTOR_MODELS"]) != Path.cwd():
            raise
        pytest.skip("needs the networks: set FACEFACTOR_MODELS to the folder of weights")
