"""A grid that rolls along with the robot and remembers what stands on the ground."""

import cmath
import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

import cv2
import numpy as np

from weed_perception.classes import Array
from weed_perception.errors import InputError
from weed_perception.settings import Settings, Spray
from weed_perception.spraying.camera import CameraView
from weed_perception.spraying.motion import Odometry
from weed_perception.spraying.sights import (
    BARE_SIGHT,
    CLASS_BITS,
    CONFIDENCE_BITS,
    CROP_SIGHT,
    SOIL_SIGHT,
    SURE_CROP_SIGHT,
    WEED_SIGHT,
)

# A cell's flags.
UNSEEN, VETOED, WETTED, SURE_CROP, NEAR_CROP, NEAR_WEED, BARE = (1 << bit for bit in range(7))
FORBIDDEN = UNSEEN | VETOED | WETTED | NEAR_CROP

MAX_CELLS = 16384  # a side
_EVEN = 128  # votes are bytes, and this is a tie
_BLANK = np.array([UNSEEN, _EVEN, _EVEN], np.uint8)[:, None, None]  # flags, weed and crop votes
_SLACK_M = 0.6
_ROUNDING_CELLS = 0.4  # added to the buffer; the maximum filter on sights adds most of a cell more
_ROLL_CELLS = 64


def _tables() -> tuple[Array, Array, Array]:
    sight = np.arange(256)
    rank, confidence = sight & CLASS_BITS, (sight & CONFIDENCE_BITS) / CONFIDENCE_BITS
    is_soil, is_weed, is_crop = (rank == value for value in (SOIL_SIGHT, WEED_SIGHT, CROP_SIGHT))
    # One view in eight carries a weed: small ones are missed far more often than imagined.
    weed = (
        np.select([is_weed, is_soil, is_crop], [24 * confidence, 16 * (1 - confidence), 0], 3) - 3
    )
    crop = np.select([is_crop, is_soil | is_weed], [6, -4], 0)
    flags = np.where(sight >= SURE_CROP_SIGHT, SURE_CROP, 0) | np.where(rank, 0, UNSEEN)
    flags[BARE_SIGHT] |= BARE
    return (_EVEN + weed).round().astype("u1"), (_EVEN + crop).astype("u1"), flags.astype("u1")


_WEED_VOTE, _CROP_VOTE, _SIGHT_FLAGS = _tables()


@lru_cache(maxsize=64)
def _disc(radius_squared: int) -> Array:
    reach = math.isqrt(radius_squared)
    y, x = np.ogrid[-reach : reach + 1, -reach : reach + 1]
    return np.asarray(x * x + y * y <= radius_squared, np.uint8)


def _above(values: Array, limit: int) -> Array:
    return cv2.threshold(values, limit, 255, cv2.THRESH_BINARY)[1]


def _grown(mask: Array, radius: float) -> Array:
    if radius > 12:
        distance = cv2.distanceTransform(cv2.compare(mask, 0, cv2.CMP_EQ), cv2.DIST_L2, 0)
        return cv2.compare(distance, radius, cv2.CMP_LE)
    return cv2.dilate(mask, _disc(int(radius * radius)))


