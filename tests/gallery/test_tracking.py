import csv
import json
import runpy
import tracemalloc
from fractions import Fraction
from itertools import groupby
from pathlib import Path
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from facefactor import Gallery
from facefactor.cli import main
from facefactor.errors import ImageError
from facefactor.images.pyav import reads_animated_webp
from facefactor.images.reading import read_image
from facefactor.images.video import read_video

RATE = 10
NEW_PYAV = pytest.mark.skipif(not reads_animated_webp(), reason="needs PyAV 19")


def scene(*faces, shape=(150, 330)):
    """Each (picture, x) on a plain wall, the last in front."""
    frame = np.full((*shape, 3), 110, np.uint8)
    for picture, x in faces:
        frame[20 : 20 + len(picture), x : x + picture.shape[1]] = np.atleast_3d(picture)
    return frame


def walk(picture, frames, start=20):
    return [scene((picture, start + 2 * step)) for step in range(frames)]


def write(path, frames, gap=0, **options):
    """``gap`` is the seconds by which the last frame comes late."""
    rows, cols = frames[0].shape[:2]
    with av.open(path, "w", options=options) as file:
        stream = file.add_stream("libx264", RATE, {"crf": "12"}, width=cols, height=rows)
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels)
            frame.pts = number + (gap * RATE if number == len(frames) - 1 else 0)
            frame.time_base = Fraction(1, RATE)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def enrolled(people, method, path=None):
    gallery = Gallery(path, method=method)
    gallery.enroll_many((name, scene((photos[0], 100))) for name, photos in people.items())
    return gallery


@pytest.fixture(scope="module")
def people(portraits):
    return {name.replace("person ", "P"): portraits[name] for name in list(portraits)[:12]}


@pytest.fixture(scope="module")
def file(people, tmp_path_factory):
    path = tmp_path_factory.mktemp("video") / "people.db"
    enrolled(people, "multiview", path).close()
    return path


@pytest.fixture(scope="module")
def gallery(file):
    with Gallery(file) as gallery:
        yield gallery


@pytest.fixture(scope="module")
def story(people, portraits):
    """A second each: one person, another in the very same place, nobody, and a stranger."""
    first, second, stranger = people["P01"][0], people["P02"][0], portraits["person 20"][0]
    return walk(first, 10) + walk(second, 10, 40) + [scene()] * 10 + walk(stranger, 10)


@pytest.fixture(scope="module")
def clip(story, tmp_path_factory):
    return write(tmp_path_factory.mktemp("clips") / "story.mp4", story, movflags="faststart")


def spans(answers):
    return [(answer.name, answer.start, answer.end) for answer in answers]


STORY = [("P01", 0, 0.9), ("P02", 1, 1.9), (None, 3, 3.9)]


@pytest.mark.parametrize("method", ["2dfa", "multiview", "deep"])
def test_one_answer_for_each_appearance(request, people, clip, method):
    if method == "deep":
        request.getfixturevalue("models")
    answers = enrolled(people, method).identify(clip)
    assert spans(answers) == STORY
    for answer, left in zip(answers, (20, 40, 20), strict=True):
        assert answer.start <= answer.time <= answer.end
        middle = left + 46 + 2 * RATE * (answer.time - answer.start)
        assert abs(answer.box[0] + answer.box[2] / 2 - middle) < 6
        assert answer.path == str(clip)


@pytest.mark.parametrize("name", ["slides.gif", pytest.param("slides.webp", marks=NEW_PYAV)])
def test_a_slide_lasts_as_long_as_it_is_shown(gallery, story, tmp_path, name):
    first, *rest = (Image.fromarray(frame) for frame in story[::10])
    first.save(tmp_path / name, save_all=True, append_images=rest, duration=5000, quality=95)
    answers = gallery.identify(tmp_path / name)
    assert spans(answers) == [("P01", 0, 4.9), ("P02", 5, 9.9), (None, 15, 19.9)]


