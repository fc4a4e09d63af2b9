"""Identify the people in a video, against OpenCV's plain loop over every frame."""

from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import cv2
import numpy as np
from harness import compare, data, show

from facefactor import Gallery
from facefactor.images.video import read_video
from facefactor.networks.weights import find_weights

CLIPS = "video_01.mp4", "video_02.mp4", "new_face_video-90.mp4"


def networks():
    weights = find_weights(None)
    return (
        cv2.FaceDetectorYN.create(str(weights.detector), "", (320, 320)),
        cv2.FaceRecognizerSF.create(str(weights.recogniser), ""),
    )


def features(image, detector, recogniser):
    detector.setInputSize(image.shape[1::-1])
    faces = detector.detect(image)[1]
    for face in () if faces is None else faces:
        vector = recogniser.feature(recogniser.alignCrop(image, face))[0]
        yield face[:4], vector / np.linalg.norm(vector)


def plain_loop(path, nets, enrolled):
    """Each frame's boxes, with the nearest enrolled photo of each."""
    capture, frames = cv2.VideoCapture(str(path)), []
    while (frame := capture.read()[1]) is not None:
        frames.append([(box, (enrolled @ v).argmax()) for box, v in features(frame, *nets)])
    return frames


def is_on(box, other):
    middle = np.add(box[:2], np.divide(box[2:], 2))
    return bool((other[:2] <= middle).all() and (middle <= np.add(other[:2], other[2:])).all())


def coverage(ours, theirs):
    """A face is clear for half a second if the plain loop finds it in 15 frames running."""
    rows = np.vstack([np.reshape(answer.trail, (-1, 5)) for answer in ours])
    runs, going = [], []
    for number, faces in enumerate(theirs):
        before, going = going, []
        for box, _ in faces:
            if (run := next((run for run in before if is_on(box, run[-1][1])), None)) is None:
                runs.append(run := [])
            run.append((number, box))
            going.append(run)
    clear = [run for run in runs if len(run) >= 15]
    followed = sum(
        any(is_on(box, row[1:]) for n, box in run for row in rows[rows[:, 0] == n]) for run in clear
    )
    return f"ours follows {followed} of the {len(clear)} faces that are clear for half a second"


def in_1080p(source, target):
    """Five seconds of a clip, enlarged to fill the frame's width."""
    with av.open(target, "w") as file:
        stream = file.add_stream("libx264", 30, {"preset": "veryfast"}, width=1920, height=1080)
        for frame in islice(read_video(source), 30, 180):
            pixels = cv2.resize(frame.pixels()[:360], (1920, 1080), interpolation=cv2.INTER_CUBIC)
            file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels)))
        file.mux(stream.encode())
    return target


def run():
    photos = [min(folder.iterdir()) for folder in sorted(data("lfw158").iterdir())[:20]]
    gallery, nets = Gallery(method="deep"), networks()
    gallery.enroll_many((photo.parent.name, photo) for photo in photos)
    enrolled = np.array([next(features(cv2.imread(str(photo)), *nets))[1] for photo in photos])
    with TemporaryDirectory() as folder:
        clips = {f"{name}, 640 × 480": data("videos") / name for name in CLIPS}
        clips[f"{CLIPS[1]}, 1080p"] = in_1080p(data("videos") / CLIPS[1], Path(folder, "a.mp4"))
        for work, path in clips.items():
            peers = {"OpenCV's plain loop": partial(plain_loop, path, nets, enrolled)}
            ours = partial(gallery.identify, path)
            yield compare(work, ours, peers, coverage, goal=4, seconds=1, traced=False)


if __name__ == "__main__":
    show(run())
