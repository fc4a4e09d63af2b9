"""Any sequence of edits, reopenings and kills ends as enrolling the survivors afresh would."""

from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from facefactor import Gallery
from facefactor.matching.paper import Paper

FILE = "people.db"
NAMES = "abcdef"


def held(gallery):
    """The plain model of a gallery: each name's set of files."""
    return {one.name: {photo.file for photo in gallery.photos(one.name)} for one in gallery.list()}


def random_edit(rng, gallery, model, files):
    """An edit as a command, as a call, and as the model that it should leave."""
    name, other, file = str(rng.choice([*NAMES])), str(rng.choice([*NAMES])), str(rng.choice(files))
    action = rng.choice(["add", "replace", "remove", "photo", "rename"]) if name in model else "add"
    after = deepcopy(model)
    if action in ("add", "replace"):
        replace = action == "replace"
        after[name] = {file} | (set() if replace else model.get(name, set()))
        command = ["enroll", FILE, file, "--name", name, *["--replace"] * int(replace)]
        return command, lambda: gallery.enroll(name, file, replace=replace), after
    if action == "remove":
        del after[name]
        return ["remove", FILE, name], lambda: gallery.remove(name), after
    if action == "photo":
        photo = gallery.photos(name)[0]
        after[name].remove(photo.file)
        after = {name: own for name, own in after.items() if own}
        command = ["remove", FILE, "--photo", str(photo.id)]
        return command, lambda: gallery.remove_photos(photo.id), after
    after[other] = after.pop(name) | after.get(other, set())
    command = ["rename", FILE, name, other, "--merge"]
    return command, lambda: gallery.rename(name, other, merge=True), after


@pytest.mark.parametrize("seed", range(2))
def test_any_history_matches_a_plain_model(portraits, run_killed, method, seed, monkeypatch):
    if seed:
        monkeypatch.setattr(Paper, "sample_size", 3)  # so that some edits leave the model standing
    files = [f"{number}.png" for number in range(8)]
    for file, photos in zip(files, portraits.values(), strict=False):
        Image.fromarray(photos[0]).save(file)
    rng, probes = np.random.default_rng(seed), [portraits[f"person 0{k}"][1] for k in (1, 2)]
    gallery = Gallery(FILE, cropped=True, method=method)
    gallery.enroll("a", files[0])
    model, ids = {"a": {files[0]}}, {}
    for step in range(1, 41 if method == "2dfa" else 13):
        command, call, after = random_edit(rng, gallery, model, files)
        if rng.random() < 0.3:
            run_killed(command, rng.uniform(0, 0.05))
            assert held(gallery) in (model, after)
            model = held(gallery)
        else:
            call()
            model = after
            assert held(gallery) == model
        if rng.random() < 0.2:
            gallery.close()
            gallery = Gallery(FILE)
        for photo in (photo for name in model for photo in gallery.photos(name)):
            assert ids.setdefault(photo.id, photo.file) == photo.file
        if model and step % 4 == 0:
            with Gallery(cropped=True, method=method) as fresh:
                fresh.enroll_many((name, file) for name in model for file in model[name])
                assert list(gallery.identify_many(probes)) == list(fresh.identify_many(probes))
        assert not Path(f"{FILE}-wal").exists()  # It would keep erased faces.
    gallery.close()
    assert len(ids) > 3
