"""The guides' commands print what the guides show, but for the numbers."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from facefactor.cli import main

ROOT = Path(__file__).parents[1]
GUIDES = [ROOT / "README.md", *sorted(ROOT.glob("docs/guide-*.md"))]


def session_in(page):
    """Each command of the page's console blocks, with the output that follows it."""
    blocks = "".join(re.findall(r"^```console\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))
    return re.findall(r"^\$ (.*)\n((?:[^$].*\n|\n)*)", blocks, re.M)


def shape(output):
    """Without the numbers, the folder that it ran in, or the widths of columns."""
    output = output.replace(str(Path.cwd()), "/archive")
    return [re.sub(r"\d[\d.e-]*", "0", " ".join(line.split())) for line in output.splitlines()]


@pytest.fixture
def files(data, models, tmp_path, monkeypatch):
    """Three people of LFW stand in for the guides' two enrolled people and their stranger."""
    monkeypatch.chdir(tmp_path)
    ada, grace, other = (sorted(x.iterdir()) for x in sorted((data / "lfw158").iterdir())[3:6])
    copies = {"enrolled/Ada Lovelace.jpg": ada[0], "enrolled/Grace Hopper.jpg": grace[0]}
    copies |= {"ada.jpg": ada[0], "grace.jpg": grace[0], "door/1.jpg": ada[1]}
    copies |= {"door/2.jpg": other[0], "photos/garden.jpg": ada[2], "photos/desk.jpg": grace[2]}
    for name, photo in copies.items():
        Path(name).parent.mkdir(exist_ok=True)
        shutil.copy(photo, name)
    party, date = np.hstack([Image.open(ada[3]), Image.open(grace[3])]), Image.Exif()
    date.get_ifd(0x8769)[0x9003] = "2019:06:01 18:00:00"
    Image.fromarray(party).save("photos/party.jpg", exif=date)
    Path("staff.csv").write_text(
        "name,photo,id\nAda Lovelace,ada.jpg,007\nGrace Hopper,grace.jpg,012\n"
    )
    for person in range(1, 41):
        shutil.copytree(data / "orl" / f"s{person}", f"orl/s{person}")


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.name)
def test_a_guide_prints_what_it_shows(page):
    assert session_in(page)
    for command, shown in session_in(page):
        result = CliRunner().invoke(main, shlex.split(command)[1:])
        assert result.exit_code == 0, result.output
        assert shape(result.output) == shape(shown)
