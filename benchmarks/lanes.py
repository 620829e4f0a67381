"""The usual open spot sprayer: the image in equal lanes, and a fixed delay before each pulse."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from weed_perception.classes import CROP, WEED
from weed_perception.spraying.schedule import Pulse
from weed_perception.vision.observation import Observation

LANES = 12


class Tuning(NamedTuple):
    band_px: int  # rows, around the image's middle, in which a weed triggers its lane
    guard_px: int  # crop this near to that patch blocks it
    delay: float
    duration: float


def lane_pulses(frames: list[tuple[float, Observation]], tuning: Tuning) -> Iterator[Pulse]:
    """`frames` holds each mask with the time at which it was ready."""
    last: dict[int, Pulse] = {}
    for now, frame in frames:
        rows, columns = frame.classes.shape
        top, bottom, guard = (
            (rows - tuning.band_px) // 2,
            (rows + tuning.band_px) // 2,
            tuning.guard_px,
        )
        for lane in range(LANES):
            left, right = lane * columns // LANES, (lane + 1) * columns // LANES
            around = frame.classes[
                top - guard : bottom + guard, max(left - guard, 0) : right + guard
            ]
            if np.any(frame.classes[top:bottom, left:right] == WEED) and not np.any(around == CROP):
                pulse = Pulse(lane, now + tuning.delay, now + tuning.delay + tuning.duration)
                if lane in last and last[lane].close >= pulse.open:
                    pulse = pulse._replace(open=last[lane].open)
                elif lane in last:
                    yield last[lane]
                last[lane] = pulse
    yield from last.values()
