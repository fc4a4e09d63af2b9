import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from facefactor import Gallery, compare, faces_in
from facefactor.errors import GalleryError, WeightsError


@pytest.fixture(autouse=True)
def no_weights(portrait_folders, monkeypatch):
    Path("empty").mkdir()
    monkeypatch.setenv("FACEFACTOR_MODELS", str(Path("empty").absolute()))


def run(*arguments):
    command = [sys.executable, "-m", "facefactor", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_whoever_named_no_method_gets_multiview_and_one_message():
    done = run("enroll", "people.db", "enrolled", "--cropped")
    assert (done.returncode, done.stderr.count("\n")) == (0, 1)
    assert "facefactor switch people.db deep" in done.stderr
    assert Gallery("people.db").method == "multiview"
    assert run("enroll", "people.db", "probes/person 01.png").stderr.startswith("Still using")
    assert 'switch "my people.db" deep' in run("enroll", "my people.db", "missing.png").stderr


def test_whoever_asked_for_deep_is_told_where_to_get_it():
    done = run("enroll", "people.db", "enrolled", "--cropped", "--method", "deep")
    assert (done.returncode, "huggingface.co" in done.stderr) == (2, True)
    assert not Path("people.db").exists()
    with Gallery("people.db", cropped=True, method="2dfa") as gallery:
        gallery.enroll_many("enrolled")
        with pytest.raises(WeightsError):
            gallery.switch("deep")
        assert gallery.method == "2dfa"


def test_the_calls_without_a_gallery_still_answer(portraits):
    one, other = portraits["person 00"], portraits["person 01"]
    assert compare(one[0], one[1], cropped=True)
    assert not compare(one[0], other[1], cropped=True)
    assert compare(one[0], other[1], cropped=True).same is None
    [face] = faces_in(np.pad(one[0], 50, constant_values=110))
    assert (face.embedding, face.to_dict()["landmarks"]) == (None, None)


@pytest.mark.parametrize("is_read_only", [False, True])
def test_a_gallery_that_fell_back_becomes_deep_by_itself(models, monkeypatch, is_read_only):
    for file, method in ("fell.db", None), ("chose.db", "multiview"):
        with Gallery(file, cropped=True, method=method) as gallery:
            gallery.enroll_many("enrolled")
    if is_read_only:
        content = bytearray(Path("fell.db").read_bytes())
        content[18] = 3  # SQLite's own read-only mark
        Path("fell.db").write_bytes(content)
    monkeypatch.setenv("FACEFACTOR_MODELS", str(models))
    assert (Gallery("fell.db").method, Gallery("chose.db").method) == ("deep", "multiview")
    assert Gallery("fell.db").identify("probes/person 01.png")[0].candidates


def test_the_papers_settings_are_kept_and_bad_ones_are_refused():
    enroll = "enroll", "people.db", "enrolled", "--cropped", "--method", "2dfa"
    done = run(*enroll, "--rotation", "sideways")
    assert (done.returncode, "promax" in done.stderr) == (2, True)
    assert not Path("people.db").exists()
    assert run(*enroll, "--rotation", "promax", "--components", "11").returncode == 0
    with pytest.raises(GalleryError, match="components"):
        Gallery("people.db").switch("2dfa", components=500)
    assert Gallery("people.db", rotation="promax", components=11).list()
