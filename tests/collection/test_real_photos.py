"""With the real networks: photos, a video, a killed process and a cluster that loses a worker."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from facefactor import Gallery
from facefactor.datasets import make_faces
from facefactor.images.video import read_video

pytestmark = pytest.mark.usefixtures("models")

KILLED_SCAN = """
import os, signal, sys, facefactor
from facefactor.gallery.scanning import scanner
scanner.SAVE_SECONDS = 0
die = lambda scan: scan.read == 8 and os.kill(os.getpid(), signal.SIGKILL)
facefactor.Gallery(sys.argv[1]).collection.scan(*sys.argv[2:], watch=die)
"""


@pytest.fixture
def people(data):
    return sorted((data / "lfw158").iterdir())[:3]


def paths(faces):
    return sorted(face.path for face in faces)


def photos_of(person):
    return sorted(str(photo.absolute()) for photo in person.iterdir())


def test_a_killed_scan_resumes_and_names_people(people, tmp_path):
    command = [sys.executable, "-c", KILLED_SCAN, tmp_path / "people.db", *people]
    assert subprocess.run(command).returncode == -signal.SIGKILL
    with Gallery(tmp_path / "people.db") as gallery:
        scan = gallery.collection.scan(*people)
        assert (scan.unchanged, scan.read) == (7, 23)
        groups = gallery.collection.groups(5)
        assert sorted(map(paths, groups)) == list(map(photos_of, people))
        gallery.collection.enroll("first", groups[0].ids[:1])
        assert paths(gallery.collection.find("first")) == paths(groups[0])
        assert gallery.identify(groups[0][-1].path)[0].name == "first"


@pytest.mark.parametrize("rivals", ["none", "enrolled", "background"])
def test_removing_one_of_a_crowd_spares_the_others(tmp_path, rivals):
    """The network takes all drawn faces for one person's."""
    images = make_faces(8, 3, occlusion=0)[0].reshape(8, 3, 112, 92)
    for person, photo in np.ndindex(8, 2):
        Image.fromarray(images[person, photo + 1]).save(tmp_path / f"{person}-{photo}.png")
    gallery = Gallery(cropped=True)
    gallery.collection.scan(tmp_path)
    gallery.enroll("Ada", images[0, 0])
    if rivals == "enrolled":
        gallery.enroll_many(zip("BCDE", images[1:5, 0], strict=True))
    if rivals == "background":
        gallery.add_background(images[1:5, 0])
    lists = [gallery.collection.find("Ada"), *map(gallery.collection.find_like, images[1:, 0])]
    for person, found in enumerate(lists):
        assert set(paths(found)) <= set(map(str, tmp_path.glob(f"{person}-*")))
    assert sum(map(len, lists)) >= 15
    gallery.remove("Ada")
    assert gallery.collection.summary().faces == 14


def test_a_video_is_scanned_as_appearances(data):
    video, collection = data / "videos/new_face_video-90.mp4", Gallery().collection
    collection.scan(video)
    [face] = collection.groups()[0][:1]
    assert face.start <= face.time <= face.end
    shown = next(frame for frame in read_video(video) if frame.time == face.time)
    pixels, shape = collection.picture(face.id)
    assert shape == shown.shape
    assert np.array_equal(pixels, shown.pixels())


def test_a_scan_survives_a_killed_worker(people):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    here, there, killed = Gallery().collection, Gallery().collection, []
    with distributed.LocalCluster(n_workers=2, **options) as cluster:

        def kill_one(scan):
            if scan.read == 3 and not killed:
                killed.append(cluster.workers[0].pid)
                os.kill(killed[0], signal.SIGKILL)

        scan = there.scan(*people, scheduler=cluster.scheduler_address, watch=kill_one)
    assert killed
    assert scan == here.scan(*people)
    assert list(map(list, there.groups(1))) == list(map(list, here.groups(1)))


@pytest.mark.parametrize("is_there", [True, False])
def test_a_sister_is_not_listed_and_not_erased(data, is_there):
    serena = sorted(data.glob("lfw*/**/Serena_Williams_*.jpg"))[:25]
    first, *venus = photos_of(data / "lfw158" / "Venus_Williams")
    with Gallery() as gallery:
        gallery.collection.scan(*serena, *venus * is_there)
        gallery.enroll("Venus", first)
        assert paths(gallery.collection.find("Venus")) == venus * is_there
        assert len(gallery.collection.questions()) <= 1
        assert len(gallery.remove("Venus").faces) == len(venus) * is_there


def test_a_child_is_not_found_in_other_families(data):
    with Gallery() as gallery:
        gallery.collection.scan(*sorted(data.glob("wider/*Family_Group*.jpg")))
        groups = gallery.collection.groups(1)
        assert len(groups) > 80
        assert all(len(set(paths(group))) == 1 for group in groups)
        gallery.collection.enroll("someone", groups[0][:1])
        assert paths(gallery.collection.find("someone")) == paths(groups[0])


def test_identify_and_find_name_the_same_faces_of_a_collage(people, tmp_path):
    first, *others = (np.asarray(Image.open(photo)) for photo in photos_of(people[0])[:5])
    Image.fromarray(np.hstack(others)).save(collage := tmp_path / "collage.png")
    with Gallery() as gallery:
        gallery.enroll("someone", first)
        gallery.collection.scan(collage)
        named = {answer.box for answer in gallery.identify(collage) if answer}
        assert {face.box for face in gallery.collection.find("someone")} == named
        assert len(named) == 4


def test_a_truncated_video_is_reported_by_every_scan(data, tmp_path):
    whole = (data / "videos" / "video_01.mp4").read_bytes()
    (tmp_path / "cut.mp4").write_bytes(whole[: len(whole) // 3])
    with Gallery() as gallery:
        assert [len(gallery.collection.scan(tmp_path).errors) for _ in range(2)] == [1, 1]
