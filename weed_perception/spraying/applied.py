"""The ground already sprayed, so that reversing or a neighbouring pass does not spray it again."""

import math
from collections.abc import Iterable

import numpy as np

from weed_perception.classes import Array
from weed_perception.settings import Settings
from weed_perception.spraying.ground_map import GroundMap
from weed_perception.spraying.motion import Forecast
from weed_perception.spraying.schedule import Pulse

CAPACITY = 20_000  # plans during which a valve was open: over ten minutes of steady spraying
_RECALL_EVERY_M = 0.2


class Applied:
    """A ring of wetted line segments. They go on the map only when the boom comes back to them."""

    def __init__(self, settings: Settings) -> None:
        boom = settings.boom
        delays = (settings.per_nozzle(name) for name in ("open_delay", "close_delay"))
        self._nozzles = list(
            zip((complex(boom.x, y) for y in boom.positions), *delays, strict=True)
        )
        self._half_length = boom.spray_length / 2
        self._reach = abs(boom.x) + max(abs(y) for y in boom.positions) + boom.spray_width
        # Only the middle of a strip is marked, so that it does not block the lane next to it.
        gaps = [boom.spray_width, *-np.diff(boom.positions)]
        self._half_width = float(min(gaps)) / 4
        self._segments: list[Array] = []
        self._positions = np.zeros(CAPACITY, complex)
        self._odometers = np.zeros(CAPACITY)
        self._next = 0
        self._recalled_at = -math.inf

    def record(self, pulses: Iterable[Pulse], since: float, path: Forecast) -> None:
        """Keep what `pulses` sprayed between `since` and the start of `path`."""
        now, segments = path.start.stamp, []
        for nozzle, start, end in pulses:
            if start < now and end > since:
                point, open_delay, close_delay = self._nozzles[nozzle]
                velocity = path.start.velocity + 1j * path.start.yaw_rate * point
                first = (
                    point + velocity * (max(start, since) + open_delay - now) - self._half_length
                )
                last = point + velocity * (min(end, now) + close_delay - now) + self._half_length
                segments.append((path.start.place(first), path.start.place(last)))
        if segments:
            self._segments[self._next : self._next + 1] = [np.array(segments)]
            self._positions[self._next] = path.start.position
            self._odometers[self._next] = path.odometer
            self._next = (self._next + 1) % CAPACITY

    def interrupt(self) -> None:
        """The robot stopped or backed up, so even the newest segments may lie ahead of the boom."""
        self._odometers[: len(self._segments)] = -math.inf
        self._recalled_at = -math.inf

    def recall(self, ground: GroundMap, path: Forecast) -> None:
        if abs(path.odometer - self._recalled_at) < _RECALL_EVERY_M:
            return
        self._recalled_at, count = path.odometer, len(self._segments)
        reach = ground.radius + 2 * self._reach
        apart = np.abs(self._positions[:count] - path.start.position)
        # Ground that is about as far away as the robot has driven since is simply behind it.
        again = (apart < reach) & (path.odometer - self._odometers[:count] > 1.3 * apart + 0.3)
        if not again.any():
            return
        start, end = np.concatenate([self._segments[i] for i in np.flatnonzero(again)]).T
        near = np.abs(start - path.start.position) < ground.radius + self._reach
        start, along = start[near], (end - start)[near]
        lengths = np.abs(along).clip(1e-6)
        counts = (lengths / (0.7 * ground.cell)).astype(int) + 2
        owner = np.repeat(np.arange(len(start)), counts)
        share = (np.arange(len(owner)) - (counts.cumsum() - counts)[owner]) / (counts[owner] - 1)
        across = np.linspace(-1, 1, int(3 * self._half_width / ground.cell) + 2) * self._half_width
        sideways = np.multiply.outer(1j * (along / lengths)[owner], across)
        ground.mark_wetted(((start[owner] + share * along[owner])[:, None] + sideways).ravel())
