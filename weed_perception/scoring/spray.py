"""The spray score. Its geometry shares nothing with the planner's, so neither hides the other's
mistakes: this paints true footprints on the true labels."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from weed_perception.classes import CROP, SMALLEST_WEED_M2, WEED, Array
from weed_perception.scoring.truth import Truth
from weed_perception.settings import Settings

Flow = tuple[int, float, float]  # a nozzle, and the times between which its liquid lands
_STEP_M, _STEP_S = 0.001, 0.005
_SHIFT = 8


@dataclass(frozen=True)
class SprayScore:
    weeds_hit: float | None
    """The share of reachable weeds; None where there is none."""
    weeds_reachable: int
    weeds_unreachable: int
    crop_wetted: float
    saving: float


def _runs(flags: Array) -> Array:
    """(runs, 2): the first and last index of each run of True."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2) - (0, 1)


def _share(part: Array, whole: Array) -> float:
    return int(np.count_nonzero(part & whole)) / max(int(np.count_nonzero(whole)), 1)


class SprayScorer:
    def __init__(self, truth: Truth, settings: Settings) -> None:
        self.truth, self._settings, self._boom = truth, settings, settings.boom
        self._valves = list(
            zip(
                *(settings.per_nozzle(n) for n in ("open_delay", "close_delay", "min_on")),
                strict=True,
            )
        )
        self._reachable_by_buffer: dict[float, Array] = {}
        track = truth.track
        start, end = np.interp(truth.span, track.times, track.distance)
        self._times = track.first_reaching(np.arange(start - 0.3, end + 0.3, _STEP_M))
        edges = self._boom.positions[0], self._boom.positions[-1]
        boom = self._rectangle(sum(edges) / 2, self._boom.width, truth.m_per_px)
        self.under_boom = self._paint((boom, self._forwards(*span)) for span in truth.passes)
        weeds = ((truth.labels == WEED) & self.under_boom).view(np.uint8)
        self._weed_pixels = np.flatnonzero(weeds)
        self._weed_ids = cv2.connectedComponents(weeds)[1].ravel()[self._weed_pixels]
        self._weed_areas = np.bincount(self._weed_ids, minlength=1)
        self._counts = self._weed_areas * truth.m_per_px**2 >= SMALLEST_WEED_M2

    def _rectangle(self, y: float, width: float, length: float) -> Array:
        # OpenCV fills every pixel that an outline touches, which is half a pixel too many a side.
        half = np.array([length, width]) / 2 - self.truth.m_per_px / 2
        return np.asarray((self._boom.x, y) + half * [[1, 1], [1, -1], [-1, -1], [-1, 1]])

    def _paint(self, sweeps: Iterable[tuple[Array, Array]]) -> Array:
        """Fill what each shape in base_link covers as it moves through some times."""
        canvas = np.zeros_like(self.truth.labels)
        for corners, times in sweeps:
            placed = self.truth.pixels(self.truth.track.to_world(times, corners))
            for pair in itertools.pairwise(placed):
                points = np.vstack(pair)
                # Fixed-point coordinates overflow on a long field, so paint near the origin.
                left, top = np.maximum(points.min(axis=0).astype(int) - 1, 0)
                hull = cv2.convexHull(((points - (left, top)) * 2**_SHIFT).astype(np.int32))
                if (patch := canvas[top:, left:]).size:
                    cv2.fillConvexPoly(patch, hull, [1], shift=_SHIFT)
        return canvas.view(bool)

    def _forwards(self, start: float, end: float) -> Array:
        """Times between two others, less any spent on ground that was already driven over."""
        first, last = np.searchsorted(self._times, (start, end))
        return np.array([start, *self._times[first:last:10], end])

    def _wet(self, flows: Iterable[Flow], times: Callable[[float, float], Array]) -> Array:
        boom = self._boom
        prints = [self._rectangle(y, boom.spray_width, boom.spray_length) for y in boom.positions]
        return self._paint((prints[nozzle], times(start, end)) for nozzle, start, end in flows)

    def wetted(self, pulses: Iterable[Flow]) -> Array:
        """The ground that some (nozzle, open, close) signals wet, as booleans like the labels."""
        flows = []
        for nozzle, opened, closed in pulses:
            open_delay, close_delay, min_on = self._valves[nozzle]
            if closed - opened >= min_on - 1e-6 and closed + close_delay > opened + open_delay:
                flows.append((nozzle, opened + open_delay, closed + close_delay))
        return self._wet(flows, lambda a, b: np.linspace(a, b, math.ceil((b - a) / _STEP_S) + 2))

    def distance_to(self, class_id: int) -> Array:
        """Metres from each pixel to the nearest true pixel of a class."""
        others = (self.truth.labels != class_id).view(np.uint8)
        distance = cv2.distanceTransform(others, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        distance *= self.truth.m_per_px
        return distance

    def _nearest(self, class_id: int) -> Array:
        """(nozzles, steps): how near the line across each footprint's middle comes to a class."""
        distance, width = self.distance_to(class_id), self._boom.spray_width
        across = np.linspace(-width / 2, width / 2, math.ceil(width / _STEP_M) + 1)
        lanes = []
        for y in self._boom.positions:
            line = np.column_stack([np.full_like(across, self._boom.x), y + across])
            pixels = self.truth.pixels(self.truth.track.to_world(self._times, line))
            pixels = pixels.round().astype(int).clip(0, np.array(distance.shape[::-1]) - 1)
            lanes.append(distance[pixels[..., 1], pixels[..., 0]].min(axis=1))
        return np.array(lanes)

    @cached_property
    def _nearest_crop(self) -> Array:
        return self._nearest(CROP)

    @property
    def _half_print(self) -> int:
        return round(self._boom.spray_length / 2 / _STEP_M)

    def _least_flow(self, nozzle: int) -> float:
        open_delay, close_delay, min_on = self._valves[nozzle]
        return max(min_on + close_delay - open_delay, 0)

    def _clear_runs(self, buffer: float) -> Iterator[tuple[int, int, int]]:
        """Each (nozzle, first step, last step) over which a valve could be open."""
        for nozzle, nearest in enumerate(self._nearest_crop):
            for first, last in _runs(nearest > buffer) + self._half_print * np.array([1, -1]):
                if first <= last and self._times[last] - self._times[first] >= self._least_flow(
                    nozzle
                ):
                    yield nozzle, first, last

    def _half_wetted(self, wetted: Array) -> Array:
        wet = np.bincount(self._weed_ids, wetted.ravel()[self._weed_pixels], len(self._counts))
        return np.asarray(self._counts & (2 * wet >= self._weed_areas))

    def _reachable(self, extra_buffer: float) -> Array:
        if extra_buffer not in self._reachable_by_buffer:
            clear = self._clear_runs(self._settings.spray.crop_buffer + extra_buffer)
            wettable = self._wet(
                ((n, self._times[a], self._times[b]) for n, a, b in clear), self._forwards
            )
            self._reachable_by_buffer[extra_buffer] = self._half_wetted(wettable)
        return self._reachable_by_buffer[extra_buffer]

    def missed(self, wetted: Array) -> Array:
        """The pixels of the reachable weeds that were not hit."""
        pixels = np.zeros_like(wetted)
        pixels.flat[self._weed_pixels] = (self._reachable(0) & ~self._half_wetted(wetted))[
            self._weed_ids
        ]
        return pixels

    def score(
        self, wetted: Array, extra_buffer: float = 0.0, up_to_m2: float = math.inf
    ) -> SprayScore:
        """`extra_buffer` counts only the weeds that are reachable with that much more buffer,
        and `up_to_m2` only those no larger."""
        counted = self._counts & (self._weed_areas * self.truth.m_per_px**2 <= up_to_m2)
        reachable = self._reachable(extra_buffer) & counted
        count = int(reachable.sum())
        crop = (self.truth.labels == CROP) & self.under_boom
        return SprayScore(
            weeds_hit=int((self._half_wetted(wetted) & reachable).sum()) / count if count else None,
            weeds_reachable=count,
            weeds_unreachable=int(counted.sum()) - count,
            crop_wetted=_share(wetted, crop),
            saving=self.saving(wetted),
        )

    def saving(self, wetted: Array) -> float:
        return 1 - _share(wetted, self.under_boom)

    def shortest_cover(self) -> Array:
        """The ground wetted by the shortest pulses that cover each true weed and its margin."""
        needed = self._nearest(WEED) <= self._settings.spray.weed_margin
        half, times, flows = self._half_print, self._times, []
        for nozzle, first, last in self._clear_runs(self._settings.spray.crop_buffer):
            for a, b in _runs(needed[nozzle, first - half : last + half + 1]) + first - half:
                start, end = times[min(a + half, last)], times[max(b - half, first)]
                length = max(end - start, self._least_flow(nozzle))
                start = np.clip((start + end - length) / 2, times[first], times[last] - length)
                flows.append((nozzle, start, start + length))
        return self._wet(flows, self._forwards)
