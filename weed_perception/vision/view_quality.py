"""Views that no model should be trusted on: dark, glaring, covered or badly blurred."""

import cv2
import numpy as np

from weed_perception.classes import Array

DARKEST_MEAN = 30
MAX_GLARE_SHARE = 0.45
MAX_BLANK_SHARE = 0.4
MIN_SHARPNESS = 0.3
_BLANK_GREY_STEP = 1.5
_TILES = 8, 6


def view_fault(thumbnail: Array) -> str:
    """Judge an RGBA image at half the network's scale. Empty means that the view is sound."""
    grey = cv2.cvtColor(thumbnail, cv2.COLOR_RGBA2GRAY)
    if cv2.mean(grey)[0] < DARKEST_MEAN:
        return "the view is dark, or the lens is covered"
    if np.count_nonzero(grey >= 250) > MAX_GLARE_SHARE * grey.size:
        return "the view is glaring"
    steps = cv2.absdiff(grey[1:, 1:], grey[:-1, :-1])
    tiles = cv2.resize(steps[::2, ::2].astype(np.float32), _TILES, interpolation=cv2.INTER_AREA)
    if np.count_nonzero(tiles < _BLANK_GREY_STEP) > MAX_BLANK_SHARE * tiles.size:
        return "the view is blank: the lens is covered or far out of focus"
    if sharpness(grey) < MIN_SHARPNESS:
        return "the view is blurred"
    return ""


def sharpness(grey: Array) -> float:
    """Contrast between neighbours over contrast at 6 pixels, in the worst of four directions.

    It is near 1/6 for a smear and near 1 for noise, whatever the light.
    """
    rows, columns = grey.shape
    centre = grey[6:-6, 6:-6]

    def contrast(dy: int, dx: int) -> float:
        moved = grey[6 + dy : rows - 6 + dy, 6 + dx : columns - 6 + dx]
        return cv2.norm(centre, moved, cv2.NORM_L1) + 1

    directions = (0, 1), (1, 0), (1, 1), (1, -1)
    return min(contrast(dy, dx) / contrast(6 * dy, 6 * dx) for dy, dx in directions)
