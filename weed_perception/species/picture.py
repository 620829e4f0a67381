"""One plant as the species model takes it."""

import cv2
import numpy as np

from weed_perception.classes import Array

SIDE_PX = 128
NETWORK_SIDE_PX = 192  # enlarged, as the network's first layers would lose a blade of grass
_SMALLEST_PLANT_PX = 24
_MARGIN = 1.2


def prepared(rgb: Array, side: int = SIDE_PX) -> Array:
    shrinking = min(rgb.shape[:2]) > side
    return cv2.resize(
        rgb, (side, side), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    )


def network_input(picture: Array) -> Array:
    return cv2.cvtColor(prepared(picture, NETWORK_SIDE_PX), cv2.COLOR_RGB2RGBA)[None]


def is_identifiable(box: tuple[float, ...]) -> bool:
    return max(box[2] - box[0], box[3] - box[1]) >= _SMALLEST_PLANT_PX


def cut_out(rgb: Array, box: tuple[float, ...]) -> Array:
    """A prepared square around a box, moved inwards where it would leave the image."""
    size, (low, high) = np.array(rgb.shape[1::-1]), np.reshape(box, (2, 2))
    side = int(np.clip(_MARGIN * (high - low).max(), 2, size.min()))
    x, y = ((low + high - side) / 2).clip(0, size - side).astype(int)
    return prepared(rgb[y : y + side, x : x + side])
