"""How sharp a face is, whatever its lighting."""

import cv2
import numpy as np

from facefactor.images.lighting import BLACK, blur
from facefactor.linalg.arrays import Array

SHARP = -0.4
"""Sharp photos lie between this and about zero."""


def sharpness(image: Array) -> float:
    """The log ratio of fine detail to coarse in a grey face. Blur lowers it; noise raises it."""
    small = cv2.resize(image, (46, 56), interpolation=cv2.INTER_AREA)
    logarithm = np.log(small[7:-7, 6:-6] + np.float32(BLACK))
    smooth = blur(logarithm, 0.8)
    fine = cv2.norm(logarithm, smooth, cv2.NORM_L1)
    coarse = cv2.norm(smooth, blur(smooth, 1.6), cv2.NORM_L1)
    return float(np.log((fine + 0.1) / (coarse + 0.1)))
