"""The few frames that most deserve a look."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass, field

import cv2
import numpy as np

from weed_perception.classes import CROP, SOIL, WEED, Array
from weed_perception.vision.observation import Observation
from weed_perception.vision.overlay import CROP_RGB, WEED_RGB, draw_overlay, tint

_COUNT = 6
_LONG_SIDE_PX = 480
OVERLAY_LEGEND = {"crop": CROP_RGB, "weed": WEED_RGB}
ERROR_LEGEND = {
    "crop called weed": (255, 0, 0),
    "weed missed": (255, 0, 255),
    "soil called weed": (255, 235, 0),
    "crop and soil confused": (0, 230, 230),
}
_ERRORS = np.zeros((256, 3), np.uint8)  # [true, called]: the place in ERROR_LEGEND, from 1
_ERRORS[[CROP, WEED, WEED, SOIL, CROP, SOIL], [WEED, SOIL, CROP, WEED, SOIL, CROP]] = (
    1,
    2,
    2,
    3,
    4,
    4,
)


@dataclass(order=True, frozen=True)
class Shot:
    badness: float
    caption: str
    pictures: list[Array] = field(compare=False)


def _small(ids: Array) -> Array:
    zoom = min(_LONG_SIDE_PX / max(ids.shape), 1)
    return cv2.resize(ids, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST)


class Gallery:
    def __init__(self) -> None:
        self._shots: list[Shot] = []
        self.has_errors = False

    def _offer(self, badness: float, caption: str, draw: Callable[[], list[Array]]) -> None:
        if len(self._shots) < _COUNT:
            heapq.heappush(self._shots, Shot(badness, caption, draw()))
        elif badness > self._shots[0].badness:
            heapq.heapreplace(self._shots, Shot(badness, caption, draw()))

    def offer_errors(self, name: str, rgb: Array, labels: Array, called: Array) -> None:
        """Ranks by wrong pixels, among which crop called weed counts five times."""
        self.has_errors = True
        labels, called = _small(labels), _small(called)
        errors = _ERRORS[labels, called]
        wrong = float(np.mean(errors > 0))
        self._offer(
            wrong + 4 * float(np.mean(errors == 1)),
            f"{name}: {wrong:.1%} of pixels wrong",
            lambda: [draw_overlay(rgb, called), tint(rgb, errors, list(ERROR_LEGEND.values()))],
        )

    def offer_doubt(self, name: str, rgb: Array, observation: Observation) -> None:
        """Without labels, the worst frames are the held ones and then the least confident."""
        doubt = float(np.mean(observation.confidence[::4, ::4] < 200))
        caption = f"{name}: {observation.hold_reason or f'unsure of {doubt:.1%} of pixels'}"
        badness = doubt + bool(observation.hold_reason)
        self._offer(badness, caption, lambda: [draw_overlay(rgb, _small(observation.classes))])

    @property
    def shots(self) -> list[Shot]:
        return sorted(self._shots, reverse=True)

    @property
    def legend(self) -> dict[str, tuple[int, int, int]]:
        return OVERLAY_LEGEND | (ERROR_LEGEND if self.has_errors else {})
