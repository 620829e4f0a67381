"""The checks on each input. An objection is a sentence, and an empty one means all is well."""

import cmath
import math
from collections import deque

from weed_perception.classes import FALLOW
from weed_perception.settings import Safety
from weed_perception.spraying.motion import MAX_SCALE_ERROR, MAX_SPEED, Motion, Odometry
from weed_perception.vision.observation import Observation

FUTURE_S = 0.05
NOTICE_S = 0.3  # a passing fault is held this long, so that its reason is seen
_FROZEN_AFTER_M = 0.004


def stamp_objection(what: str, stamp: float, now: float, timeout: float) -> str:
    if -FUTURE_S <= now - stamp <= timeout:
        return ""
    side = "behind" if stamp < now else "ahead of"
    return f"{what} stamp {stamp:.3f} is {abs(now - stamp):.3f} s {side} the clock"


def model_objection(crop: str, crop_risk: float | None, safety: Safety) -> str:
    """Why a model must not be armed."""
    remedy = "`adapt --base MODEL --check DATASET` measures it, or `train detector --val DATASET`"
    if crop == FALLOW:
        return ""
    if crop_risk is None:
        return f"the model's crop risk has not been measured; {remedy}"
    if not crop_risk <= safety.max_crop_risk:
        limit = f"safety.max_crop_risk ({safety.max_crop_risk:.1%})"
        return f"the model's crop risk is {crop_risk:.1%}, over {limit}; adapt on more photographs"
    return ""


class OdometryWatch:
    """Keeps `motion` as the latest unbroken run of sound odometry."""

    def __init__(self, timeout: float, topic: str) -> None:
        self._timeout = timeout
        self.motion: Motion | None = None
        self._fault, self._fault_until = f"waiting for odometry on {topic}", -math.inf

    def add(self, odometry: Odometry, now: float) -> None:
        numbers = odometry.position, odometry.yaw, odometry.velocity, odometry.yaw_rate
        fault = stamp_objection("odometry", odometry.stamp, now, self._timeout)
        if not all(map(cmath.isfinite, numbers)):
            fault = "odometry holds NaN, infinity or a zero quaternion"
        elif (
            max(abs(odometry.velocity), abs(odometry.yaw_rate), abs(odometry.position) / 1e7)
            > MAX_SPEED
        ):
            fault = "odometry holds an impossible speed or position"
        if fault:
            self.complain(fault, now)
            return
        step = odometry.stamp - self.motion.last_stamp if self.motion else math.inf
        if -self._timeout < step <= 0:
            return  # a repeat or a straggler; if nothing newer comes, staleness closes the valves
        if self.motion is None or abs(step) > 2 * self._timeout:
            self.motion = Motion(odometry)
        elif jump := self.motion.add(odometry):
            self.complain(jump, now)
            self.motion = Motion(odometry)

    def complain(self, fault: str, now: float) -> None:
        self._fault, self._fault_until = fault, now + NOTICE_S

    def objection(self, now: float) -> str:
        if self.motion is None or now < self._fault_until:
            return self._fault
        if now - self.motion.last_stamp > self._timeout:
            return f"odometry is stale: none for over {self._timeout:g} s"
        if abs(self.motion.scale - 1) > MAX_SCALE_ERROR:
            return "odometry's twist and pose disagree about the speed"
        return ""


class CameraWatch:
    """Whether one camera is alive, on time and showing new pictures."""

    def __init__(self, timeout: float, topic: str) -> None:
        self._timeout = timeout
        self._fault = f"waiting for a mask on {topic}"
        self._pictures: deque[tuple[int, float]] = deque(maxlen=8)
        self._gaps: deque[float] = deque(maxlen=15)
        self._latencies: deque[float] = deque(maxlen=15)
        self.last_stamp = -math.inf

    def on_time(self, stamp: float, now: float) -> bool:
        """Judge a frame's stamp. Only a frame that is on time can be placed on the ground."""
        self._fault = stamp_objection("image", stamp, now, self._timeout)
        if not self._fault and stamp <= self.last_stamp:
            self._fault = f"frozen: image stamp {stamp:.3f} does not advance"
        if self._fault:
            return False
        if stamp - self.last_stamp < 2 * self._timeout:
            self._gaps.append(stamp - self.last_stamp)
        self._latencies.append(now - stamp)
        self.last_stamp = stamp
        return True

    def judge(self, observation: Observation, odometer: float | None, fault: str) -> str:
        """Say why a frame's ground must not be sprayed, adding to any `fault` already known."""
        first_seen = dict(self._pictures).get(observation.fingerprint)
        if odometer is not None and observation.fingerprint:
            if first_seen is None:
                self._pictures.append((observation.fingerprint, odometer))
            elif abs(odometer - first_seen) > _FROZEN_AFTER_M:
                fault = "frozen: the picture repeats while the robot moves"
        self._fault = observation.hold_reason or fault
        return self._fault

    def forget_pictures(self) -> None:
        self._pictures.clear()

    def objection(self, now: float) -> str:
        if now - self.last_stamp > self._timeout:
            return self._fault or f"images are stale: none for over {self._timeout:g} s"
        return self._fault

    def timing(self) -> tuple[float, float] | None:
        """The usual time between frames, and from capture to the planner."""
        if not self._gaps:
            return None
        gaps, latencies = sorted(self._gaps), sorted(self._latencies)
        return gaps[len(gaps) // 2], latencies[len(latencies) // 2]
