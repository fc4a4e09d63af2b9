"""Plug an ONNX face model into a gallery, as one more view.

    python examples/onnx_view.py MODEL.onnx PEOPLE_FOLDER PHOTO

The model takes an ArcFace-style aligned crop as RGB of shape (1, 3, 112, 112) from 0 to 255, and
returns one vector. If yours wants other input, change `OnnxView.__call__`.
"""

import hashlib
import sys
import threading
from pathlib import Path

import cv2
import numpy as np

from facefactor import Embedding, Gallery


class OnnxView:
    def __init__(self, path):
        # With a key, a gallery stores the vectors, and computes them afresh if the key changes.
        self.key = hashlib.sha256(Path(path).read_bytes()).hexdigest()
        self.network = cv2.dnn.readNetFromONNX(str(path))
        self.lock = threading.Lock()  # a gallery calls its views from several threads

    def __call__(self, face):
        blob = cv2.dnn.blobFromImage(face.aligned())
        with self.lock:
            self.network.setInput(blob)
            vector = self.network.forward().ravel()
            return vector / (np.linalg.norm(vector) or 1)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    model, people, photo = sys.argv[1:]
    view = Embedding(OnnxView(model), weight=19)  # as much say as the built-in network has
    with Gallery(views=[view]) as gallery:
        gallery.enroll_many(people)
        for answer in gallery.identify(photo):
            print(answer.status, answer.name, answer.box)
