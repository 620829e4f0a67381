"""Renders a flat field through a camera. It shares no geometry with the planner."""

import math
from collections.abc import Iterable

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from weed_perception.classes import Array
from weed_perception.formats.lens import Lens
from weed_perception.scoring.track import Track
from weed_perception.settings import Mount
from weed_perception.simulation.drive import Conditions
from weed_perception.simulation.field import Field

_HORIZON_M = 3.0
_TYRE_RGB = 35, 35, 38
_MAX_BLUR_SAMPLES = 16


class FlatCamera:
    def __init__(
        self,
        field: Field,
        track: Track,
        mount: Mount,
        lens: Lens,
        conditions: Conditions,
        wheels: Iterable[list[float]] = (),
    ) -> None:
        """`wheels` are polygons, in shares of the image, where the robot sees itself."""
        size = lens.width, lens.height
        self._wheels = [(np.reshape(wheel, (-1, 2)) * size).astype(np.int32) for wheel in wheels]
        self._field, self._track, self._conditions, self.lens = field, track, conditions, lens
        pixels = np.dstack(np.meshgrid(np.arange(lens.width), np.arange(lens.height))).astype(float)
        module = cv2.fisheye if lens.model == "equidistant" else cv2
        right, down = (
            module.undistortPoints(
                pixels.reshape(-1, 1, 2), lens.matrix(), np.array(lens.distortion)
            )
            .reshape(-1, 2)
            .T
        )
        rays = Rotation.from_euler("xyz", mount.rpy).apply(
            np.column_stack([np.ones_like(down), -right, -down])
        )
        slopes = (rays[:, :2] / np.maximum(-rays[:, 2:], 1e-3)).reshape(pixels.shape)

        def plane(height: float) -> Array:
            reach = (slopes * (mount.xyz[2] - height)).clip(-_HORIZON_M, _HORIZON_M)
            return np.asarray(reach + mount.xyz[:2], np.float32)

        self._ground, self._leaves = plane(0), plane(conditions.plant_height)
        low, high = self._ground.min(axis=(0, 1)), self._ground.max(axis=(0, 1))
        pinhole = lens.model != "equidistant" and not any(lens.distortion)
        below_horizon = np.abs(slopes).max() * mount.xyz[2] < _HORIZON_M
        self._is_projective = pinhole and below_horizon and not conditions.readout
        self._corners = np.array([[x, y] for x in (low[0], high[0]) for y in (low[1], high[1])])
        self._corners = np.vstack([self._corners, mount.xyz[:2]])

    def labels(self, time: float) -> Array:
        return self._sample(self._field.labels, self._leaves, time, cv2.INTER_NEAREST)

    def rgb(self, time: float) -> Array:
        """The frame whose exposure is centred on `time`."""
        exposure = self._conditions.exposure
        moved = np.diff(np.interp([time, time + exposure], self._track.times, self._track.distance))
        count = min(math.ceil(abs(moved[0]) / self._field.m_per_px), _MAX_BLUR_SAMPLES)
        if count <= 1:
            return self._instant(time)
        total = np.zeros((self.lens.height, self.lens.width, 3), np.float32)
        for part in (np.arange(count) + 0.5) / count - 0.5:
            cv2.accumulate(self._instant(time + part * exposure), total)
        return cv2.convertScaleAbs(total, alpha=1 / count)

    def _instant(self, time: float) -> Array:
        field = self._field
        rgb = self._sample(field.rgb, self._ground, time, cv2.INTER_LINEAR)
        if self._conditions.plant_height:
            # The soil under a plant was never photographed, so nearby soil stands in for it.
            under = self._sample(field.labels, self._ground, time, cv2.INTER_NEAREST) > 0
            if under.any() and not under.all():
                rgb[under] = np.resize(rgb[~under], (np.count_nonzero(under), 3))
            leaves = self._sample(field.rgb, self._leaves, time, cv2.INTER_LINEAR)
            cv2.copyTo(leaves, self.labels(time), rgb)
        for wheel in self._wheels:
            cv2.fillPoly(rgb, [wheel], _TYRE_RGB)
        return rgb

    def _field_pixels(self, time: float, points: Array) -> Array:
        to_px = self._field.px_from_ground
        return np.asarray(self._track.to_world(time, points) @ to_px[:2, :2].T + to_px[:2, 2])

    def _sample(self, layer: Array, plane: Array, time: float, interpolation: int) -> Array:
        half = self._conditions.readout / 2
        corners = np.vstack([self._field_pixels(time + t, self._corners) for t in {-half, half}])
        low = np.floor(corners.min(axis=0)).astype(int) - 1
        rows = int(corners[:, 1].max()) + 3 - low[1]
        low[0] = 0  # OpenCV mirrors the sides by itself, but takes no more than 32767 rows
        window = self._field.window(layer, low, (layer.shape[1], rows))
        options = {"flags": interpolation | cv2.WARP_INVERSE_MAP, "borderMode": cv2.BORDER_REFLECT}

        def to_window(moment: float) -> Array:
            origin, x, y = self._field_pixels(moment, np.array([[0, 0], [1, 0], [0, 1]]))
            return np.column_stack([x - origin, y - origin, origin - low])

        if self._is_projective:  # the usual case, at a third of the cost
            width, height = size = self.lens.width, self.lens.height
            pixels = np.array([[0, 0], [width - 1, 0], [0, height - 1], [width - 1, height - 1]])
            placed = cv2.transform(plane[pixels[:, 1], pixels[:, 0]][None], to_window(time))
            warp = cv2.getPerspectiveTransform(pixels.astype(np.float32), placed)
            return cv2.warpPerspective(window, warp, size, **options)
        where = cv2.transform(plane, to_window(time - half))
        if half:
            lateness = np.linspace(0, 1, len(plane), dtype=np.float32)[:, None, None]
            where += (cv2.transform(plane, to_window(time + half)) - where) * lateness
        return cv2.remap(window, where, None, interpolation, borderMode=cv2.BORDER_REFLECT)
