"""Naming everyone in whole photos, against the loops that OpenCV's users write."""

import json
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from harness import PROGRAM, compare, compare_commands, data, output, show

from facefactor import Gallery
from facefactor.networks.weights import find_weights

PEOPLE, PHOTOS = 40, 8
OPENCV = """
import json, sys, pathlib, cv2
folder, shrink = pathlib.Path(sys.argv[1]), 4
cascade = cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_default.xml")
model = cv2.face.LBPHFaceRecognizer_create()
model.read(str(folder.parent / "lbph.yml"))
for path in sorted(folder.iterdir()):
    grey = cv2.imread(str(path), cv2.IMREAD_REDUCED_GRAYSCALE_4)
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


class PlainLoop:
    """YuNet at full size, SFace on each face, and a cosine, on OpenCV's own threads."""

    def __init__(self, enrolled):
        weights = find_weights()
        self.detector = cv2.FaceDetectorYN.create(str(weights.detector), "", (320, 320))
        self.recogniser = cv2.FaceRecognizerSF.create(str(weights.recogniser), "")
        self.templates = np.array([self.embed(path)[0] for path in enrolled])

    def detect(self, image):
        self.detector.setInputSize(image.shape[1::-1])
        faces = self.detector.detect(image)[1]
        return [] if faces is None else faces

    def embed(self, path):
        image = cv2.imread(str(path))
        crops = (self.recogniser.alignCrop(image, face) for face in self.detect(image))
        vectors = (self.recogniser.feature(crop)[0] for crop in crops)
        return [vector / np.linalg.norm(vector) for vector in vectors]

    def find_as_many(self, paths, count):
        """Set the confidence at which these photos show ``count`` faces."""
        self.detector.setScoreThreshold(0.2)
        scores = [face[-1] for path in paths for face in self.detect(cv2.imread(str(path)))]
        self.detector.setScoreThreshold(float(sorted(scores, reverse=True)[:count][-1]) - 1e-6)

    def identify(self, paths):
        return [(self.templates @ one).max() > 0.363 for path in paths for one in self.embed(path)]


def network_races(root):
    enrolled = sorted((root / "people").iterdir())
    peer, gallery = PlainLoop(enrolled), Gallery(method="deep")
    gallery.enroll_many(root / "people")
    folders = sorted(data("lfw158").iterdir())[:PEOPLE]
    races = {
        "LFW photos": ([path for folder in folders for path in sorted(folder.iterdir())[1:4]], 2),
        "WIDER FACE photos": (sorted(data("wider").glob("*.jpg"))[::7], 1.5),
        "photos of 12 megapixels": (sorted((root / "photos").iterdir())[:4], 3),
    }
    for kind, (paths, goal) in races.items():

        def ours(paths=paths, identify=gallery.identify_many):
            faces = (face for photo in identify(paths) for face in photo if face.box)
            return [face.name is not None for face in faces]

        def answers(one, other):
            return f"{len(one)} faces, {sum(one)} named; OpenCV {len(other)} and {sum(other)}"

        peer.find_as_many(paths, len(ours()))
        peers = {"OpenCV's YuNet and SFace": lambda paths=paths: peer.identify(paths)}
        work = f"`identify_many`, {len(paths)} {kind}"
        yield compare(work, ours, peers, answers, goal=goal, seconds=2, traced=False)
        singly = partial(ours, paths, partial(map, gallery.identify))
        work = f"`identify`, the same {kind} one by one"
        yield compare(work, singly, peers, answers, seconds=2, traced=False)


def cascade_race(root, truth):
    output(PROGRAM, "enroll", root / "people.db", root / "people", "--method", "multiview")
    ours = "identify", root / "people.db", "--json", root / "photos"

    def answers(one, other):
        faces = sum(map(len, truth.values()))
        return f"of {faces} faces, {score(one, truth)}; OpenCV {score(other, truth)}"

    peers = {"OpenCV Haar and LBPH, decoding at a quarter": (OPENCV, root / "photos")}
    work = f"`facefactor identify` with `multiview`, {PHOTOS} photos of 12 megapixels"
    return compare_commands(work, ours, peers, answers)


def run():
    with TemporaryDirectory() as temporary:
        truth = build(root := Path(temporary))
        yield from network_races(root)
        yield cascade_race(root, truth)


if __name__ == "__main__":
    show(run())