def test_a_tracker_names_every_frame_and_hands_over_appearances(gallery, story):
    tracker, shown, ended = gallery.tracker(), [], []
    for number, frame in enumerate(story):
        shown.append([face.name for face in tracker.update(frame, number / RATE)])
        ended += tracker.finished()
    assert shown == [["P01"]] * 10 + [["P02"]] * 10 + [[]] * 10 + [[None]] * 10
    assert (spans(ended), spans(tracker.finish())) == (STORY[:2], STORY[2:])
    assert tracker.finish() == []
    with pytest.raises(ValueError, match="run back"):
        tracker.update(story[0], 1)


def test_a_live_appearance_keeps_its_number_and_has_a_picture(gallery, story):
    tracker = gallery.tracker()
    live = [tracker.update(frame, number / RATE) for number, frame in enumerate(story)]
    numbers = [[face.appearance for face in faces] for faces in live]
    assert numbers == [[1]] * 10 + [[2]] * 10 + [[]] * 10 + [[3]] * 10
    ended = tracker.finish()
    assert [one.appearance for one in ended] == [1, 2, 3]
    assert all(read_image(one.picture).std() > 10 for one in [*ended, live[0][0]])


def test_a_box_keeps_up_between_detections(gallery, people):
    tracker = gallery.tracker()
    lefts = [tracker.update(frame)[0].box[0] for frame in walk(people["P03"][0], 6)]
    assert np.diff(lefts) == pytest.approx([2] * 5, abs=1)


def test_a_tracker_forgets_someone_who_is_removed(people):
    gallery = enrolled(people, "2dfa")
    tracker, frame = gallery.tracker(), scene((people["P01"][0], 100))
    assert tracker.update(frame)[0].name == "P01"
    gallery.remove("P01")
    assert tracker.update(frame)[0].name != "P01"


def crossing(back, front):
    return [scene((back, 10 + 8 * step), (front, 210 - 8 * step)) for step in range(26)]


def check_crossing(gallery, pictures):
    tracker, named = gallery.tracker(), {name: [] for name in pictures}
    for step, frame in enumerate(crossing(*pictures.values())):
        middles = dict(zip(pictures, (56 + 8 * step, 256 - 8 * step), strict=True))
        for face in filter(None, tracker.update(frame, step / RATE)):
            assert abs(face.box[0] + face.box[2] / 2 - middles[face.name]) < 25
            named[face.name].append(step)
    assert all(steps[0] == 0 and steps[-1] == 25 for steps in named.values())


def test_names_stay_with_people_who_cross(gallery, people):
    check_crossing(gallery, {name: people[name][0] for name in ("P04", "P05")})


def test_real_people_keep_their_names_and_a_stranger_stays_one_appearance(data, models, tmp_path):
    folders = sorted((data / "lfw158").iterdir())[:4]
    faces = {
        folder.name: [
            cv2.resize(read_image(photo)[35:215, 51:199], (92, 112))
            for photo in sorted(folder.iterdir())[:4]
        ]
        for folder in folders
    }
    stranger = faces.pop(folders[-1].name)
    gallery = enrolled(faces, "deep")
    check_crossing(gallery, {name: photos[1] for name, photos in list(faces.items())[:2]})

    shots = [photos[2] for photos in faces.values()] + stranger
    frames = [frame for picture in shots for frame in walk(picture, 5)]
    answers = gallery.identify(write(tmp_path / "cuts.mkv", frames))
    assert spans(answers) == [
        *((name, k / 2, k / 2 + 0.4) for k, name in enumerate(faces)),
        (None, 1.5, 3.4),
    ]


def test_memory_stays_flat(gallery, people):
    tracker, frame = gallery.tracker(), scene((people["P01"][0], 10), shape=(150, 112))
    tracemalloc.start()
    sizes = []
    for start in 0, 15:
        for second in range(start, start + 15):
            tracker.update(frame, second)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[1] - sizes[0] < 100_000


