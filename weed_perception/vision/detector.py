"""A model that gives each plant a box, and a mask to spray by where there is no segmenter."""

from dataclasses import replace

import cv2
import numpy as np

from weed_perception.classes import CROP, FALLOW, WEED, Array
from weed_perception.errors import InputError
from weed_perception.formats import model_file
from weed_perception.settings import Settings
from weed_perception.vision.field_model import FieldModel
from weed_perception.vision.network_input import fitted
from weed_perception.vision.observation import Observation, Plant

FAINTEST_SCORE = 0.01  # boxes are kept down to this, since average precision ranks them
_PROTECTED_SCORE = 0.2  # lower than what is published, so that doubt protects
_MASK_SIDE_PX = 512
_EXCESS_GREEN = np.array([[-1.04, 1.96, -1.04, -4]])  # 2G - R - B, less 4% of the brightness


def green_pixels(rgb: Array) -> Array:
    return np.asarray(cv2.transform(rgb, _EXCESS_GREEN) > 0)


def box_slices(box: Array) -> tuple[slice, slice]:
    """Every pixel that the box touches."""
    x0, y0, x1, y1 = np.maximum(box, 0)
    return slice(int(y0), int(np.ceil(y1))), slice(int(x0), int(np.ceil(x1)))


def painted(
    green: Array, boxes: Array, crop: Array, weed: Array, threshold: float
) -> tuple[Array, Array]:
    """Classes and confidence: green pixels of weed boxes are weed, and whole crop boxes are crop.

    Green outside every box is soil of no confidence: it is not sprayed, and proves no ground bare.
    """
    classes, confidence = np.zeros(green.shape, np.uint8), ~green * np.uint8(255)
    for index in np.flatnonzero(weed >= threshold):
        place = box_slices(boxes[index])
        classes[place][green[place]], confidence[place][green[place]] = WEED, 255 * weed[index]
    for index in (i for i in crop.argsort() if crop[i] >= _PROTECTED_SCORE):
        # A score also says how well the box fits, so that a half is already a sure sight of crop.
        place = box_slices(boxes[index])
        classes[place], confidence[place] = CROP, min(510 * crop[index], 255)
    return classes, confidence


class Detector(FieldModel):
    task = "detector"

    def __init__(self, settings: Settings) -> None:
        if not (path := model_file.detector_path(settings)):
            raise InputError("detector: none is named")
        super().__init__(path, settings)

    def _filled(
        self, blank: Observation, answers: list[Array], rgb: Array, size: tuple[int, int]
    ) -> Observation:
        scores, boxes = answers
        shares = (boxes / (2 * size)).clip(0, 1)
        kept = (scores.max(1) >= FAINTEST_SCORE) & (shares[:, 2:] > shares[:, :2]).all(1)
        (crop, weed), shares = scores[kept].T, shares[kept]
        if self.crop == FALLOW:
            crop, weed = 0 * crop, np.maximum(crop, weed)
        green = green_pixels(fitted(rgb, min(max(rgb.shape), max(_MASK_SIDE_PX, *size))))
        in_mask = shares * (2 * green.shape[::-1])
        classes, confidence = painted(green, in_mask, crop, weed, self.card.weed_threshold)
        in_source = (shares * (2 * blank.source_size)).round(1).tolist()
        plants = [
            Plant(label, round(score, 3), tuple(box))
            for label, column in (("crop", crop), ("weed", weed))
            for score, box in zip(column.tolist(), in_source, strict=True)
            if score >= FAINTEST_SCORE
        ]
        plants.sort(key=lambda plant: -plant.score)
        return replace(blank, classes=classes, confidence=confidence, plants=plants)
