"""A camera's frame to an observation: the segmenter, told what the robot knows of that camera."""

from dataclasses import replace

import cv2
import numpy as np

from weed_perception.classes import Array
from weed_perception.settings import Settings
from weed_perception.spraying.camera import Cameras, polygon_mask
from weed_perception.vision.observation import Observation
from weed_perception.vision.segmenter import Segmenter


class Observer:
    """One copy of the model serves every camera."""

    def __init__(self, settings: Settings, cameras: Cameras) -> None:
        self.segmenter = Segmenter(settings)
        self._cameras = cameras
        self._ignored = settings.ignore

    def observe(self, camera: str, rgb: Array, stamp: float) -> Observation:
        view, ignored = self._cameras.views.get(camera), self._ignored.get(camera)
        rows, columns = rgb.shape[:2]
        scale = view.m_per_px(columns) if view and view.lens.fits((columns, rows)) else None
        if ignored:
            # A wheel would make the view unfamiliar, so ground from elsewhere in it stands in.
            elsewhere = np.roll(rgb, (rows // 2, columns // 2), (0, 1))
            rgb = cv2.copyTo(elsewhere, polygon_mask(ignored, rgb.shape), rgb.copy())
        observation = self.segmenter.segment(rgb, stamp, scale)
        if ignored:
            shown = 1 - polygon_mask(ignored, observation.classes.shape)
            return replace(observation, classes=observation.classes * shown)
        return observation
