"""Which pixels of a prepared picture show the plant."""

import cv2
import numpy as np

from weed_perception.classes import Array

_LEAST_PATCH_PX = 6


def plant_pixels(lab: Array) -> Array:
    """1 where a denoised Lab picture is green, or as yellow as a young maize leaf."""
    # Shifted so that leaf lies above 128: greenness is -a, helped a little by yellowness.
    leafy = cv2.transform(lab, np.array([[0, -4, 0.9, 128 * 4.1 - 24]]))
    mask = (cv2.GaussianBlur(leafy, (3, 3), 0.7) > 128).view(np.uint8)
    _, patches, stats, _ = cv2.connectedComponentsWithStats(mask, ltype=cv2.CV_16U)
    return mask & (stats[:, cv2.CC_STAT_AREA] >= _LEAST_PATCH_PX).view(np.uint8).take(patches)
