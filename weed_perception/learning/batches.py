"""Training batches cut at random from labelled photographs."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from weed_perception.classes import CROP, WEED, Array
from weed_perception.learning.variation import varied

TILE_PX = 192
OVERSAMPLING = 2  # photographs are held at twice the network's scale, as a camera gives them
_SIDE = TILE_PX * OVERSAMPLING
_BASE_WEIGHT = 32


@dataclass(frozen=True)
class Example:
    """A photograph with `truth`, whose channels are crop (0 or 255), weed and loss weight."""

    rgb: Array
    truth: Array
    weeds_px: Array  # (weeds, 4): left, top, width, height

    @classmethod
    def of(cls, rgb: Array, labels: Array) -> "Example":
        weed = (labels == WEED).astype(np.uint8)
        _, patch, stats, _ = cv2.connectedComponentsWithStats(weed)
        area = stats[:, cv2.CC_STAT_AREA]
        # The sprayer is scored by the weed, not by the pixel, so small weeds weigh more.
        weight = _BASE_WEIGHT * np.clip(np.sqrt(3000 / area.clip(1)), 1, 3.5)
        weight[0] = _BASE_WEIGHT
        layers = [(labels == CROP) * 255, weed * 255, weight[patch] * (labels <= WEED)]
        truth = np.dstack([layer.astype(np.uint8) for layer in layers])
        return cls(rgb, truth, stats[1:][area[1:] >= 100, :4])


def _cut(example: Example, rng: Generator, on_weed: bool) -> tuple[Array, Array]:
    rows, columns = example.rgb.shape[:2]
    if on_weed and len(example.weeds_px):
        box = rng.choice(example.weeds_px)
        centre = box[:2] + box[2:] * rng.random(2) + rng.uniform(-0.35, 0.35, 2) * _SIDE
    else:
        centre = rng.uniform(0.1, 0.9, 2) * (columns, rows)
    angle = rng.uniform(0, 360) if rng.random() < 0.5 else 90.0 * rng.integers(4)
    zoom = float(np.exp(rng.normal(0, 0.17))) / OVERSAMPLING
    warp = cv2.getRotationMatrix2D(centre.tolist(), angle, zoom)
    warp[:, 2] -= centre
    warp[0] *= rng.choice([-1, 1])
    warp[:, 2] += TILE_PX / 2
    rgb, truth = (
        cv2.warpAffine(layer, warp, (TILE_PX, TILE_PX), borderMode=cv2.BORDER_REFLECT)
        for layer in (example.rgb, example.truth)
    )
    return rgb, truth


def _tile(examples: list[Example], rng: Generator) -> tuple[Array, Array]:
    rgb, truth = _cut(examples[rng.integers(len(examples))], rng, rng.random() < 0.5)
    if rng.random() < 0.25:
        # Plants from another photograph, so that neither soil nor company tells crop from weed.
        donor_rgb, donor = _cut(examples[rng.integers(len(examples))], rng, True)
        plants = (donor[..., int(rng.random() < 0.7)] > 127).astype(np.uint8)
        cv2.copyTo(donor_rgb, plants, rgb)
        cv2.copyTo(donor, plants, truth)
    return cv2.cvtColor(varied(rgb, rng), cv2.COLOR_RGB2RGBA), truth


def batch(photos: list[Example], drawn: list[Example], rng: Generator) -> tuple[Array, Array]:
    """Return RGBA tiles and their crop share, weed share and weight, both channels last."""
    sources = [photos] * 13 + [drawn or photos]
    rgba, truth = zip(*(_tile(source, rng) for source in sources), strict=True)
    units = np.array([1 / 255, 1 / 255, 1 / _BASE_WEIGHT, 0])
    scaled = cv2.multiply(np.vstack(truth), units, dtype=cv2.CV_32F)
    return np.stack(rgba), scaled.reshape(-1, TILE_PX, TILE_PX, 3)
