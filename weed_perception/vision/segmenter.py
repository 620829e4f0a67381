"""A model that gives each pixel a class."""

from dataclasses import replace

import numpy as np

from weed_perception.classes import FALLOW, WEED, Array
from weed_perception.formats import model_file
from weed_perception.settings import Settings
from weed_perception.vision.field_model import FieldModel
from weed_perception.vision.observation import Observation


class Segmenter(FieldModel):
    task = "segmenter"

    def __init__(self, settings: Settings) -> None:
        super().__init__(model_file.model_path(settings), settings)

    def _filled(
        self, blank: Observation, answers: list[Array], rgb: Array, size: tuple[int, int]
    ) -> Observation:
        classes, confidence = (np.ascontiguousarray(a[: size[1], : size[0]]) for a in answers)
        if self.crop == FALLOW:
            classes = np.sign(classes) * np.uint8(WEED)
        return replace(blank, classes=classes, confidence=confidence)
