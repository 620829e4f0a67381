"""Box mean average precision, by COCO's rules."""

from typing import Any

from weed_perception.classes import CLASS_NAMES, PLANTS
from weed_perception.formats.labels.shapes import Box
from weed_perception.vision.detection import Plant


class BoxScore:
    def __init__(self) -> None:
        self._images: list[dict[str, int]] = []
        self._true: list[dict[str, Any]] = []
        self._found: list[dict[str, Any]] = []

    def add(self, true: list[Box], found: list[Plant]) -> None:
        self._images.append({"id": len(self._images) + 1})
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
        names = "map50_95", "map50", "map75"
        if not (self._true and self._found):
            return dict.fromkeys(names, 0.0 if self._true else None)
        from faster_coco_eval import COCO, COCOeval_faster  # slow to import

        categories = [{"id": i, "name": CLASS_NAMES[i]} for i in PLANTS.values()]
        truth = COCO({"images": self._images, "annotations": self._true, "categories": categories})
        evaluation = COCOeval_faster(truth, truth.loadRes(self._found), "bbox")
        evaluation.run()
        return {name: float(value) for name, value in zip(names, evaluation.stats, strict=False)}
