"""A simulated drive's truth, in a form that can travel in a bag."""

import io
import itertools
from dataclasses import dataclass

import numpy as np

from weed_perception.classes import Array
from weed_perception.formats import messages
from weed_perception.formats.messages import Message
from weed_perception.scoring.track import Track

TRUTH_TOPIC = "simulation/truth"


@dataclass(frozen=True)
class Truth:
    """True `labels` of the ground, and the part of the `track` that counts: from `span[0]` to
    `span[1]` seconds, less any `headlands`, which are spans too. `px_from_world` maps (x, y, 1) to
    (column, row, 1)."""

    labels: Array
    px_from_world: Array
    track: Track
    span: tuple[float, float]
    headlands: tuple[tuple[float, float], ...] = ()

    @property
    def passes(self) -> list[list[float]]:
        edges = [self.span[0], *itertools.chain(*self.headlands), self.span[1]]
        return np.reshape(edges, (-1, 2)).tolist()

    @property
    def m_per_px(self) -> float:
        return float(1 / np.hypot(*self.px_from_world[0, :2]))

    def pixels(self, world: Array) -> Array:
        return np.asarray(world @ self.px_from_world[:2, :2].T + self.px_from_world[:2, 2])

    def shifted(self, seconds: float) -> "Truth":
        span, *headlands = ((a + seconds, b + seconds) for a, b in (self.span, *self.headlands))
        track = self.track.shifted(seconds)
        return Truth(self.labels, self.px_from_world, track, span, tuple(headlands))


def truth_message(truth: Truth) -> Message:
    track, buffer = truth.track, io.BytesIO()
    np.savez_compressed(
        buffer,
        labels=truth.labels,
        px_from_world=truth.px_from_world,
        track=[track.times, track.x, track.y, track.yaw],
        span=truth.span,
        headlands=truth.headlands,
    )
    return messages.make(messages.BYTES, data=np.frombuffer(buffer.getvalue(), np.uint8))


def truth_from_message(message: Message) -> Truth:
    saved = np.load(io.BytesIO(message.data), allow_pickle=False)
    start, end = saved["span"].tolist()
    headlands = tuple((a, b) for a, b in saved.get("headlands", np.zeros(0)).tolist())
    track = Track(*saved["track"])
    return Truth(saved["labels"], saved["px_from_world"], track, (start, end), headlands)
