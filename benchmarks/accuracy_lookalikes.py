"""How often are relatives, children and other crowds taken for one another? For docs/accuracy.md.

    python benchmarks/accuracy_lookalikes.py [relatives children east_asian drawn]

Needs FACEFACTOR_DATA and the weights. Relatives and East Asian people are picked by their names,
so those labels are model-labelled. Each of WIDER's family photos is taken to show another family.
"""

import shutil
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import deep_sets as sets
import numpy as np
from accuracy_collection import central_faces, person, scanned
from harness import data
from PIL import Image

from facefactor import Gallery, faces_in

FAMILIES = ["Venus_Williams", "Serena_Williams"], ["George_W_Bush", "Jeb_Bush", "George_HW_Bush"]


def photos_of(name):
    return sorted(data("lfw158").parent.glob(f"lfw*/**/{name}_0*.jpg"))


def share(hits):
    return f"{np.mean(hits):.1%} ({np.sum(hits)} of {len(hits)})"


@contextmanager
def copy_of(file):
    with TemporaryDirectory() as spare, Gallery(shutil.copy(file, spare)) as gallery:
        yield gallery


def lists(file, enrolled):
    """For each LFW photo in turn as the only enrolled one: the other photos that `find` lists."""
    with copy_of(file) as gallery:
        central = set(central_faces(gallery.collection).values())
    for photo in enrolled:
        with copy_of(file) as gallery:
            gallery.enroll("someone", photo, box=sets.central(faces_in(photo)).box)
            found = {
                Path(one.path) for one in gallery.collection.find("someone") if one.id in central
            }
        yield photo, found - {photo.absolute()}


def kin_listed(work, is_there):
    """Whether each of the person's own photos is listed, and each of their relatives'."""
    strangers, own, theirs = sorted(data("lfw-strangers").glob("*.jpg"))[:60], [], []
    for family, name in ((kin, one) for kin in FAMILIES for one in kin):
        others = [photo for one in family if one != name for photo in photos_of(one)]
        present = photos_of(name) if is_there else []
        file = scanned(work / f"{name} {is_there}.db", *present, *others, *strangers)
        for photo, found in lists(file, photos_of(name)):
            own += [one.absolute() in found for one in present if one != photo]
            theirs += [one.absolute() in found for one in others]
    return own, theirs


def relatives(work):
    for title, is_there in ("both in the collection", True), ("only the relatives there", False):
        own, theirs = kin_listed(work, is_there)
        own_found = f"; own found {share(own)}" if own else ""
        print(f"Relatives, {title}: theirs listed {share(theirs)}{own_found}")


def strangers_named(people):
    """``people`` are lists of faces. Random galleries enrol one face of each of some of them."""
    rng, cells = np.random.default_rng(0), []
    for size in 1, 5, 15, 30:
        named = []
        for _ in range(30 if size <= len(people) // 2 + 2 else 0):
            order = rng.permutation(len(people))
            with Gallery() as gallery:
                gallery.enroll_many((str(k), rng.choice(people[k])) for k in order[:size])
                probes = [face for k in order[size:] for face in people[k]]
                named += [bool(answer) for [answer] in gallery.identify_many(probes)]
        cells += [f"{size} enrolled {np.mean(named):.2%}"] if named else []
    return ", ".join(cells)


def family_photos():
    return sorted(data("wider").glob("*Family_Group*.jpg"))


def families_listed(work):
    """Whether each listed face is of another family, and how many groups mix families."""
    file, wrong = scanned(work / "families.db", *family_photos()), []
    with copy_of(file) as gallery:
        groups = [list(group) for group in gallery.collection.groups(1)]
    for face in (face for group in groups for face in group):
        with copy_of(file) as gallery:
            gallery.collection.enroll("someone", [face.id])
            wrong += [one.path != face.path for one in gallery.collection.find("someone")]
    return wrong, sum(len({face.path for face in group}) > 1 for group in groups)


def children(work):
    photos, (wrong, mixed) = family_photos(), families_listed(work)
    print(f"Family photos: of what find lists, {share(wrong)} is of another family")
    print(f"  groups that mix families: {mixed}")
    print("  named by identify:", strangers_named(list(filter(None, map(faces_in, photos)))))


def east_asians():
    lines = Path(__file__).with_name("east_asian.txt").read_text().splitlines()
    return [photos_of(name) for name in lines[1:]]


def east_asians_listed(work, more=()):
    """Whether each other photo of a person is listed, and whether each listed one is wrong."""
    people, found_own, wrong = east_asians(), [], []
    file = scanned(work / f"east {len(more)}.db", *(x for own in people for x in own), *more)
    for (photo, found), own in zip(lists(file, [own[0] for own in people]), people, strict=True):
        wrong += [person(one) != person(photo) for one in found]
        found_own += [one.absolute() in found for one in own[1:]]
    return found_own, wrong


def east_asian(work):
    others = sorted(data("lfw-strangers").glob("*.jpg"))
    for title, more in ("by themselves", []), ("among 500 others", others):
        found, wrong = map(share, east_asians_listed(work, more))
        print(f"East Asian people, {title}: found {found}; someone else {wrong}")
    faces = [[sets.central(faces_in(photo)) for photo in own] for own in east_asians()]
    print("  named by identify:", strangers_named(faces))


def drawn(work):
    people, own, theirs = sets.synthetic(20, 6), [], []
    for number, photo in np.ndindex(20, 5):
        Image.fromarray(people[number][photo + 1]).save(work / f"{number}_{photo}.png")
    with Gallery(work / "drawn.db", cropped=True) as gallery:
        gallery.collection.scan(*work.glob("*.png"))
    for number, photos in enumerate(people):
        with copy_of(work / "drawn.db") as gallery:
            gallery.enroll("someone", photos[0])
            found = {Path(face.path) for face in gallery.collection.find("someone")}
        for path in work.glob("*.png"):
            (own if person(path) == str(number) else theirs).append(path in found)
    print(f"Drawn faces, one enrolled: own found {share(own)}; others listed {share(theirs)}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (relatives, children, east_asian, drawn)}
    sets.remember_embeddings()
    with TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder))
