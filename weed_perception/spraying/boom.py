"""Sweeps each nozzle along its own path over the map, and finds the pulses that cover the weeds."""

import bisect
import math
from typing import NamedTuple

import numpy as np

from weed_perception.classes import Array
from weed_perception.settings import Settings
from weed_perception.spraying.ground_map import FORBIDDEN, NEAR_WEED, GroundMap
from weed_perception.spraying.motion import Forecast
from weed_perception.spraying.schedule import VALID_S, Pulse

COMMAND_LEAD_S = 0.004  # a schedule may take this long to reach the driver
_SPARE_ON_S = 0.0005  # a pulse that jitter cuts below min_on would wet nothing


class _Nozzle(NamedTuple):
    y: float
    open_delay: float
    close_delay: float
    min_on: float
    min_off: float


class _Stretch(NamedTuple):
    """When a footprint's centre passes the ends of some weed, and of the clear ground around it."""

    weed_from: float
    weed_to: float
    clear_from: float
    clear_to: float


def _runs(lanes: Array) -> tuple[Array, Array]:
    """First and last flat index of each run of True. Each lane must begin and end with False."""
    flat = lanes.ravel()
    edges = np.flatnonzero(flat[1:] != flat[:-1])
    return edges[::2] + 1, edges[1::2]


class Boom:
    def __init__(self, settings: Settings) -> None:
        boom, self._spray = settings.boom, settings.spray
        self._length = boom.spray_length
        timings = (settings.per_nozzle(name) for name in _Nozzle._fields[1:])
        self._nozzles = [_Nozzle(*values) for values in zip(boom.positions, *timings, strict=True)]
        samples = math.ceil(boom.spray_width / (2 * self._spray.map_cell)) + 1
        across = np.linspace(-boom.spray_width / 2, boom.spray_width / 2, samples)
        self._points = (boom.x + 1j * np.add.outer(boom.positions, across)).ravel()
        delays = [delay for n in self._nozzles for delay in (n.open_delay, n.close_delay)]
        self._least_delay, self.longest_delay = min(delays), max(delays)
        slowest = max(n.min_on + n.min_off for n in self._nozzles)
        self._horizon = VALID_S + self.longest_delay + slowest + 2 * self._spray.timing_error

    def pulses(self, ground: GroundMap, path: Forecast, begun: dict[int, Pulse]) -> list[Pulse]:
        """Plan from the start of `path`, given each nozzle's last pulse that has already begun."""
        now, cell = path.start.stamp, ground.cell
        behind = path.speed * (self._least_delay - self._spray.timing_error) - 2 * self._length
        ahead = path.distance(self._horizon, self._spray.min_speed) + 2 * self._length
        # Steps are tied to the odometer, so that every plan samples the same ground.
        limits = max(behind, -0.3) - 6 * cell, min(ahead, ground.radius) + 2 * cell
        first, last = (round((path.odometer + limit) / cell) for limit in limits)
        distances = np.arange(first, max(last, first + 3)) * cell - path.odometer
        flags = ground.sweep(*path.poses(distances), self._points)
        lanes = np.bitwise_or.reduce(flags.reshape(len(self._nozzles), -1, len(distances)), axis=1)
        lanes[:, [0, -1]] = FORBIDDEN
        clear_runs = _runs(lanes & FORBIDDEN == 0)
        weed_runs = _runs(lanes & (FORBIDDEN | NEAR_WEED) == NEAR_WEED)

        times = path.times(distances)
        stretches: dict[int, list[_Stretch]] = {n: [] for n, p in begun.items() if p.close > now}
        around = np.searchsorted(clear_runs[0], weed_runs[0], "right") - 1
        ends = np.array([*weed_runs, clear_runs[0][around], clear_runs[1][around]])
        owners, steps = np.divmod(ends, len(times))
        for owner, stretch in zip(owners[0].tolist(), times[steps].T.tolist(), strict=True):
            stretches.setdefault(owner, []).append(_Stretch(*stretch))

        pulses = []
        clear_from, clear_to = (side.tolist() for side in clear_runs)
        for index, found in stretches.items():
            nozzle, last_pulse = self._nozzles[index], begun.get(index)
            clear_until = -math.inf
            if last_pulse and last_pulse.close > now:
                here = now + max(nozzle.close_delay, last_pulse.open + nozzle.open_delay - now)
                step = index * len(times) + min(bisect.bisect(times, here), len(times) - 1)
                run = bisect.bisect(clear_from, step) - 1
                if run >= 0 and clear_to[run] >= step:
                    clear_until = float(times[clear_to[run] % len(times)])
            pulses += self._lane(index, found, path, last_pulse, clear_until)
        return pulses

    def _lane(
        self,
        index: int,
        stretches: list[_Stretch],
        path: Forecast,
        begun: Pulse | None,
        clear_until: float,
    ) -> list[Pulse]:
        """One nozzle's pulses. `clear_until` ends the clear ground under a pulse in progress."""
        y, open_delay, close_delay, min_on, min_off = self._nozzles[index]
        now, error = path.start.stamp, self._spray.timing_error
        soonest = now + COMMAND_LEAD_S
        outward = 1 - path.curvature * y
        if path.speed * outward < self._spray.min_speed:
            return []

        def passing(time: float) -> float:
            """How long half of the footprint takes to pass a point."""
            speed = max(path.speed + path.acceleration * (time - now), self._spray.min_speed)
            return self._length / 2 / (speed * outward)

        def last_close(clear_to: float) -> float:
            return clear_to - passing(clear_to) - close_delay - error

        shortest = max(min_on, open_delay - close_delay) + _SPARE_ON_S
        # A shorter rest would not close the valve, or would wet the same ground again.
        rest = max(min_off, 2 * passing(now) - open_delay + close_delay, 0) + _SPARE_ON_S
        sliver = 2 * self._spray.map_cell / path.speed
        pulses = []
        if begun:
            if begun.close > soonest:
                end = max(begun.open + shortest, soonest)
                # Rounding may move the edge of the clear ground, which is no cause to cut a pulse.
                limit = min(begun.close, last_close(clear_until) + sliver / 2)
                limit = max(limit, last_close(clear_until), now)
                begun = begun._replace(close=min(end, limit))
            elif begun.close > now and clear_until < now:
                begun = begun._replace(close=now)
            if begun.close < soonest:
                clear_until = -math.inf
            pulses.append(begun)

        for weed_from, weed_to, clear_from, clear_to in stretches:
            start = weed_from + passing(weed_from) - open_delay
            end, latest = weed_to - passing(weed_to) - close_delay, last_close(clear_to)
            earliest = max(clear_from + passing(clear_from) - open_delay + error, soonest)
            if pulses:
                previous = pulses[-1]
                if clear_to == clear_until and start < previous.close + rest:
                    pulses[-1] = previous._replace(close=max(previous.close, min(end, latest)))
                    continue
                earliest = max(earliest, previous.close + rest)
            passed = earliest + open_delay - passing(earliest) + sliver > weed_to
            if passed or latest - earliest < shortest:
                continue
            start = min(max(min(start, (start + end - shortest) / 2), earliest), latest - shortest)
            pulses.append(Pulse(index, start, min(max(end, start + shortest), latest)))
            clear_until = clear_to
        return [p for p in pulses if p.close > now and p.open < now + VALID_S]
