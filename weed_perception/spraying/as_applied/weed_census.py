"""Counts each weed once, although many frames and maybe two cameras see it."""

import cmath

import numpy as np

from weed_perception.classes import SMALLEST_WEED_M2, Array
from weed_perception.spraying.camera import CameraView
from weed_perception.spraying.motion import Odometry
from weed_perception.vision.detection import find_plants
from weed_perception.vision.observation import Observation

_GATE, _STRIDE = 2 / 3, 1 / 3  # of a view's length


class WeedCensus:
    """A weed is counted when it has crossed a line in the view whose middle is nearest to it. So
    only a few frames need a look, and they show the weed whole."""

    def __init__(self, views: dict[str, CameraView]) -> None:
        self._views = views
        self._looked_from: dict[str, Odometry] = {}

    def new_weeds(self, camera: str, frame: Observation, pose: Odometry) -> tuple[Array, Array]:
        """Their places in the odometry frame, and their sizes."""
        view, nothing = self._views[camera], (np.zeros(0, complex), np.zeros(0))
        length, last = view.far_x - view.near_x, self._looked_from.get(camera)
        if pose.velocity.real <= 0 or (
            last and abs(pose.position - last.position) < _STRIDE * length
        ):
            return nothing
        self._looked_from[camera] = pose
        boxes = [plant.box for plant in find_plants(frame) if plant.label == "weed"]
        if not boxes:
            return nothing
        corners = (np.reshape(boxes, (-1, 2)) / frame.source_size) @ (1, 1j)
        first, second = view.on_ground(corners).reshape(-1, 2).T
        centres, span = (first + second) / 2, second - first
        places = pose.position + centres * cmath.exp(1j * pose.yaw)

        gate = view.near_x + _GATE * length
        new = (centres.real <= gate) & (np.abs(span.real * span.imag) >= SMALLEST_WEED_M2)
        if last:
            new &= ((places - last.position) * cmath.exp(-1j * last.yaw)).real > gate
        middles = [(other.left_y + other.right_y) / 2 for other in self._views.values()]
        nearest = np.abs(centres.imag[:, None] - middles).argmin(axis=1)
        new &= nearest == [*self._views].index(camera)
        return places[new], np.maximum(np.abs(span.real), np.abs(span.imag))[new]
