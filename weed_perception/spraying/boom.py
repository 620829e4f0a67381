"""Sweeps each nozzle along its own path over the map, and finds the pulses that cover the weeds."""

import bisect
import math
from typing import NamedTuple

import numpy as np

from weed_perception.classes import Array
from weed_perception.errors import InputError
from weed_perception.settings import Settings
from weed_perception.spraying.ground_map import FORBIDDEN, NEAR_WEED, GroundMap
from weed_perception.spraying.motion import Forecast
from weed_perception.spraying.schedule import VALID_S, Pulse

COMMAND_LEAD_S = 0.004  # a schedule may take this long to reach the driver
_MAX_POINTS = 32_000  # what cv2.remap takes
_SPARE_S = 0.0005  # a pulse that jitter cuts below min_on would wet nothing


class _Stretch(NamedTuple):
    """Some weed in one lane, as times of that lane's signal."""

    start: float  # to wet just the weed and its margin
    end: float
    too_late: float  # to wet any of it
    earliest: float  # to stay on the clear ground around it
    latest: float


def _runs(lanes: Array) -> tuple[Array, Array]:
    """First and last flat index of each run of True. Each lane must begin and end with False."""
    flat = lanes.ravel()
    edges = np.flatnonzero(flat[1:] != flat[:-1])
    return edges[::2] + 1, edges[1::2]


class Boom:
    def __init__(self, settings: Settings) -> None:
        boom, self._spray = settings.boom, settings.spray
        self._length, self._y = boom.spray_length, np.array(boom.positions)
        self._open_delay, self._close_delay, min_on, self._min_off = (
            np.array(settings.per_nozzle(name))
            for name in ("open_delay", "close_delay", "min_on", "min_off")
        )
        self._lag = self._open_delay - self._close_delay
        self._shortest = (np.maximum(min_on, self._lag) + _SPARE_S).tolist()
        samples = math.ceil(boom.spray_width / (2 * self._spray.map_cell)) + 1
        across = np.linspace(-boom.spray_width / 2, boom.spray_width / 2, samples)
        self._points = (boom.x + 1j * np.add.outer(self._y, across)).ravel()
        if len(self._points) > _MAX_POINTS:
            raise InputError("boom: too many wide footprints to sweep; raise spray.map_cell")
        delays = np.concatenate([self._open_delay, self._close_delay])
        self._least_delay, self.longest_delay = float(delays.min()), float(delays.max())
        slowest = float((min_on + self._min_off).max())
        self._horizon = VALID_S + self.longest_delay + slowest + 2 * self._spray.timing_error

    def _sweep(self, ground: GroundMap, path: Forecast) -> tuple[Array, Array]:
        """Distances along the path, and the flags in each lane there: (nozzles, distances)."""
        behind = max(path.speed * (self._least_delay - self._spray.timing_error), -0.3)
        ahead = min(path.distance(self._horizon, self._spray.min_speed), ground.sight)
        limits = behind - 2 * self._length - 6 * ground.cell, ahead + 2 * self._length
        # Steps are tied to the odometer, so that every plan samples the same ground.
        first, last = (round((path.odometer + limit) / ground.cell) for limit in limits)
        distances = np.arange(first, max(last, first) + 3) * ground.cell - path.odometer
        flags = ground.sweep(*path.poses(distances), self._points)
        lanes = np.bitwise_or.reduce(flags.reshape(len(self._y), -1, len(distances)), axis=1)
        lanes[:, 0] = lanes[:, -1] = FORBIDDEN
        return distances, lanes

    def pulses(self, ground: GroundMap, path: Forecast, begun: dict[int, Pulse]) -> list[Pulse]:
        """Plan from the start of `path`, given the last pulse that each nozzle has begun."""
        now, spray = path.start.stamp, self._spray
        distances, lanes = self._sweep(ground, path)
        outward = 1 - path.curvature * self._y  # on a turn, outer nozzles move faster
        lanes[path.speed * outward < spray.min_speed] = FORBIDDEN
        half = self._length / 2 / np.maximum(outward, spray.min_speed / path.speed)

        def signals(starts: Array, ends: Array) -> Array:
            """When to open and to close so as to wet from some steps of their lanes to others."""
            lane, steps = starts // len(distances), np.array([starts, ends]) % len(distances)
            centres = distances[steps] + (half[lane], -half[lane])
            return path.times(centres) - (self._open_delay[lane], self._close_delay[lane])

        clear = _runs(lanes & FORBIDDEN == 0)
        weed = _runs(lanes & (FORBIDDEN | NEAR_WEED) == NEAR_WEED)
        allowed = signals(*clear) + np.array([[1], [-1]]) * spray.timing_error
        sliver = 2 * ground.cell / path.speed
        too_late = signals(weed[1], weed[1])[0] - sliver
        around = np.searchsorted(clear[0], weed[0], "right") - 1
        table = np.vstack([signals(*weed), too_late, allowed[:, around]]).T.tolist()
        stretches: dict[int, list[_Stretch]] = {n: [] for n, p in begun.items() if p.close > now}
        for lane, row in zip((weed[0] // len(distances)).tolist(), table, strict=True):
            stretches.setdefault(lane, []).append(_Stretch(*row))

        # A shorter rest would not close the valve, or would wet the same ground again.
        rests = np.maximum(self._min_off, 2 * half / path.speed - self._lag) + _SPARE_S
        clear_lanes, (earliest, latest) = (clear[0] // len(distances)).tolist(), allowed.tolist()
        pulses = []
        for lane, found in stretches.items():
            plan, limit = [begun[lane]] if lane in begun else [], -math.inf
            if plan and plan[0].close > now:
                runs = range(
                    bisect.bisect_left(clear_lanes, lane), bisect.bisect(clear_lanes, lane)
                )
                here = max(now, plan[0].open) + 1.5 * sliver
                limit = max((latest[run] for run in runs if earliest[run] <= here), default=limit)
                plan[0] = self._continued(plan[0], now, limit, sliver)
            self._add(plan, lane, found, now + COMMAND_LEAD_S, limit, float(rests[lane]))
            pulses += [p for p in plan if p.close > now and p.open < now + VALID_S]
        return pulses

    def _continued(self, pulse: Pulse, now: float, latest: float, sliver: float) -> Pulse:
        """A pulse in progress, cut to the least that it still has to last, or to `latest`."""
        end = max(pulse.open + self._shortest[pulse.nozzle], now + COMMAND_LEAD_S)
        # Rounding may move the edge of the clear ground, which is no cause to cut a pulse short.
        return Pulse(pulse.nozzle, pulse.open, max(min(end, pulse.close, latest + sliver / 2), now))

    def _add(
        self,
        plan: list[Pulse],
        lane: int,
        stretches: list[_Stretch],
        soonest: float,
        limit: float,
        rest: float,
    ) -> None:
        """Cover each stretch by lengthening the last pulse, which may last to `limit`, or anew."""
        shortest = self._shortest[lane]
        for start, end, too_late, earliest, latest in stretches:
            earliest = max(earliest, soonest)
            if plan:
                _, opened, closed = plan[-1]
                if (
                    latest == limit
                    and soonest <= closed
                    and min(start, end - shortest) < closed + rest
                ):
                    plan[-1] = Pulse(lane, opened, max(closed, min(end, latest)))
                    continue
                earliest = max(earliest, closed + rest)
            if earliest <= min(too_late, latest - shortest):
                centred = min(start, (start + end - shortest) / 2)
                start = min(max(centred, earliest), latest - shortest)
                plan.append(Pulse(lane, start, min(max(end, start + shortest), latest)))
                limit = latest
