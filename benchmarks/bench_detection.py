"""`facefactor identify` on a folder of 12-megapixel photos, against OpenCV's usual script."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from harness import PROGRAM, compare_commands, data, output, peak_of, show

PEOPLE, PHOTOS = 40, 20
OPENCV = """
import json, sys, pathlib, cv2
folder, shrink = pathlib.Path(sys.argv[1]), int(sys.argv[2])
cascade = cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_default.xml")
model = cv2.face.LBPHFaceRecognizer_create()
model.read(str(folder.parent / "lbph.yml"))
flag = cv2.IMREAD_GRAYSCALE if shrink == 1 else cv2.IMREAD_REDUCED_GRAYSCALE_4
for path in sorted(folder.iterdir()):
    grey = cv2.imread(str(path), flag)
    for x, y, w, h in cascade.detectMultiScale(grey, 1.1, 5, minSize=(96 // shrink,) * 2):
        label, _ = model.predict(cv2.resize(grey[y : y + h, x : x + w], (100, 100)))
        box = [int(v * shrink) for v in (x, y, w, h)]
        print(json.dumps({"path": str(path), "box": box, "candidates": [{"name": str(label)}]}))
"""


def build(root):
    """Write the photos, and return each one's faces as (person, centre, width)."""
    rng = np.random.default_rng(0)
    people = [sorted(folder.iterdir()) for folder in sorted(data("lfw158").iterdir())[:PEOPLE]]
    for folder in "people", "photos":
        (root / folder).mkdir()
    for i, photos in enumerate(people):
        (root / "people" / f"{i}.jpg").write_bytes(photos[0].read_bytes())
    lbph = cv2.face.LBPHFaceRecognizer_create()
    crops = [cv2.imread(str(p[0]), cv2.IMREAD_GRAYSCALE)[67:183, 67:183] for p in people]
    lbph.train([cv2.resize(crop, (100, 100)) for crop in crops], np.arange(PEOPLE))
    lbph.write(str(root / "lbph.yml"))

    # Detail at every scale, as in a real scene: a plain backdrop is unfairly quick to search.
    layers = (
        rng.normal(0, 11, (3000 // s, 4000 // s, 1)).astype("f4") for s in (4, 16, 50, 200, 500)
    )
    scene = sum(cv2.resize(layer, (4000, 3000), interpolation=cv2.INTER_CUBIC) for layer in layers)
    scene = (scene[..., None] + np.float32([105, 120, 130])).clip(0, 250).astype(np.uint8)
    grain = rng.integers(6, size=scene.shape, dtype=np.uint8)
    truth = {}
    for i in range(PHOTOS):
        photo, faces = np.roll(scene, 97 * i, axis=1), []
        count = 1 + i % 4
        for place in range(count):
            person, side = rng.integers(PEOPLE), int(rng.uniform(260, min(2500, 4000 // count)))
            x, y = place * 4000 // count, rng.integers(3000 - side)
            face = cv2.imread(str(people[person][rng.integers(1, 10)]))
            photo[y : y + side, x : x + side] = cv2.resize(face, (side, side))
            faces.append((str(person), complex(x + side / 2, y + side / 2), 0.45 * side))
        cv2.imwrite(str(root / "photos" / f"{i}.jpg"), cv2.add(photo, grain))
        truth[f"{i}.jpg"] = faces
    return truth


def score(lines, truth):
    answers = [answer for line in lines.splitlines() if (answer := json.loads(line)).get("box")]
    found, named = set(), set()
    for answer in answers:
        (x, y, w, h), photo = answer["box"], Path(answer["path"]).name
        for person, centre, width in truth[photo]:
            if abs(complex(x + w / 2, y + h / 2) - centre) < width / 3 and 0.6 < w / width < 1.6:
                found.add((photo, centre))
                if answer["candidates"][0]["name"] == person:
                    named.add((photo, centre))
    return f"{len(found)} found, {len(named)} ranked first, {len(answers) - len(found)} other boxes"


def run():
    with TemporaryDirectory() as temporary:
        root = Path(temporary)
        truth = build(root)
        output(PROGRAM, "enroll", root / "people.db", root / "people")
        ours = "identify", root / "people.db", "--json", root / "photos"
        thrice = peak_of(*ours, root / "photos", root / "photos")

        def answers(one, other):
            faces = sum(map(len, truth.values()))
            return (
                f"of {faces} faces, {score(one, truth)}; OpenCV {score(other, truth)}. "
                f"Our peak on three times the photos: {thrice / 1e6:.0f} MB"
            )

        for peer, shrink in ("OpenCV Haar and LBPH", 1), ("the same, decoding at a quarter", 4):
            work = f"`facefactor identify`, {PHOTOS} photos of 12 megapixels"
            yield compare_commands(work, ours, {peer: (OPENCV, root / "photos", shrink)}, answers)


if __name__ == "__main__":
    show(run())
