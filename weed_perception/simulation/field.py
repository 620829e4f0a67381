"""A flat field whose truth is known."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from weed_perception.classes import ASSUMED_M_PER_PX, Array
from weed_perception.errors import InputError
from weed_perception.formats.labels.dataset import read_dataset
from weed_perception.formats.labels.names import ClassMap

MAX_PIXELS = 1_000_000_000
PHOTO_WIDTH_M = 0.48


@dataclass(frozen=True)
class Field:
    """A strip along +x from the origin, centred on y = 0, and mirrored without end around it.

    `rgb` is (rows, columns, 3) and `labels` (rows, columns). They lie as a camera over the strip
    would see them: the top is the far end, and the left is +y.
    """

    rgb: Array
    labels: Array
    m_per_px: float

    @property
    def length(self) -> float:
        return float(self.labels.shape[0] * self.m_per_px)

    @property
    def px_from_ground(self) -> Array:
        """The 3x3 map from (x, y, 1) in metres to (column, row, 1) of pixel centres."""
        rows, columns = self.labels.shape
        k = 1 / self.m_per_px
        return np.array([[0, -k, columns / 2 - 0.5], [-k, 0, rows - 0.5], [0, 0, 1]])

    def window(self, layer: Array, corner_px: Iterable[int], size_px: Iterable[int]) -> Array:
        """Cut from `rgb` or `labels` a rectangle, given as (column, row), that may overhang."""
        (left, top), (width, height) = corner_px, size_px
        inside = top >= 0 and top + height <= len(layer)
        band = layer[top : top + height] if inside else layer[_mirrored(top, height, len(layer))]
        if left >= 0 and left + width <= layer.shape[1]:
            return band[:, left : left + width]
        return band.take(_mirrored(left, width, layer.shape[1]), axis=1)


def _mirrored(start: int, count: int, size: int) -> Array:
    index = np.arange(start, start + count) % (2 * size)
    return np.minimum(index, 2 * size - 1 - index)


def lay_end_to_end(photos: Iterable[tuple[Array, Array]]) -> Field:
    """Make a field of (rgb, labels) photographs, first nearest, each taken to be 0.48 m wide."""
    images: list[Array] = []
    masks: list[Array] = []
    pixels, width = 0, round(PHOTO_WIDTH_M / ASSUMED_M_PER_PX)
    for rgb, labels in photos:
        size = width, round(labels.shape[0] * width / labels.shape[1])
        pixels += size[0] * size[1]
        if pixels > MAX_PIXELS:
            raise InputError(f"a field holds at most {MAX_PIXELS:,} pixels; use fewer photographs")
        images.append(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA))
        masks.append(cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT))
    return Field(np.vstack(images[::-1]), np.vstack(masks[::-1]), ASSUMED_M_PER_PX)


def photo_field(folder: Path, classes: ClassMap) -> Field:
    photos, _ = read_dataset(folder, classes)
    return lay_end_to_end(photo.load_mask() for photo in photos)
