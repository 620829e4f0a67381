"""Places a run of odometry on the Earth, from the GNSS fixes along it."""

import numpy as np
from pyproj import Geod

from weed_perception.classes import Array

MAX_GAP_M = 25.0
_WGS_84 = Geod(ellps="WGS84")
_HEADING_TIES, _PLACE_TIES = 24, 4  # on either side
_LEAST_SPREAD_M = 0.25  # of the ties about their mean, which takes a drive of about 1 m


def _local_means(values: Array, reach: int) -> Array:
    sums, index = np.concatenate([[0], values.cumsum()]), np.arange(len(values))
    low, high = np.maximum(index - reach, 0), np.minimum(index + reach + 1, len(values))
    return np.asarray((sums[high] - sums[low]) / (high - low))


class Georeference:
    """A fix has no heading and odometry drifts, so a turn and a shift are fitted around each fix:
    the turn over a dozen metres or more, and the shift over a few."""

    def __init__(self, ties: Array) -> None:
        """`ties` has a row for each `Tie`, in order."""
        self._driven, x, y, latitude, longitude = ties.T
        self._origin, self._start = (longitude[0], latitude[0]), complex(x[0], y[0])
        azimuth, _, distance = _WGS_84.inv(*self._origins(x.shape), longitude, latitude)
        world = distance * np.exp(1j * np.radians(90 - azimuth))  # east + i·north
        odometry = x + 1j * y - self._start

        def covariance(a: Array, b: Array) -> Array:
            means = [_local_means(v, _HEADING_TIES) for v in (a.conj() * b, a.conj(), b)]
            return np.asarray(means[0] - means[1] * means[2])

        spreads = np.minimum(covariance(odometry, odometry).real, covariance(world, world).real)
        self._known = spreads >= _LEAST_SPREAD_M**2
        self._turns = np.exp(1j * np.angle(covariance(odometry, world)))
        here, there = (_local_means(places, _PLACE_TIES) for places in (odometry, world))
        self._shifts = there - self._turns * here

    def _origins(self, shape: tuple[int, ...]) -> tuple[Array, Array]:
        return np.full(shape, self._origin[0]), np.full(shape, self._origin[1])

    def degrees(self, places: Array, driven: float) -> Array | None:
        """(..., 2) longitudes and latitudes of places near the robot, or None far from any fix."""
        after = int(np.searchsorted(self._driven, driven))
        beside = range(max(after - 1, 0), min(after + 1, len(self._driven)))
        tie = min(beside, key=lambda index: abs(self._driven[index] - driven))
        if abs(self._driven[tie] - driven) > MAX_GAP_M or not self._known[tie]:
            return None
        world = self._shifts[tie] + self._turns[tie] * (places - self._start)
        origins = self._origins(places.shape)
        return np.stack(_WGS_84.fwd(*origins, 90 - np.angle(world, True), np.abs(world))[:2], -1)
