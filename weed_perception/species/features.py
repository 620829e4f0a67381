"""A prepared picture's engineered features. A model file names the `VERSION` that it expects."""

from functools import cache
from typing import Final

import cv2
import numpy as np

from weed_perception.classes import Array
from weed_perception.species.colour import Named, colour_features
from weed_perception.species.picture import SIDE_PX
from weed_perception.species.plant_pixels import plant_pixels
from weed_perception.species.shape import shape_features
from weed_perception.species.texture import texture_features

VERSION: Final = 1


def _named(picture: Array) -> Named:
    lab = cv2.cvtColor(picture, cv2.COLOR_RGB2Lab)
    plant = plant_pixels(lab)
    depth = cv2.distanceTransform(plant, cv2.DIST_L2, 3).clip(0, SIDE_PX)
    yield "plant cover", np.sqrt([plant.mean()])
    yield from colour_features(cv2.medianBlur(picture, 3), lab, plant, depth)
    yield from texture_features(lab, plant, depth)
    yield from shape_features(plant, depth)


def features(picture: Array) -> Array:
    """The first is 0 if the picture shows no plant."""
    return np.concatenate([values for _, values in _named(picture)], dtype=np.float32)


@cache
def feature_groups() -> list[str]:
    """For each feature, the name that it shares with its like."""
    blank = np.zeros((SIDE_PX, SIDE_PX, 3), np.uint8)
    return [name for name, values in _named(blank) for _ in values]
