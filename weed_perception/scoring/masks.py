"""Masks against their labels (AHFF-Net, section 2.5), and what they mean for plants."""

from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from weed_perception.classes import CLASS_NAMES, CROP, WEED, Array

WEED_SIZES_PX = {"under 200 px": 0, "200 to 999 px": 200, "1000 to 4999 px": 1000, "larger": 5000}
SMALLEST_CROP_PX = 200


def share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def mean(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return share(sum(known), len(known))


def _patches(true: Array, called_weed: Array) -> tuple[Array, Array]:
    """Each connected patch's area, and whether at least half of it was called weed."""
    ids = cv2.connectedComponents(true.view(np.uint8))[1][true]
    areas = np.bincount(ids, minlength=1)[1:]
    return areas, 2 * np.bincount(ids, called_weed[true], 1)[1:] >= areas


@dataclass
class MaskScore:
    """Counts that add up over photographs. Labels above 2 are left out."""

    confusion: Array = field(default_factory=lambda: np.zeros((3, 3), int))  # [true, called]
    weeds: Array = field(default_factory=lambda: np.zeros((len(WEED_SIZES_PX), 2), int))
    crop_plants: Array = field(default_factory=lambda: np.zeros(2, int))  # called weed, all

    @classmethod
    def of(cls, labels: Array, called: Array) -> "MaskScore":
        pairs = np.minimum(labels, 3) * 3 + called
        score = cls(np.array([np.count_nonzero(pairs == pair) for pair in range(9)]).reshape(3, 3))
        called_weed = called == WEED
        areas, found = _patches(labels == WEED, called_weed)
        sizes = np.digitize(areas, list(WEED_SIZES_PX.values())) - 1
        np.add.at(score.weeds, sizes, np.column_stack([found, np.ones_like(found)]))
        areas, lost = _patches(labels == CROP, called_weed)
        plants = areas >= SMALLEST_CROP_PX
        score.crop_plants[:] = (lost & plants).sum(), plants.sum()
        return score

    def __add__(self, other: "MaskScore") -> "MaskScore":
        return MaskScore(*(mine + vars(other)[name] for name, mine in vars(self).items()))

    def _per_class(self, totals: Array) -> list[float | None]:
        return [share(*pair) for pair in zip(self.confusion.diagonal(), totals, strict=True)]

    @property
    def iou(self) -> list[float | None]:
        """None for a class that is neither labelled nor called."""
        matrix = self.confusion
        return self._per_class(matrix.sum(0) + matrix.sum(1) - matrix.diagonal())

    @property
    def miou(self) -> float | None:
        return mean(self.iou)

    @property
    def crop_called_weed(self) -> float | None:
        return share(self.confusion[CROP, WEED], self.confusion[CROP].sum())

    @property
    def crop_plants_called_weed(self) -> float | None:
        return share(*self.crop_plants)

    def figures(self) -> dict[str, Any]:
        precisions, recalls = (self._per_class(self.confusion.sum(axis)) for axis in (0, 1))
        precision, recall = mean(precisions), mean(recalls)
        f1 = None
        if precision is not None and recall is not None:
            f1 = share(2 * precision * recall, precision + recall) or 0.0
        return {
            "miou": self.miou,
            "iou": dict(zip(CLASS_NAMES, self.iou, strict=True)),
            "precision": precision,
            "recall": recall,
            "f1": f1,
            "class_precision": dict(zip(CLASS_NAMES, precisions, strict=True)),
            "class_recall": dict(zip(CLASS_NAMES, recalls, strict=True)),
            "crop_called_weed": self.crop_called_weed,
            "crop_plants_called_weed": self.crop_plants_called_weed,
            "weeds_found": {
                size: {"found": found, "of": count}
                for size, (found, count) in zip(WEED_SIZES_PX, self.weeds.tolist(), strict=True)
            },
        }