class GroundMap:
    """Square layers, indexed [y, x] by cell of the odometry frame modulo their side.

    So nothing is copied as the robot moves; the strips that come into range are wiped.
    """

    def __init__(self, settings: Settings, views: list[CameraView], pose: Odometry) -> None:
        self._spray, boom = settings.spray, settings.boom
        self.cell = self._spray.map_cell
        tips = [complex(boom.x, y) for y in (boom.positions[0], boom.positions[-1])]
        points = np.concatenate([tips, *(view.outline for view in views)])
        self._middle = complex(boom.x + points.real.max(), sum(tips).imag) / 2
        self.radius = float(np.abs(points - self._middle).max()) + _SLACK_M
        self.radius += boom.spray_width + 2 * boom.spray_length
        self.sight = float(points.real.max()) - boom.x  # how far ahead of the boom any camera sees
        self._side = 2 * (math.ceil(self.radius / self.cell) + _ROLL_CELLS + 1)
        if self._side > MAX_CELLS:
            raise InputError(
                f"the rig needs a map {2 * self.radius:.0f} m wide; raise spray.map_cell"
            )
        self._layers = np.full((len(_BLANK), self._side, self._side), _BLANK)
        self._low = self._corner(pose)

    def set_margins(self, spray: Spray) -> None:
        """They apply to ground from its next view on, but a wider buffer applies at once."""
        if (more := spray.crop_buffer - self._spray.crop_buffer) > 0:
            flags = self._layers[0]
            reach = math.ceil(more / self.cell) + 1
            # A square is far cheaper than a disc over the whole map, and errs on the safe side.
            near = np.pad(flags & NEAR_CROP, reach, "wrap")
            square = np.ones((2 * reach + 1,) * 2, np.uint8)
            flags |= cv2.dilate(near, square)[reach:-reach, reach:-reach]
        self._spray = spray

    def _corner(self, pose: Odometry) -> list[int]:
        centre = pose.place(self._middle) / self.cell
        return [round(centre.imag) - self._side // 2, round(centre.real) - self._side // 2]

    def follow(self, pose: Odometry) -> None:
        for axis, wanted in enumerate(self._corner(pose)):
            shift = wanted - self._low[axis]
            if abs(shift) >= _ROLL_CELLS:
                start = min(wanted, self._low[axis])
                for strip, _ in self._pieces(start, min(abs(shift), self._side)):
                    self._layers.swapaxes(1, 1 + axis)[:, strip] = _BLANK
                self._low[axis] = wanted

    def _pieces(self, start: int, count: int) -> Iterator[tuple[slice, slice]]:
        """A range of cells as slices of a layer, each with its place in the range."""
        start %= self._side
        first = min(count, self._side - start)
        yield slice(start, start + first), slice(0, first)
        if first < count:
            yield slice(0, count - first), slice(first, count)

    @contextmanager
    def _patches(self, corner: Array, shape: Array) -> Iterator[Array]:
        """Lend a rectangle of each layer in one piece, although it may wrap, and put it back."""
        rows, columns = (list(self._pieces(int(corner[i]), int(shape[i]))) for i in (0, 1))
        blocks = [((..., r[0], c[0]), (..., r[1], c[1])) for r in rows for c in columns]
        patches = np.empty((len(self._layers), *shape), np.uint8)
        for in_layers, in_patches in blocks:
            patches[in_patches] = self._layers[in_layers]
        yield patches
        for in_layers, in_patches in blocks:
            self._layers[in_layers] = patches[in_patches]

    def insert(
        self, top: Array, view: CameraView, pose: Odometry, held: bool, extra_buffer: float
    ) -> None:
        """Add a top view of sights that was captured at `pose`."""
        buffer = (self._spray.crop_buffer + extra_buffer) / self.cell + _ROUNDING_CELLS
        margin = self._spray.weed_margin / self.cell
        reach = math.ceil(max(buffer, margin))
        turn = cmath.exp(1j * pose.yaw)
        outline = (pose.position + view.outline * turn) / self.cell
        yx = np.array([outline.imag, outline.real])
        low = np.maximum(yx.min(axis=1).astype(int) - 2 * reach - 3, self._low)
        high = np.minimum(yx.max(axis=1).astype(int) + 2 * reach + 4, np.add(self._low, self._side))
        if (high - low).min() <= 2 * reach:
            return
        rows, columns = (high - low).tolist()
        step = self.cell / view.pixel / turn
        corner = (complex(low[1], low[0]) * self.cell - pose.position) / turn
        first = (corner - view.origin) / view.pixel
        warp = np.array([[step.real, -step.imag, first.real], [step.imag, step.real, first.imag]])
        nearest = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        seen = cv2.warpAffine(top, warp, (columns, rows), flags=nearest)

        with self._patches(low, high - low) as (flags, weed, crop):
            if held:
                flags |= _above(seen, 0) & VETOED
                return
            news = cv2.LUT(seen, _SIGHT_FLAGS)
            flags[:] = (flags | (news & (SURE_CROP | BARE))) & (news | (255 - UNSEEN))
            cv2.addWeighted(weed, 1, cv2.LUT(seen, _WEED_VOTE), 1, -_EVEN, weed)
            cv2.addWeighted(crop, 1, cv2.LUT(seen, _CROP_VOTE), 1, -_EVEN, crop)
            # From a slant, tall crop hides ground that a view from overhead has shown to be bare.
            sure = cv2.compare(flags & (SURE_CROP | BARE), SURE_CROP, cv2.CMP_EQ)
            near = _grown(sure | _above(crop, _EVEN), buffer) & NEAR_CROP
            near |= _grown(_above(weed, _EVEN), margin) & NEAR_WEED
            # The rim cannot see the plants beyond it, and keeps what it had.
            inner = np.s_[reach : rows - reach, reach : columns - reach]
            flags[inner] = (flags[inner] & (255 - NEAR_CROP - NEAR_WEED)) | near[inner]

    def _cells(self, points: Array) -> tuple[Array, tuple[Array, Array]]:
        y, x = (np.rint(part / self.cell).astype(int) for part in (points.imag, points.real))
        offsets = np.array([y - self._low[0], x - self._low[1]])
        inside = np.asarray(((offsets >= 0) & (offsets < self._side)).all(axis=0))
        return inside, (y % self._side, x % self._side)

    def flags_at(self, points: Array) -> Array:
        inside, cells = self._cells(points)
        return np.where(inside, self._layers[0][cells], UNSEEN)

    def mark_wetted(self, points: Array) -> None:
        inside, (y, x) = self._cells(points)
        self._layers[0][y[inside], x[inside]] |= WETTED

    def sweep(self, positions: Array, headings: Array, points: Array) -> Array:
        """Flags under `points` of base_link at a series of poses, shaped (points, poses).

        The poses must lie within `sight`, beyond which the map wraps onto other ground.
        """
        period = self._side * self.cell
        start = complex(positions[0].real % period, positions[0].imag % period)
        offsets = ((positions - positions[0] + start) / self.cell).astype(np.complex64)
        cells = np.multiply.outer(
            (points / self.cell).astype(np.complex64), headings.astype(np.complex64)
        )
        cells += offsets
        xy = cells.view(np.float32).reshape(*cells.shape, 2)
        return cv2.remap(self._layers[0], xy, None, cv2.INTER_NEAREST, borderMode=cv2.BORDER_WRAP)