def test_videos_photos_and_faults_in_one_folder(gallery, story, tmp_path):
    write(tmp_path / "1.mov", story[:5])
    Image.fromarray(story[10]).save(tmp_path / "2.png")
    (tmp_path / "3.mp4").write_text("no video")
    write(tmp_path / "4.mkv", story[20:25])
    results = [[a.name or a.status for a in answers] for answers in gallery.identify_many(tmp_path)]
    assert results == [["P01"], ["P02"], ["error"], ["no_face"]]
    with pytest.raises(ImageError, match=r"3\.mp4: not a video"):
        gallery.identify(tmp_path / "3.mp4")


def identify(*arguments):
    return CliRunner().invoke(main, ["identify", *map(str, arguments)], catch_exceptions=False)


def test_the_command_prints_appearances_and_draws_steady_names(file, clip, tmp_path):
    result = identify(file, clip, "--annotate", tmp_path)
    lines = result.stdout.splitlines()
    assert (result.exit_code, len(lines)) == (0, 3)
    assert lines[1].startswith(f"{clip} 0:01.00-0:01.90, best at 0:01.")
    assert lines[1].endswith("]: P02")

    frames = list(read_video(tmp_path / "story.mp4"))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(40) / RATE)
    gold = [bool((np.ptp(frame.pixels(), axis=2) > 150).any()) for frame in frames]
    assert [(key, len(list(run))) for key, run in groupby(gold)] == [(1, 20), (0, 10), (1, 10)]


def test_the_command_saves_each_appearances_picture_and_overwrites_none(
    file, gallery, clip, tmp_path
):
    arguments = file, clip, "--pictures", tmp_path
    printed = map(json.loads, identify(*arguments, "--json").stdout.splitlines())
    saved = {one["appearance"]: Path(one["picture"]) for one in printed}
    assert saved == {number: tmp_path / f"story-{number}.jpg" for number in (1, 2, 3)}
    assert [x.read_bytes() for x in saved.values()] == [x.picture for x in gallery.identify(clip)]
    *_, row = csv.DictReader(identify(*arguments, "--csv").stdout.splitlines())
    assert row["picture"] == str(tmp_path / "story-3-2.jpg")
    assert identify(*arguments).stdout.endswith(f"{tmp_path / 'story-3-3.jpg'}: unknown\n")


def test_a_gap_in_a_videos_clock_stops_no_batch(file, story, tmp_path):
    gaps = {"1.mkv": 10 * 3600, "2.mkv": 10**8, "3.mkv": 0}
    clips = [write(tmp_path / name, story[:4], gap) for name, gap in gaps.items()]
    result = identify(file, *clips, "--annotate", out := tmp_path / "out")
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert result.stderr.startswith(f"{clips[1]}: its annotated copy cannot be written")
    assert sorted(path.name for path in out.iterdir()) == ["1.mp4", "3.mp4"]
    times = [frame.time for frame in read_video(out / "1.mp4")]
    assert times == pytest.approx([0, 0.1, 0.2, 36_000.3])


def test_a_video_that_is_cut_short_gives_what_it_has_and_says_so(file, clip, tmp_path):
    (tmp_path / "short.mp4").write_bytes(clip.read_bytes()[: clip.stat().st_size * 3 // 4])
    result = identify(file, tmp_path / "short.mp4", "--json", "--annotate", tmp_path / "out")
    first, *_, last = map(json.loads, result.stdout.splitlines())
    assert (first["name"], first["start"], first["end"]) == STORY[0]
    assert (result.exit_code, last["status"]) == (1, "error")
    assert "short.mp4: cut short" in result.stderr
    assert len(list(read_video(tmp_path / "out/short.mp4"))) >= 10


def test_the_webcam_example(file, story, monkeypatch, capsys):
    frames = iter([*story[:3], None])
    camera = SimpleNamespace(read=lambda: (True, next(frames)))
    monkeypatch.setattr(cv2, "VideoCapture", lambda number: camera)
    monkeypatch.chdir(file.parent)
    runpy.run_path(Path(__file__).parents[2] / "examples" / "webcam.py")
    assert capsys.readouterr().out == "['P01']\n" * 3
