"""Photographs with boxes, checked before training starts."""

import numpy as np

from weed_perception.classes import CROP, PLANTS, Array
from weed_perception.errors import InputError
from weed_perception.formats.labels.dataset import LabelledPhoto
from weed_perception.formats.labels.shapes import Box
from weed_perception.learning.material import Labelled, Material, held

_SMALL_PLANT_PX, LONGEST_SIDE_PX = 17, 640


class BoxMaterial(Material):
    """A photograph's labels are rows of corners, in shares of its sides, and then a class id."""

    def load(self, photo: LabelledPhoto) -> tuple[Labelled, int]:
        rgb, labels = photo.load()
        if labels.whole is not None:
            raise InputError(f"{photo.path}: plants need boxes or masks here, not folders")
        rows = np.array([(*box.corners, box.class_id) for box in labels.boxes]).reshape(-1, 5)
        return (held(rgb), rows / (*labels.size, *labels.size, 1)), max(labels.size)

    def holds(self, labels: Array, class_id: int) -> bool:
        return class_id in labels[:, 4]

    def suitable_side(self, least: int) -> int:
        """The network's long side at which nine plants in ten are large enough to find."""
        rows = np.vstack([rows for photos in self.train for _, rows in photos])
        small = np.quantile(np.sqrt((rows[:, 2:4] - rows[:, :2]).prod(1)), 0.1)
        return int(np.clip(32 * round(_SMALL_PLANT_PX / small / 32), least, LONGEST_SIDE_PX))


def crop_boxes(rows: Array) -> int:
    return int((rows[:, 4] == CROP).sum())


def as_truth(rows: Array, rgb: Array) -> Array:
    return np.hstack([rows[:, :4] * (2 * rgb.shape[1::-1]), rows[:, 4:] == [*PLANTS.values()]])


def as_boxes(rows: Array, rgb: Array) -> list[Box]:
    corners = as_truth(rows, rgb)[:, :4].tolist()
    return [Box(int(row[4]), tuple(box)) for row, box in zip(rows, corners, strict=True)]
