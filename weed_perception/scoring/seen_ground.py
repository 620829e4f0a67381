"""The first metres of a drive, pieced together from its frames, to show where the spray landed."""

import cv2
import numpy as np

from weed_perception.classes import Array
from weed_perception.scoring.track import Track
from weed_perception.scoring.truth import Truth
from weed_perception.spraying.camera import CameraView
from weed_perception.spraying.motion import Odometry
from weed_perception.vision.observation import Observation

LENGTH_M = 8.0
_MAX_SAMPLES = 50_000
_MAX_SIDE_PX = 4500


class SeenGround:
    def __init__(self) -> None:
        self._poses: list[tuple[float, float, float, float]] = []
        self._views: list[
            tuple[float, Array, Array]
        ] = []  # stamp, corners in base_link, RGB and class
        self._last_view: dict[int, float] = {}

    def add_odometry(self, odometry: Odometry, distance: float) -> None:
        later = not self._poses or odometry.stamp > self._poses[-1][0]
        if later and distance < LENGTH_M + 2 and len(self._poses) < _MAX_SAMPLES:
            self._poses.append(
                (odometry.stamp, odometry.position.real, odometry.position.imag, odometry.yaw)
            )

    def add_view(
        self, rgb: Array, observation: Observation, view: CameraView, distance: float
    ) -> None:
        since = distance - self._last_view.get(id(view), -LENGTH_M)
        if distance > LENGTH_M or since < (view.far_x - view.near_x) / 3 or len(self._views) > 400:
            return
        self._last_view[id(view)] = distance
        photo = cv2.resize(rgb, observation.classes.shape[::-1], interpolation=cv2.INTER_AREA)
        top = view.top_view(np.dstack([photo, observation.classes + 1]))[::2, ::2].copy()
        corners = view.origin + 2 * view.pixel * np.array([0, top.shape[1], top.shape[0] * 1j])
        self._views.append((observation.stamp, np.column_stack([corners.real, corners.imag]), top))

    def mosaic(self) -> tuple[Array, Truth] | None:
        """The photograph, and what was seen in it standing in for the truth."""
        if len(self._poses) < 2:
            return None
        times, x, y, yaw = np.array(self._poses).T
        yaw = np.unwrap(yaw)
        position = (x - x[0] + 1j * (y - y[0])) * np.exp(-1j * yaw[0])
        track = Track(times, position.real, position.imag, yaw - yaw[0])
        views = [
            (track.to_world(t, c), top) for t, c, top in self._views if times[0] <= t <= times[-1]
        ]
        if not views:
            return None
        corners = np.vstack([[*c, c[1] + c[2] - c[0]] for c, _ in views])
        high, extent = corners.max(axis=0), np.ptp(corners, axis=0)
        k = min(500, _MAX_SIDE_PX / extent.max())
        to_px = np.array([[0, -k, k * high[1]], [-k, 0, k * high[0]], [0, 0, 1]])
        canvas = np.zeros((*(extent * k + 1).astype(int), 4), np.uint8)
        for world, top in views:
            placed = world @ to_px[:2, :2].T + to_px[:2, 2]
            left, upper = (
                np.vstack([placed, placed[1] + placed[2] - placed[0]])
                .min(axis=0)
                .astype(int)
                .clip(0)
            )
            reach = int(np.linalg.norm(placed[1] - placed[2])) + 2
            patch = canvas[upper : upper + reach, left : left + reach]
            source = np.array([[0, 0], [top.shape[1], 0], [0, top.shape[0]]], np.float32)
            warp = cv2.getAffineTransform(source, (placed - (left, upper)).astype(np.float32))
            layer = cv2.warpAffine(top, warp, patch.shape[1::-1], flags=cv2.INTER_NEAREST)
            np.copyto(patch, layer, where=layer[..., 3:] > 0)
        labels = np.maximum(canvas[..., 3], 1) - 1
        return canvas[..., :3].copy(), Truth(labels, to_px, track, (times[0], times[-1]))
