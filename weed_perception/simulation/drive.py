"""How the simulated robot moves, and what is imperfect about its sensors."""

from typing import Annotated

import numpy as np
from pydantic import BeforeValidator, Field, field_validator

from weed_perception.classes import Array
from weed_perception.scoring.track import Track
from weed_perception.settings import Section

Side = Annotated[int, Field(ge=32, le=4096)]
_STEP_S = 0.002
_BRAKING = 2.0  # m/s², for stopping and reversing


def _from_text(size: object) -> object:
    return size.split("x") if isinstance(size, str) else size


ImageSize = Annotated[tuple[Side, Side], BeforeValidator(_from_text)]


class Conditions(Section):
    speed: float = Field(1.0, ge=0.05, le=20)
    """Speed at the start, in m/s."""
    end_speed: float | None = Field(None, ge=0.05, le=20)
    """Speed at the end, reached at constant acceleration."""
    radius: float | None = None
    """Radius of a turn in metres; positive turns left."""
    reverse: float | None = Field(None, ge=0, le=20)
    """Halfway, stop and back up this many metres; 0 only stops."""
    frame_rate: float = Field(30.0, ge=1, le=240)
    """Frames a second."""
    image_size: ImageSize = (960, 720)
    """Pixels, written as `1280x720`."""
    view_width: float | None = Field(None, gt=0)
    """Metres across the middle of the view; by default, enough to cover the boom."""
    distortion: float = Field(0.0, ge=-0.3, le=0.3)
    """The lens's k1."""
    plant_height: float = Field(0.0, ge=0, le=0.2)
    """Leaves stand this many metres above the ground."""
    exposure: float = Field(0.0, ge=0, le=0.05)
    """Seconds over which a frame is blurred."""
    readout: float = Field(0.0, ge=0, le=0.1)
    """Seconds between a rolling shutter's first and last row."""
    stamp_jitter: float = Field(0.0, ge=0, le=0.05)
    """Standard deviation of the error in image stamps, in seconds."""
    stamp_lag: float = Field(0.0, ge=0, le=0.2)
    """Seconds by which image stamps trail the exposure."""
    rtk: bool = False
    """Odometry is noisy, at 10 Hz, 100 ms late and in UTM coordinates."""
    fix_step: float = 0.0
    """Metres by which the reported position steps sideways, halfway."""

    @field_validator("radius")
    @classmethod
    def _drivable(cls, radius: float | None) -> float | None:
        if radius is not None and abs(radius) < 1:
            raise ValueError("must be at least 1 m")
        return radius


def _speed_knots(conditions: Conditions, length: float) -> tuple[Array, Array]:
    """Times and speeds between which the speed changes evenly, over `length` or a little more."""
    first, last = conditions.speed, conditions.end_speed or conditions.speed
    if conditions.reverse is None:
        legs = [(2 * length / (first + last), last)]
    else:
        back = min(np.sqrt(conditions.reverse * _BRAKING), 1.0)
        backing = conditions.reverse / back - back / _BRAKING if back else 0
        legs = [(length / 2 / first, first), (first / _BRAKING, 0), (0.3, 0)]
        legs += [(back / _BRAKING, -back), (backing, -back), (back / _BRAKING, 0), (0.3, 0)]
        legs += [(last / _BRAKING, last), ((length / 2 + conditions.reverse) / last, last)]
    durations, speeds = np.array([(0, first), *legs, (1, last)]).T
    return durations.cumsum(), speeds


def drive(conditions: Conditions, start: float, end: float) -> Track:
    """From `start` to beyond `end`, in metres along a path that leaves the origin along +x."""
    knots, speeds = _speed_knots(conditions, end - start)
    times = np.arange(0, knots[-1], _STEP_S)
    steps = np.interp(times + _STEP_S / 2, knots, speeds) * _STEP_S
    along = start + steps.cumsum() - steps
    if radius := conditions.radius:
        yaw = along / radius
        return Track(times, radius * np.sin(yaw), radius * (1 - np.cos(yaw)), yaw)
    return Track(times, along, np.zeros_like(along), np.zeros_like(along))
