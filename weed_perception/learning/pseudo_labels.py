"""Labels from a network's own surest answers, steadied by what is known of fields."""

import cv2
import numpy as np

from weed_perception.classes import CROP, SOIL, WEED, Array
from weed_perception.formats.labels.shapes import IGNORED
from weed_perception.learning.batches import SOME_PLANT

# All three are logits.
_SURE_OF_PLANT, _SURE_OF_KIND, _ROW_WEIGHT = 0.5, 1.0, 2.0
_NEIGHBOURS_PX = 6.0


def row_evidence(crop: Array) -> Array:
    """From -1 between the rows to 1 on them, given each pixel's chance of being crop.

    The rows run in the direction along which that chance adds up to the sharpest profile.
    """
    small = cv2.resize(crop, None, fx=1 / 8, fy=1 / 8, interpolation=cv2.INTER_AREA)
    y, x = np.indices(small.shape)
    best, sharpest = small, -1.0
    for angle in np.radians(np.arange(0, 180, 3)):
        lane = np.round(x * np.cos(angle) + y * np.sin(angle)).astype(int)
        lane -= lane.min()
        total = cv2.GaussianBlur(np.bincount(lane.ravel(), small.ravel()), (1, 0), 0, sigmaY=2.5)
        if (sharpness := float((total**2).sum())) > sharpest:
            best, sharpest = (total.ravel() / (total.max() + 1e-6))[lane], sharpness
    return cv2.resize(np.clip(3 * best - 1, -1, 1).astype(np.float32), crop.shape[::-1])


def pseudo_labels(plant: Array, weed: Array | None) -> Array:
    """Class ids from logits, with `SOME_PLANT` and `IGNORED` where they are in doubt."""
    is_plant = plant > 0
    labels = np.where(is_plant, SOME_PLANT, SOIL).astype(np.uint8)
    if weed is not None:
        green = is_plant.astype(np.float32)
        weed = weed - _ROW_WEIGHT * row_evidence(green / (1 + np.exp(weed.clip(-20, 20))))
        # A plant is all crop or all weed, so each of its pixels hears its neighbours.
        votes, voters = (cv2.GaussianBlur(x, (0, 0), _NEIGHBOURS_PX) for x in (weed * green, green))
        labels[is_plant & (votes > _SURE_OF_KIND * voters)] = WEED
        labels[is_plant & (votes < -_SURE_OF_KIND * voters)] = CROP
    labels[np.abs(plant) < _SURE_OF_PLANT] = IGNORED
    return labels
