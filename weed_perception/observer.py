"""A camera's frame to an observation: the segmenter, told what the robot knows of that camera."""

from dataclasses import replace

import cv2
import numpy as np

from weed_perception.classes import SOIL, Array
from weed_perception.settings import Settings
from weed_perception.spraying.camera import Cameras, polygon_mask
from weed_perception.vision.observation import Observation
from weed_perception.vision.segmenter import Segmenter


class Observer:
    """One copy of the model serves every camera."""

    def __init__(self, settings: Settings, cameras: Cameras) -> None:
        self.segmenter = Segmenter(settings)
        self._cameras = cameras
        self._ignored, self._inference = settings.ignore, settings.inference

    def observe(self, camera: str, rgb: Array, stamp: float) -> Observation:
        view, ignored = self._cameras.views.get(camera), self._ignored.get(camera)
        rows, columns = rgb.shape[:2]
        scale = view.m_per_px(columns) if view and view.lens.fits((columns, rows)) else None
        if ignored:
            # A wheel would make the view unfamiliar, so ground from elsewhere in it stands in.
            elsewhere = np.roll(rgb, (rows // 2, columns // 2), (0, 1))
            rgb = cv2.copyTo(elsewhere, polygon_mask(ignored, rgb.shape), rgb.copy())
        band = self._inference.band_rows(rows)
        observation = self.segmenter.segment(rgb[band], stamp, scale)
        if band != slice(0, rows):
            observation = self._in_whole_view(observation, (columns, rows))
        if ignored:
            shown = 1 - polygon_mask(ignored, observation.classes.shape)
            return replace(observation, classes=observation.classes * shown)
        return observation

    def _in_whole_view(self, band: Observation, source: tuple[int, int]) -> Observation:
        """Most of the result is filling, so it is made no finer than the image."""
        columns = min(band.classes.shape[1], source[0])
        rows = round(source[1] * columns / source[0])
        classes, confidence = (np.full((rows, columns), fill, np.uint8) for fill in (SOIL, 255))
        for whole, part in ((classes, band.classes), (confidence, band.confidence)):
            place = whole[self._inference.band_rows(rows)]
            cv2.resize(part, place.shape[::-1], place, interpolation=cv2.INTER_NEAREST_EXACT)
        return replace(band, classes=classes, confidence=confidence, source_size=source)
