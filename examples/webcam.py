"""Print who is in front of the camera, with names that do not flicker. Ctrl-C ends it."""

import cv2

from facefactor import Gallery

tracker, camera = Gallery("people.db").tracker(), cv2.VideoCapture(0)
while (frame := camera.read()[1]) is not None:
    print([face.name or "unknown" for face in tracker.update(frame[..., ::-1])])
