"""Where the spray landed, drawn with the drive running from left to right."""

import cv2
import numpy as np

from weed_perception.classes import CROP, Array
from weed_perception.scoring.spray import SprayScorer
from weed_perception.vision.overlay import tint

LEGEND = {
    "sprayed": (0, 120, 255),
    "reachable weed missed": (255, 0, 255),
    "crop sprayed": (255, 0, 0),
}
_FLAT_COLOURS = np.array([(150, 130, 105), (70, 170, 80), (255, 170, 40)], np.uint8)
_ROW_PX = 1400
_MAX_ROWS = 10


def spray_pictures(
    scorer: SprayScorer, photo: Array | None, wetted: Array, missed: Array | None
) -> list[Array]:
    """Rows of the drive's beginning, each about 2 m long for a small boom."""
    truth = scorer.truth
    left, top, width, height = cv2.boundingRect(scorer.under_boom.view(np.uint8))
    if not width:
        return []
    step = max(round(0.0015 / truth.m_per_px), -(-width // _ROW_PX), 1)
    first = max(top, top + height - _MAX_ROWS * _ROW_PX * step)
    part = np.s_[first : top + height : step, left : left + width : step]
    labels, marks = truth.labels[part], wetted[part].astype(np.uint8)
    marks[(marks > 0) & (labels == CROP)] = 3
    if missed is not None:
        marks[missed[part]] = 2
    backdrop = _FLAT_COLOURS[np.minimum(labels, 2)] if photo is None else photo[part]
    picture = tint(backdrop, marks, list(LEGEND.values()))
    picture[~scorer.under_boom[part]] //= 3
    picture = cv2.rotate(picture, cv2.ROTATE_90_CLOCKWISE)
    count = max(round(picture.shape[1] / max(_ROW_PX, 2 * picture.shape[0])), 1)
    return np.array_split(picture, count, axis=1)
