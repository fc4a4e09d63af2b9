"""How well `group` and `find` do on LFW, and the sweep behind `FALSE_LINKS`.

python benchmarks/accuracy_collection.py [FOLDER] [--fit]

FOLDER keeps the scanned galleries from one run to the next. ``--fit`` sweeps on the people at even
places in the order of their names; the others are held out. A photo counts by its central face.
"""

import argparse
import shutil
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import data
from PIL import Image, ImageDraw, ImageFilter

from facefactor import Gallery
from facefactor.matching import grouping

DAMAGED = 300
"""So many photos are mixed in for each kind of damage."""


def masked(image, random):
    outline = np.array([(85, 133), (125, 126), (165, 133), (158, 166), (125, 186), (92, 166)])
    corners = (outline + random.normal(0, 3, outline.shape)).ravel().tolist()
    ImageDraw.Draw(image).polygon(corners, tuple(random.integers(40, 240, 3).tolist()))
    return image


DAMAGE = {
    "blurred": lambda image, _: image.filter(ImageFilter.GaussianBlur(4)),
    "masked": masked,
    "tiny": lambda image, _: image.resize((70, 70)),
}


def damage(folder):
    """Damaged copies of other photos: half of people who are in lfw-open, and half of strangers."""
    random = np.random.default_rng(0)
    sources = sorted(data("lfw-open").glob("*/*")), sorted(data("lfw-strangers").glob("*.jpg"))
    for kind, change in DAMAGE.items():
        (folder / kind).mkdir(parents=True)
        for source in sources:
            for photo in random.choice(source, DAMAGED // 2, replace=False):
                image = change(Image.open(photo).convert("RGB"), random)
                image.save(folder / kind / photo.name, quality=92)


def scanned(file, *folders, start=None):
    if start and not file.exists():
        shutil.copy(start, file)
    with Gallery(file) as gallery:
        gallery.collection.scan(*folders)
    return file


def person(path):
    return Path(path).stem.rpartition("_")[0]


def central_faces(collection):
    """By path, the ID of the face nearest the middle."""
    nearest = {}
    for face in (face for faces in collection.groups(1) for face in faces):
        x, y, width, height = face.box
        middle = 35 if Path(face.path).parent.name == "tiny" else 125
        place = abs(complex(x + width / 2 - middle, y + height / 2 - middle)), face.id
        for path in face.path, *face.copies:
            nearest[path] = min(place, nearest.get(path, place))
    return {path: face for path, (_, face) in nearest.items()}


def bcubed(groups, people, counted):
    """Precision and recall, averaged over the photos of the ``counted`` people."""
    both = Counter(zip(groups, people, strict=True))
    in_group, of_person = Counter(groups), Counter(people)
    pairs = [pair for pair in zip(groups, people, strict=True) if pair[1] in counted]
    return np.mean([(both[g, p] / in_group[g], both[g, p] / of_person[p]) for g, p in pairs], 0)


def grouping_scores(file, folders, halves):
    """A photo in which no face was found is a group of one."""
    with TemporaryDirectory() as spare, Gallery(shutil.copy(file, spare)) as gallery:
        groups = gallery.collection.groups(1)
        central = central_faces(gallery.collection)
    group_of = {face: number for number, faces in enumerate(groups) for face in faces.ids}
    paths = [str(path.absolute()) for folder in folders for path in folder.rglob("*.jpg")]
    labels, people = [group_of.get(central.get(p), p) for p in paths], list(map(person, paths))
    scores = {name: bcubed(labels, people, half or set(people)) for name, half in halves.items()}
    return "; ".join(f"{name} {p:.4f} / {r:.4f}" for name, (p, r) in scores.items())


def found_and_wrong(file, folder, half=(), alone=False):
    """Enrol the first photo of everyone who has several, together or ``alone``, and find the rest.

    Returns whether each of the rest was listed, and whether each listed face is someone else's.
    A face in the background of a photo has no label, so it counts for neither.
    """
    photos = {one.name: sorted(one.absolute().iterdir()) for one in sorted(folder.iterdir())}
    photos = {name: own for name, own in photos.items() if own[1:] and name in (half or photos)}
    with TemporaryDirectory() as spare, Gallery(shutil.copy(file, spare)) as gallery:
        central = set(central_faces(collection := gallery.collection).values())
        gallery.enroll_many((name, own[0]) for name, own in photos.items())
        lists = {
            name: list(collection.find_like(photos[name][0]) if alone else collection.find(name))
            for name in (one.name for one in gallery.list())
        }
    paths = {name: {Path(face.path) for face in lists.get(name, ())} for name in photos}
    found = [photo in paths[name] for name, own in photos.items() for photo in own[1:]]
    wrong = [person(x.path) != name for name in lists for x in lists[name] if x.id in central]
    return found, wrong


def finding_scores(file, folder, half=()):
    (found, wrong), (_, alone) = (found_and_wrong(file, folder, half, x) for x in (False, True))
    return (
        f"{np.mean(found):.1%} of their other photos; {np.mean(wrong):.2%} of what is listed is "
        f"someone else, or {np.mean(alone):.2%} with nobody else enrolled"
    )


def main(work, fit):
    lfw, many, damaged = data("lfw-open"), data("lfw158"), work / "damaged"
    if not damaged.exists():
        damage(damaged)
    plain = scanned(work / "open.db", lfw)
    mixed = scanned(work / "mixed.db", damaged, start=plain)
    names = sorted(one.name for one in lfw.iterdir())
    halves = {"fitted": set(names[::2])} | (
        {} if fit else {"held out": set(names[1::2]), "all": ()}
    )
    for strangers in (0.005, 0.01, 0.02, 0.03, 0.05) if fit else [grouping.FALSE_LINKS]:
        grouping.FALSE_LINKS, grouping.VERSION = strangers, strangers if fit else grouping.VERSION
        print(f"BCubed precision / recall at {strangers} strangers")
        print("  lfw-open:", grouping_scores(plain, [lfw], halves))
        print("  with damaged faces:", grouping_scores(mixed, [lfw, damaged], halves))
        if fit:
            print("  find:", finding_scores(plain, lfw, halves["fitted"]))
    if not fit:
        both = scanned(work / "both.db", many, start=plain)
        print("  with lfw158:", grouping_scores(both, [lfw, many], {"all": ()}))
        print("find, lfw-open:", finding_scores(plain, lfw))
        print("find, lfw158 among lfw-open:", finding_scores(both, many))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--fit", action="store_true")
    arguments = parser.parse_args()
    with TemporaryDirectory() as temporary:
        main(arguments.folder or Path(temporary), arguments.fit)
