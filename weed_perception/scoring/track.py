"""Where the robot really was."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from weed_perception.classes import Array


@dataclass(frozen=True)
class Track:
    """True poses of base_link at closely spaced `times`. `yaw` does not wrap."""

    times: Array
    x: Array
    y: Array
    yaw: Array

    def to_world(self, times: Array | float, points: Array) -> Array:
        """Place (points, 2) of base_link at each time, giving (*times, points, 2)."""
        x, y, yaw = (
            np.expand_dims(np.interp(times, self.times, v), -1) for v in (self.x, self.y, self.yaw)
        )
        cos, sin = np.cos(yaw), np.sin(yaw)
        forward, left = points.T
        return np.stack([x + cos * forward - sin * left, y + sin * forward + cos * left], -1)

    @cached_property
    def _steps(self) -> Array:
        forward = np.diff(self.x) * np.cos(self.yaw[1:]) + np.diff(self.y) * np.sin(self.yaw[1:])
        return np.asarray(forward)

    @cached_property
    def distance(self) -> Array:
        """Metres driven by each of `times`, less any reversed."""
        return np.concatenate([[0], np.cumsum(self._steps)])

    def first_reaching(self, distances: Array) -> Array:
        """The times at which the robot first gets this far."""
        after = np.searchsorted(np.maximum.accumulate(self.distance), distances)
        after = after.clip(1, len(self.times) - 1)
        short = (self.distance[after] - distances) / np.maximum(self._steps[after - 1], 1e-12)
        return self.times[after] - short.clip(0, 1) * np.diff(self.times)[after - 1]

    def shifted(self, seconds: float) -> "Track":
        return Track(self.times + seconds, self.x, self.y, self.yaw)
