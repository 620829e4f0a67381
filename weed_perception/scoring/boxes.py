"""Boxes against labels: average precision by COCO's rules, and a detector's crop risk."""

from typing import Any

import numpy as np

from weed_perception.classes import CLASS_NAMES, CROP, PLANTS, WEED, Array
from weed_perception.formats.labels.shapes import Box
from weed_perception.formats.model_file import ModelCard
from weed_perception.scoring.masks import share
from weed_perception.vision.detection import find_plants, surest
from weed_perception.vision.detector import box_slices, green_pixels
from weed_perception.vision.observation import Observation, Plant


def _overlaps(box: tuple[float, ...], others: list[tuple[float, ...]]) -> Array:
    one, many = np.reshape(box, (2, 2)), np.reshape(others, (-1, 2, 2))
    both = (np.minimum(one[1], many[:, 1]) - np.maximum(one[0], many[:, 0])).clip(0).prod(1)
    return both / ((one[1] - one[0]).prod() + (many[:, 1] - many[:, 0]).prod(1) - both)


def _hits(true: list[Box], found: list[Plant]) -> int:
    """Boxes, best first, that take a labelled one of their class at an IoU of a half."""
    left = list(true)
    for plant in sorted(found, key=lambda plant: -plant.score):
        kin = [box for box in left if box.class_id == PLANTS[plant.label]]
        overlaps = _overlaps(plant.box, [box.corners for box in kin])
        if overlaps.max(initial=0) >= 0.5:
            left.remove(kin[overlaps.argmax()])
    return len(true) - len(left)


class BoxScore:
    def __init__(self) -> None:
        self._images: list[dict[str, int]] = []
        self._true: list[dict[str, Any]] = []
        self._found: list[dict[str, Any]] = []
        self._hits = self._published = self._crops = self._crops_called_weed = 0

    def add_detections(
        self, true: list[Box], rgb: Array, observation: Observation, card: ModelCard
    ) -> None:
        """A crop's box is called weed if the box that fits it best is a weed over the threshold,
        or if half of its green pixels would be sprayed."""
        self.add(true, observation.plants or [])
        green, plants = green_pixels(rgb), find_plants(observation)
        sprayed = green & (observation.source_mask() == WEED)
        for box in (box for box in true if box.class_id == CROP):
            place = box_slices(np.array(box.corners))
            called = 2 * sprayed[place].sum() > green[place].sum()
            overlaps = _overlaps(box.corners, [plant.box for plant in plants])
            if overlaps.max(initial=0) >= 0.5:
                twin = plants[overlaps.argmax()]
                called |= twin.label == "weed" and twin.score >= card.weed_threshold
            self._crops += 1
            self._crops_called_weed += bool(called)

    @property
    def crop_boxes_called_weed(self) -> float | None:
        return share(self._crops_called_weed, self._crops)

    def add(self, true: list[Box], found: list[Plant]) -> None:
        """`found` may hold a box once for each class."""
        self._images.append({"id": len(self._images) + 1})
        published = surest(found)
        self._hits += _hits(true, published)
        self._published += len(published)
        for box in true:
            self._true.append(self._entry(box.class_id, box.corners, id=len(self._true) + 1))
        for plant in found:
            self._found.append(self._entry(PLANTS[plant.label], plant.box, score=plant.score))

    def _entry(self, class_id: int, corners: tuple[float, ...], **extra: float) -> dict[str, Any]:
        x0, y0, x1, y1 = corners
        place = {"bbox": [x0, y0, x1 - x0, y1 - y0], "area": (x1 - x0) * (y1 - y0)}
        return {
            "image_id": len(self._images),
            "category_id": class_id,
            "iscrowd": 0,
            **place,
            **extra,
        }

    def figures(self) -> dict[str, float | None]:
        counted = {
            "box_precision": share(self._hits, self._published),
            "box_recall": share(self._hits, len(self._true)),
        }
        if self._crops:
            counted["crop_boxes_called_weed"] = self.crop_boxes_called_weed
        return self._average_precisions() | counted

    def _average_precisions(self) -> dict[str, float | None]:
        names = "map50_95", "map50", "map75"
        if not (self._true and self._found):
            return dict.fromkeys(names, 0.0 if self._true else None)
        from faster_coco_eval import COCO, COCOeval_faster  # slow to import

        categories = [{"id": i, "name": CLASS_NAMES[i]} for i in PLANTS.values()]
        truth = COCO({"images": self._images, "annotations": self._true, "categories": categories})
        evaluation = COCOeval_faster(truth, truth.loadRes(self._found), "bbox")
        evaluation.run()
        return {name: float(value) for name, value in zip(names, evaluation.stats, strict=False)}
