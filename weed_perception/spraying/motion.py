"""The robot's pose at any recent or near time, from odometry that may be noisy and late.

Spraying needs only the motion over the last metre or so, but needs it to millimetres. So the twist
is integrated, and the reported pose corrects it only as fast as that pose's own noise allows.
"""

import bisect
import cmath
import math
from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from weed_perception.classes import Array
from weed_perception.formats import messages
from weed_perception.formats.messages import Message

JUMP_M, JUMP_RAD = 0.06, 0.1
MAX_SPEED = 30.0
MAX_SCALE_ERROR = 0.15
_HISTORY_S = 4.0
_SMOOTHING_S = 0.5
_TREND_S = 0.35
_NEGLIGIBLE_NOISE_M = 0.0003


@dataclass(frozen=True, slots=True)
class Odometry:
    """`position` is x + iy in the odometry frame, and `velocity` is forward + i·left."""

    stamp: float
    position: complex
    yaw: float
    velocity: complex
    yaw_rate: float

    def moved(self, duration: float, acceleration: float = 0.0) -> "Odometry":
        """Dead reckoning along a path of constant curvature."""
        speed = self.velocity.real
        if speed * (speed + acceleration * duration) < 0:
            acceleration = -speed / duration
        mean = self.velocity + acceleration * duration / 2
        turn = self.yaw_rate * duration * (mean.real / speed if abs(speed) > 0.05 else 1)
        chord = mean * duration * (math.sin(turn / 2) / (turn / 2) if turn else 1)
        position = self.position + chord * cmath.exp(1j * (self.yaw + turn / 2))
        velocity = self.velocity + acceleration * duration
        return Odometry(self.stamp + duration, position, self.yaw + turn, velocity, self.yaw_rate)

    def place(self, point: complex) -> complex:
        """A point of base_link in the odometry frame."""
        return self.position + point * cmath.exp(1j * self.yaw)


def odometry_from_message(message: Message) -> Odometry:
    pose, twist = message.pose.pose, message.twist.twist
    q = pose.orientation
    yaw = math.atan2(2 * (q.w * q.z + q.x * q.y), q.w * q.w + q.x * q.x - q.y * q.y - q.z * q.z)
    return Odometry(
        messages.seconds(message.header.stamp),
        complex(pose.position.x, pose.position.y),
        yaw if math.hypot(q.x, q.y, q.z, q.w) > 0.5 else math.nan,
        complex(twist.linear.x, twist.linear.y),
        twist.angular.z,
    )


def odometry_message(odometry: Odometry) -> Message:
    header = messages.header(odometry.stamp, "odom")
    message = messages.make(messages.ODOMETRY, header=header, child_frame_id="base_link")
    pose, twist = message.pose.pose, message.twist.twist
    pose.position.x, pose.position.y = odometry.position.real, odometry.position.imag
    pose.orientation.z, pose.orientation.w = math.sin(odometry.yaw / 2), math.cos(odometry.yaw / 2)
    twist.linear.x, twist.linear.y = odometry.velocity.real, odometry.velocity.imag
    twist.angular.z = odometry.yaw_rate
    return message


def _wrapped(angle: float) -> float:
    return math.remainder(angle, math.tau)


def _between(start: Odometry, end: Odometry, duration: float) -> Odometry:
    """Dead reckoning from `start`, with the twist changing evenly to that of `end`."""
    half = duration / (end.stamp - start.stamp) / 2
    velocity = start.velocity + half * (end.velocity - start.velocity)
    yaw_rate = start.yaw_rate + half * (end.yaw_rate - start.yaw_rate)
    return Odometry(start.stamp, start.position, start.yaw, velocity, yaw_rate).moved(duration)


