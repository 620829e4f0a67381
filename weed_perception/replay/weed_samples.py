"""The few pictures of weeds that a run keeps, so that advice needs no second pass."""

import random
from collections.abc import Callable
from pathlib import Path

import numpy as np

from weed_perception.classes import Array
from weed_perception.formats.images import jpeg
from weed_perception.formats.results import WEED_SHEET, WEEDIEST
from weed_perception.pipeline import Frame
from weed_perception.species.picture import cut_out, is_identifiable
from weed_perception.vision.network_input import fitted
from weed_perception.vision.overlay import draw_classes

MOST_WEEDS = 200
_PHOTO_SIDE_PX = 512


class WeedSamples:
    """Every sighting of a weed has the same chance to be kept."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._random = folder, random.Random(0)
        self._weeds: dict[int, Array] = {}
        self._sightings, self._most_cover = 0, 0.0
        self._weediest: tuple[Array, Array] | None = None

    def add(self, rgb: Array, frame: Frame, whole: Callable[[], Array]) -> None:
        """`whole` gives the image at its own size, in case `rgb` is smaller."""
        boxes = {}
        for plant in frame.plants:
            if plant.label == "weed" and is_identifiable(plant.box):
                seen, self._sightings = self._sightings, self._sightings + 1
                place = seen if seen < MOST_WEEDS else self._random.randrange(seen + 1)
                if place < MOST_WEEDS:
                    boxes[place] = plant.box
        if boxes and rgb.shape[1] != frame.observation.source_size[0]:
            rgb = whole()
        self._weeds |= {place: cut_out(rgb, box) for place, box in boxes.items()}
        if (cover := frame.fractals["weed"].cover) > self._most_cover:
            self._most_cover = cover
            self._weediest = fitted(rgb, _PHOTO_SIDE_PX).copy(), frame.observation.classes

    def close(self) -> None:
        if self._weeds:
            (self._folder / WEED_SHEET).write_bytes(jpeg(np.vstack([*self._weeds.values()]), 95))
        if self._weediest:
            photo, classes = self._weediest
            pair = np.hstack([photo, draw_classes(classes, photo.shape[1::-1])])
            (self._folder / WEEDIEST).write_bytes(jpeg(pair))
