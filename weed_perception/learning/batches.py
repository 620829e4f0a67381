"""Training batches cut at random from labelled photographs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from weed_perception.classes import CROP, WEED, Array
from weed_perception.learning.variation import other_field, varied

TILE_PX, TILES = 192, 14
SOME_PLANT = 3  # a label for a plant that may be crop or weed
_BASE_WEIGHT = 32


class Batch(NamedTuple):
    """Channels last. `truth` is each pixel's share of crop and of weed, its weight in the loss,
    and whether crop and weed were told apart there."""

    rgba: Array
    truth: Array

    @classmethod
    def of(cls, rgb: Sequence[Array], truth: Sequence[Array]) -> "Batch":
        units = np.array([1 / 255, 1 / 255, 1 / _BASE_WEIGHT, 1 / 255])
        scaled = cv2.multiply(np.vstack(truth), units, dtype=cv2.CV_32F)
        rgba = np.stack([cv2.cvtColor(tile, cv2.COLOR_RGB2RGBA) for tile in rgb])
        return cls(rgba, scaled.reshape(rgba.shape))


@dataclass(frozen=True)
class Example:
    """A photograph, the channels of `Batch.truth` as bytes, and the zoom to the network's scale."""

    rgb: Array
    truth: Array
    zoom: float
    plants_px: dict[int, Array]  # for crop and weed, (plants, 4): left, top, width, height

    @classmethod
    def of(cls, rgb: Array, labels: Array, side: int) -> "Example":
        zoom, boxes = side / max(labels.shape), {}
        for kind in CROP, WEED:
            _, patch, stats, _ = cv2.connectedComponentsWithStats((labels == kind).view(np.uint8))
            area = stats[:, cv2.CC_STAT_AREA] * zoom**2
            boxes[kind] = stats[1:][area[1:] >= 25, :4]
        # The sprayer is scored by the weed, not by the pixel, so small weeds weigh more.
        weight = (_BASE_WEIGHT * np.clip(np.sqrt(750 / area.clip(1)), 1, 3.5)).astype(np.uint8)
        weight[0] = _BASE_WEIGHT
        table = np.zeros((256, 4), np.uint8)
        table[:4] = (0, 0, 1, 255), (255, 0, 1, 255), (0, 255, 1, 255), (255, 0, 1, 0)
        truth = table.take(labels, axis=0)
        truth[..., 2] *= weight.take(patch)
        return cls(rgb, truth, zoom, boxes)


@dataclass(frozen=True)
class Mixing:
    """How far tiles depart from the photographs."""

    zoom_spread: float = 0.22
    paste_chance: float = 0.3
    other_soil_chance: float = 0.0


ANY_FIELD = Mixing(zoom_spread=0.35, other_soil_chance=0.4)


def _cut(example: Example, rng: Generator, kind: int, mixing: Mixing) -> tuple[Array, Array]:
    """A tile near a plant of `kind`, or anywhere if there is none."""
    rows, columns = example.rgb.shape[:2]
    zoom = float(np.exp(rng.normal(0, mixing.zoom_spread))) * example.zoom
    if len(boxes := example.plants_px.get(kind, ())):
        box = boxes[rng.integers(len(boxes))]
        centre = box[:2] + box[2:] * rng.random(2) + rng.uniform(-0.35, 0.35, 2) * TILE_PX / zoom
    else:
        centre = rng.uniform(0.1, 0.9, 2) * (columns, rows)
    angle = rng.uniform(0, 360) if rng.random() < 0.5 else 90.0 * rng.integers(4)
    warp = cv2.getRotationMatrix2D(centre.tolist(), angle, zoom)
    warp[:, 2] -= centre
    warp[0] *= rng.choice([-1, 1])
    warp[:, 2] += TILE_PX / 2
    rgb, truth = (
        cv2.warpAffine(layer, warp, (TILE_PX, TILE_PX), borderMode=cv2.BORDER_REFLECT)
        for layer in (example.rgb, example.truth)
    )
    return rgb, truth


def tile(
    grounds: list[Example], donors: list[Example], rng: Generator, mixing: Mixing
) -> tuple[Array, Array]:
    near = int(rng.choice([0, CROP, WEED], p=[0.3, 0.3, 0.4]))
    rgb, truth = _cut(grounds[rng.integers(len(grounds))], rng, near, mixing)
    if rng.random() < mixing.paste_chance:
        # Plants from another place, so that neither soil nor company tells crop from weed.
        kind = WEED if rng.random() < 0.6 else CROP
        donor_rgb, donor = _cut(donors[rng.integers(len(donors))], rng, kind, mixing)
        plants = (donor[..., kind - CROP] > 127).view(np.uint8)
        cv2.copyTo(donor_rgb, plants, rgb)
        cv2.copyTo(donor, plants, truth)
    if rng.random() < mixing.other_soil_chance:
        soil = (truth[..., 0] < 128) & (truth[..., 1] < 128)
        rgb = other_field(rgb, soil, rng)
    return varied(rgb, rng), truth


def batch(
    sources: Sequence[tuple[list[Example], list[Example]]], rng: Generator, mixing: Mixing
) -> Batch:
    """A tile for each pair of `tile`'s grounds and donors."""
    return Batch.of(*zip(*(tile(*source, rng, mixing) for source in sources), strict=True))