class Motion:
    """One unbroken run of odometry. After a jump the planner starts a new one."""

    def __init__(self, first: Odometry) -> None:
        self._samples = deque([first])
        self._reported = first
        self._last_slip: tuple[complex, float] = 0j, 0.0
        self._trend: tuple[Odometry, float] | None = None
        self.odometer = 0.0
        self.noise = 0.0
        """Scatter of the reported pose, in metres."""
        self.scale = 1.0
        """Speed by the poses over speed by the twist."""

    @property
    def first_stamp(self) -> float:
        return self._samples[0].stamp

    @property
    def last_stamp(self) -> float:
        return self._samples[-1].stamp

    def add(self, reported: Odometry) -> str:
        """Take a later sample, or say why it cannot be part of this run."""
        last, before = self._samples[-1], self._reported
        step = reported.stamp - last.stamp
        sample = replace(reported, velocity=reported.velocity * self.scale)
        reckoned = _between(last, sample, step)
        error, yaw_error = sample.position - reckoned.position, _wrapped(sample.yaw - reckoned.yaw)
        slip = error - (before.position - last.position)
        yaw_slip = _wrapped(yaw_error - (before.yaw - last.yaw))
        if abs(slip) > JUMP_M + abs(sample.velocity - last.velocity) * step / 2:
            return f"odometry jumped {abs(slip):.2f} m from where its twist led"
        if abs(yaw_slip) > JUMP_RAD + abs(sample.yaw_rate - last.yaw_rate) * step / 2:
            return f"odometry's heading jumped {abs(yaw_slip):.2f} rad"

        # Second differences ignore a biased twist; white noise of 1 gives them a mean size of 3.
        jitter = math.hypot(abs(slip - self._last_slip[0]), yaw_slip - self._last_slip[1]) / 3
        self.noise += (jitter - self.noise) * min(max(step, 1 / len(self._samples)), 0.5)
        gain = min(max(step / _SMOOTHING_S, _NEGLIGIBLE_NOISE_M / (self.noise + 1e-9)), 1)
        speed = sample.velocity.real
        if abs(speed) > 0.05:
            ahead = (gain * error * cmath.exp(-1j * reckoned.yaw)).real
            self.scale += ahead / math.copysign(max(3.0, 2 * abs(speed)), speed)
            self.scale = min(max(self.scale, 0.5), 1.5)
        position, yaw = reckoned.position + gain * error, reckoned.yaw + gain * yaw_error
        self._samples.append(replace(sample, position=position, yaw=yaw))
        self._reported, self._last_slip, self._trend = reported, (slip, yaw_slip), None
        self.odometer += ((position - last.position) * cmath.exp(-1j * yaw)).real
        while self.first_stamp < reported.stamp - _HISTORY_S:
            self._samples.popleft()
        return ""

    def _index(self, stamp: float) -> int:
        return bisect.bisect_left(self._samples, stamp, key=lambda sample: sample.stamp)

    def trend(self) -> tuple[Odometry, float]:
        """The newest sample, with its twist smoothed, and the acceleration."""
        if self._trend is None:
            last, count = self._samples[-1], len(self._samples)
            # Clean odometry needs no smoothing, and then a change of speed shows at once.
            window = _TREND_S if self.noise > _NEGLIGIBLE_NOISE_M else _TREND_S / 3
            first = max(min(self._index(last.stamp - window), count - 2), 0)
            recent = [self._samples[index] for index in range(first, count)]
            n = len(recent)
            ages = [sample.stamp - last.stamp for sample in recent]
            age, velocity = sum(ages) / n, sum(sample.velocity for sample in recent) / n
            rise = sum((a - age) * s.velocity.real for a, s in zip(ages, recent, strict=True))
            acceleration = rise / (sum((a - age) ** 2 for a in ages) or 1)
            growth = 1 - acceleration * age / velocity.real if abs(velocity.real) > 0.05 else 1
            yaw_rate = growth * sum(sample.yaw_rate for sample in recent) / n
            smoothed = replace(last, velocity=velocity - acceleration * age, yaw_rate=yaw_rate)
            self._trend = smoothed, acceleration
        return self._trend

    def at(self, time: float) -> Odometry:
        """The pose between samples, or dead-reckoned beyond them."""
        index = self._index(time)
        if index == 0:
            return self._samples[0].moved(time - self.first_stamp)
        if index == len(self._samples):
            last, acceleration = self.trend()
            return last.moved(time - last.stamp, acceleration)
        start, end = self._samples[index - 1], self._samples[index]
        share = (time - start.stamp) / (end.stamp - start.stamp)
        here = _between(start, end, time - start.stamp)
        there = _between(start, end, end.stamp - start.stamp)
        position = here.position + share * (end.position - there.position)
        yaw = here.yaw + share * (end.yaw - there.yaw)
        return Odometry(time, position, yaw, here.velocity, here.yaw_rate)

    def ahead(self, time: float) -> "Forecast":
        pose, (last, acceleration) = self.at(time), self.trend()
        speed = last.velocity.real
        curvature = last.yaw_rate / speed if abs(speed) > 0.02 else 0.0
        odometer = self.odometer + (speed + pose.velocity.real) / 2 * (time - last.stamp)
        return Forecast(pose, odometer, acceleration, curvature)


@dataclass(frozen=True)
class Forecast:
    """The path from `start` on, at constant acceleration and curvature."""

    start: Odometry
    odometer: float
    acceleration: float
    curvature: float

    @property
    def speed(self) -> float:
        return self.start.velocity.real

    def distance(self, duration: float, min_speed: float) -> float:
        """How far the robot gets in `duration`, or before it slows to `min_speed`."""
        if self.acceleration < 0:
            duration = min(duration, (min_speed - self.speed) / self.acceleration)
        return duration * (self.speed + self.acceleration * duration / 2)

    def times(self, distances: Array) -> Array:
        squares = np.maximum(self.speed**2 + 2 * self.acceleration * distances, 0)
        return np.asarray(self.start.stamp + 2 * distances / (self.speed + np.sqrt(squares)))

    def poses(self, distances: Array) -> tuple[Array, Array]:
        """Positions, and headings as complex numbers of length 1."""
        turns = self.curvature * distances
        half = np.exp(0.5j * turns)
        middle = cmath.exp(1j * self.start.yaw) * half
        chords = distances * np.sinc(turns / math.tau) * (self.start.velocity / self.speed)
        return self.start.position + chords * middle, middle * half
