"""Colour features."""

from collections.abc import Iterator

import cv2
import numpy as np

from weed_perception.classes import Array

Named = Iterator[tuple[str, Array]]
_SHARES = 0.05, 0.25, 0.5, 0.75, 0.95


def histogram(
    image: Array, mask: Array, bins: int, ends: tuple[int, int], channel: int = 0
) -> Array:
    """Square roots of shares, under which distances between histograms mean more."""
    counts = cv2.calcHist([image], [channel], mask, [bins], ends).ravel()
    return np.sqrt(counts / (counts.sum() + 1))


def mean_and_spread(image: Array, mask: Array | None) -> Array:
    return np.concatenate(cv2.meanStdDev(image, mask=mask)).ravel()


def _quantiles(image: Array, mask: Array, channel: int) -> Array:
    below = cv2.calcHist([image], [channel], mask, [256], (0, 256)).cumsum()
    return below.searchsorted(below[-1] * np.array(_SHARES, np.float32))


def colour_features(rgb: Array, lab: Array, plant: Array, depth: Array) -> Named:
    """`depth` is each plant pixel's distance from the plant's outline."""
    hsv = cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV)
    yield "picture RGB mean and spread", mean_and_spread(rgb, None)
    yield "plant RGB mean and spread", mean_and_spread(rgb, plant)
    yield "plant HSV mean and spread", mean_and_spread(hsv, plant)
    yield "plant hue histogram", histogram(hsv, plant, 12, (18, 66))
    yield "plant saturation histogram", histogram(hsv, plant, 8, (0, 256), 1)
    yield "plant value histogram", histogram(hsv, plant, 8, (0, 256), 2)
    for index, name in enumerate("Lab"):
        yield f"plant {name} quantiles", _quantiles(lab, plant, index)
    core = (depth >= 0.6 * depth.max()).view(np.uint8)
    yield "leaf middle Lab", mean_and_spread(lab, core)
    yield "leaf middle HSV", mean_and_spread(hsv, core)
    around = cv2.dilate(plant, np.ones((7, 7), np.uint8)) - plant
    yield "stem and surround Lab", mean_and_spread(lab, around)
    yield "stem and surround a quantiles", _quantiles(lab, around, 1)
    yield "stem and surround hue", histogram(hsv, around, 8, (0, 32))
    heart = np.zeros_like(plant)
    heart[48:80, 48:80] = 1
    yield "centre Lab", mean_and_spread(lab, heart & (plant | around))
    yield "ground Lab", mean_and_spread(lab, 1 - plant)
