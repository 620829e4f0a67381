"""A camera's frame to an observation: the models, told what the robot knows of that camera."""

from dataclasses import replace

import cv2
import numpy as np

from weed_perception.classes import SOIL, Array, Size
from weed_perception.formats import model_file
from weed_perception.formats.images import decode_shrunk
from weed_perception.formats.messages import Message
from weed_perception.settings import Settings
from weed_perception.spraying.camera import Cameras, polygon_mask
from weed_perception.vision.detector import Detector
from weed_perception.vision.field_model import FieldModel
from weed_perception.vision.network_input import input_size
from weed_perception.vision.observation import Observation, Plant
from weed_perception.vision.segmenter import Segmenter


class Observer:
    """One copy of each model serves every camera. `model` gives the mask."""

    def __init__(self, settings: Settings, cameras: Cameras) -> None:
        self.model: FieldModel
        self.detector: Detector | None = None
        if model_file.sprays_by_boxes(settings):
            self.model = self.detector = Detector(settings)
        else:
            self.model = Segmenter(settings)
            self.detector = Detector(settings.detector_alone()) if settings.detector else None
        self._cameras = cameras
        self._ignored, self._inference = settings.ignore, settings.inference
        self._keeps_frames = settings.as_applied.unsure_frames > 0
        self._hidden: dict[tuple[str, bool], Array] = {}

    def notes(self) -> list[str]:
        if not self.detector or self.detector.crop == self.model.crop:
            return []
        crops = f"is for {self.detector.crop}, and the segmenter for {self.model.crop}"
        return [f"the detector {crops}; the boxes may be wrong, but the spray does not use them"]

    def _scale(self, camera: str, size: Size) -> float | None:
        view = self._cameras.views.get(camera)
        return view.m_per_px(size[0]) if view and view.lens.fits(size) else None

    def decode(self, camera: str, message: Message) -> tuple[Array, Size]:
        """An image no finer than the model needs, where that is faster, and its whole size."""

        def spare(size: Size) -> float:
            wanted = input_size(self.model.card, size, self._scale(camera, size))
            return 1 if self.detector or self._keeps_frames else min(np.divide(size, wanted))

        return decode_shrunk(message, spare)

    def observe(
        self, camera: str, rgb: Array, stamp: float, whole: Size | None = None
    ) -> Observation:
        """`whole` is the size of the image that `decode` gave as `rgb`."""
        observation = self._observed(camera, rgb, stamp)
        return replace(observation, source_size=whole) if whole else observation

    def _observed(self, camera: str, rgb: Array, stamp: float) -> Observation:
        rows, columns = rgb.shape[:2]
        scale, ignores = self._scale(camera, (columns, rows)), camera in self._ignored
        if ignores:
            # A wheel would make the view unfamiliar, so ground from elsewhere in it stands in.
            elsewhere = np.roll(rgb, (rows // 2, columns // 2), (0, 1))
            rgb = cv2.copyTo(elsewhere, self._hidden_in(camera, rgb), rgb.copy())
        band = self._inference.band_rows(rows)
        observation = self.model.segment(rgb[band], stamp, scale)
        if self.detector and self.detector is not self.model:
            plants = self.detector.segment(rgb[band], stamp, scale).plants
            observation = replace(observation, plants=plants)
        if band != slice(0, rows):
            observation = self._in_whole_view(observation, (columns, rows))
        if ignores:
            shown = 1 - self._hidden_in(camera, observation.classes)
            hidden, found = self._hidden_in(camera, rgb), observation.plants
            plants = found and [plant for plant in found if not hidden[_middle(plant)]]
            return replace(observation, classes=observation.classes * shown, plants=plants)
        return observation

    def _hidden_in(self, camera: str, image: Array) -> Array:
        key = camera, image.ndim == 3
        if key not in self._hidden or self._hidden[key].shape != image.shape[:2]:
            self._hidden[key] = polygon_mask(self._ignored[camera], image.shape)
        return self._hidden[key]

    def _in_whole_view(self, band: Observation, source: tuple[int, int]) -> Observation:
        """Most of the result is filling, so it is made no finer than the image."""
        columns = min(band.classes.shape[1], source[0])
        rows = round(source[1] * columns / source[0])
        classes, confidence = (np.full((rows, columns), fill, np.uint8) for fill in (SOIL, 255))
        for whole, part in ((classes, band.classes), (confidence, band.confidence)):
            place = whole[self._inference.band_rows(rows)]
            cv2.resize(part, place.shape[::-1], place, interpolation=cv2.INTER_NEAREST_EXACT)
        top = self._inference.band_rows(source[1]).start
        plants = band.plants and [_lowered(plant, top) for plant in band.plants]
        return replace(
            band, classes=classes, confidence=confidence, source_size=source, plants=plants
        )


def _middle(plant: Plant) -> tuple[int, int]:
    x0, y0, x1, y1 = plant.box
    return int(y0 + y1 - 1) // 2, int(x0 + x1 - 1) // 2


def _lowered(plant: Plant, rows: int) -> Plant:
    x0, y0, x1, y1 = plant.box
    return plant._replace(box=(x0, y0 + rows, x1, y1 + rows))
