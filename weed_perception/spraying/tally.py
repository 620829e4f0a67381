"""How far the robot has driven, and how much ground it has sprayed."""

import cmath

import numpy as np

from weed_perception.settings import Settings
from weed_perception.spraying.motion import MAX_SPEED, Odometry
from weed_perception.spraying.schedule import Pulse
from weed_perception.spraying.valves import PulseLog, ValveState


class Tally:
    def __init__(self, settings: Settings) -> None:
        self.distance = self.sprayed_m2 = 0.0
        self._boom, self._edges = settings.boom, PulseLog()
        self._odometry: Odometry | None = None
        closing, opening = (settings.per_nozzle(name) for name in ("close_delay", "open_delay"))
        self._overrun = np.subtract(closing, opening).tolist()

    @property
    def driven_m2(self) -> float:
        return self.distance * self._boom.width

    def add_odometry(self, odometry: Odometry) -> bool:
        """Whether it was sound enough to count."""
        speed = abs(odometry.velocity)
        if not (cmath.isfinite(odometry.position + odometry.yaw) and speed < MAX_SPEED):
            return False
        if self._odometry and 0 < (step := odometry.stamp - self._odometry.stamp) < 2:
            self.distance += speed * step
        self._odometry = odometry
        return True

    def add_valves(self, state: ValveState) -> list[Pulse]:
        """The pulses that have just ended."""
        boom, speed = self._boom, abs(self._odometry.velocity) if self._odometry else 0
        pulses = list(self._edges.add(state))
        for pulse in pulses:
            length = speed * (pulse.close - pulse.open + self._overrun[pulse.nozzle])
            width = min(boom.spray_width, boom.width / boom.nozzles)
            self.sprayed_m2 += (length + boom.spray_length) * width
        return pulses
