"""Up one lane, round the headland and down the next, and the steering that keeps to it."""

import cmath
import math

import numpy as np

from weed_perception.classes import Array

ACCELERATION = 2.0  # m/s²
_SIDEWAYS_ACCELERATION = 1.0
_STEP_M = 0.005
_CREEP = 0.1  # m/s


class Route:
    """Lanes along x, side by side about y = 0. The field lies between two headlands, of which the
    first begins at x = 0. Points are complex: x + iy."""

    def __init__(
        self, length: float, spacing: float, passes: int, speed: float, reach: float
    ) -> None:
        """`reach` is how far from base_link the cameras and the boom get, along the robot."""
        self.length, self.spacing, self.speed = length, spacing, speed
        self.lanes = (np.arange(passes) - (passes - 1) / 2) * spacing
        self.headland = round(reach + speed**2 / 2 / ACCELERATION, 2)
        self.size = length + 2 * self.headland, passes * spacing
        radius, legs = spacing / 2, []
        along = np.arange(0, self.size[0], _STEP_M)
        half_turn = np.exp(1j * np.arange(0, np.pi, _STEP_M / radius))
        for lane, y in enumerate(self.lanes):
            forwards = lane % 2 == 0
            legs.append((along if forwards else self.size[0] - along) + 1j * y)
            if lane < passes - 1:
                bend = radius * (1j - 1j * half_turn)
                legs.append(1j * y + (self.size[0] + bend if forwards else -bend.conj()))
        self.points = np.concatenate(legs)
        self._distances = np.append(0, np.abs(np.diff(self.points)).cumsum())
        self._headings = np.unwrap(np.angle(np.gradient(self.points)))
        turning = np.concatenate([np.full(len(leg), n % 2) for n, leg in enumerate(legs)])
        limits = np.where(turning, min(math.sqrt(_SIDEWAYS_ACCELERATION * radius), speed), speed)
        limits[[0, -1]] = _CREEP
        self._speeds = _reachable_speeds(limits, self._distances)
        self.duration = float(np.sum(np.diff(self._distances) / self._speeds[1:]))
        self._index = 0
        self.error = 0.0
        """Metres from the route, when last steered."""

    @property
    def progress(self) -> float:
        return float(self._distances[self._index] / self._distances[-1])

    @property
    def finished(self) -> bool:
        return bool(self._distances[-1] - self._distances[self._index] < 0.03)

    def steer(self, position: complex, yaw: float, period: float) -> tuple[float, float]:
        """The speed and turn rate to hold for the next `period`, from the robot's true pose."""
        ahead = self.points[self._index :][: round((2 * self.speed * period + 0.05) / _STEP_M)]
        self._index += int(np.abs(ahead - position).argmin())
        here, heading = self._distances[self._index], self._headings[self._index]
        there = here + self._speeds[self._index] * period
        speed = float(np.interp(there, self._distances, self._speeds))
        bend = np.interp(here + speed * period, self._distances, self._headings) - heading
        aside = ((position - self.points[self._index]) * cmath.exp(-1j * heading)).imag
        self.error = abs(position - self.points[self._index])
        settle = max(0.2, 0.3 * speed, 3 * speed * period)  # critically damped over this distance
        correction = aside / settle**2 + 2 * math.sin(yaw - heading) / settle
        return speed, float(bend / period - speed * correction)


def _reachable_speeds(limits: Array, distances: Array) -> Array:
    """The highest speeds under `limits` between which the robot can speed up and brake."""
    gain = 2 * ACCELERATION * distances
    rising = np.minimum.accumulate(limits**2 - gain) + gain
    falling = np.minimum.accumulate((limits**2 + gain)[::-1])[::-1] - gain
    return np.sqrt(np.minimum(rising, falling))
