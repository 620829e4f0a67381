"""A grid that rolls along with the robot and remembers what stands on the ground."""

import cmath
import math
from collections.abc import Iterator
from functools import lru_cache

import cv2
import numpy as np

from weed_perception.classes import CROP, SOIL, WEED, Array
from weed_perception.errors import InputError
from weed_perception.settings import Settings
from weed_perception.spraying.camera import CameraView
from weed_perception.spraying.motion import Odometry
from weed_perception.vision.observation import Observation

# A cell's flags.
UNSEEN, VETOED, WETTED, SURE_CROP, NEAR_CROP, NEAR_WEED = (1 << bit for bit in range(6))
FORBIDDEN = UNSEEN | VETOED | WETTED | NEAR_CROP

# A sight is one byte: the class in the top two bits, then six bits of confidence. They rank so
# that a maximum filter keeps crop over weed over soil over out of sight (0).
SOIL_SIGHT, WEED_SIGHT, CROP_SIGHT = 64, 128, 192
_RANK = np.full(256, CROP_SIGHT, np.uint8)
_RANK[[SOIL, WEED, CROP]] = SOIL_SIGHT, WEED_SIGHT, CROP_SIGHT

MAX_CELLS = 16384  # a side
SURE = 0.9
_EVEN = 128  # votes are bytes, and this is a tie
_SLACK_M = 0.6
_ROUNDING_CELLS = 0.4  # added to the buffer; the maximum filter on sights adds most of a cell more
_ROLL_CELLS = 64


def _tables() -> tuple[Array, Array, Array]:
    sight = np.arange(256)
    rank, confidence = sight & 192, (sight & 63) / 63
    is_soil, is_weed, is_crop = (rank == value for value in (SOIL_SIGHT, WEED_SIGHT, CROP_SIGHT))
    # One view in eight carries a weed: small ones are missed far more often than imagined.
    weed = (
        np.select([is_weed, is_soil, is_crop], [24 * confidence, 16 * (1 - confidence), 0], 3) - 3
    )
    crop = np.select([is_crop, is_soil | is_weed], [6, -4], 0)
    flags = np.where(is_crop & (confidence >= SURE), SURE_CROP, 0) | np.where(rank, 0, UNSEEN)
    return (_EVEN + weed).round().astype("u1"), (_EVEN + crop).astype("u1"), flags.astype("u1")


_WEED_VOTE, _CROP_VOTE, _SIGHT_FLAGS = _tables()


def sights(observation: Observation, view: CameraView, settings: Settings) -> Array:
    """An observation as a top view of sights, which a held one leaves without plants."""
    if observation.hold_reason:
        return view.footprint * np.uint8(SOIL_SIGHT + 63)
    coded = cv2.LUT(observation.classes, _RANK) | (observation.confidence >> 2)
    # Each cell gets the worst of the pixels it covers, so that no thin stem slips between cells.
    top = cv2.dilate(view.top_view(coded), None)
    spray = settings.spray
    if not (spray.crop_height or spray.weed_height):
        return top
    crop = _over_heights(top * (top >= CROP_SIGHT), view, spray.crop_height)
    weed = _over_heights(top * (top & 192 == WEED_SIGHT), view, spray.weed_height)
    # Near the edge of the view, crop could stand over seen ground and yet be out of sight.
    certain = _raised(top, view, spray.crop_height) > 0
    return np.asarray(np.maximum(np.maximum(top, weed) * certain, crop))


def _raised(top: Array, view: CameraView, height: float) -> Array:
    """Move each pixel to where it stands if it is `height` above the ground."""
    shrink = 1 - height / view.height
    shift = (view.nadir - view.origin) / view.pixel * (1 - shrink)
    warp = np.array([[shrink, 0, shift.real], [0, shrink, shift.imag]])
    return cv2.warpAffine(top, warp, view.size, flags=cv2.INTER_NEAREST)


def _over_heights(top: Array, view: CameraView, height: float) -> Array:
    """Smear over all heights up to `height`, in steps that halve until they move a few cells."""
    left = 1 - height / view.height
    reach_px = np.abs(view.outline - view.nadir).max() / view.pixel
    steps = max(math.ceil(math.log2((1 - left) * reach_px / 4 + 1)), 1) if height else 0
    for step in range(steps):
        shrink = left ** (2**step / (2**steps - 1))
        top = cv2.max(top, _raised(top, view, view.height * (1 - shrink)))
    return top


@lru_cache(maxsize=64)
def _disc(radius_squared: int) -> Array:
    reach = math.isqrt(radius_squared)
    y, x = np.ogrid[-reach : reach + 1, -reach : reach + 1]
    return np.asarray(x * x + y * y <= radius_squared, np.uint8)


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
        self.radius = float(np.abs(points - self._middle).max()) + boom.spray_width + _SLACK_M
        self._side = 2 * (math.ceil(self.radius / self.cell) + _ROLL_CELLS + 1)
        if self._side > MAX_CELLS:
            raise InputError(
                f"the rig needs a map {2 * self.radius:.0f} m wide; raise spray.map_cell"
            )
        self._blank = UNSEEN, _EVEN, _EVEN
        self._layers = [np.full((self._side,) * 2, value, np.uint8) for value in self._blank]
        self._low = self._corner(pose)

    def _corner(self, pose: Odometry) -> list[int]:
        centre = pose.place(self._middle) / self.cell
        return [round(centre.imag) - self._side // 2, round(centre.real) - self._side // 2]

    def follow(self, pose: Odometry) -> None:
        for axis, wanted in enumerate(self._corner(pose)):
            shift = wanted - self._low[axis]
            if abs(shift) >= _ROLL_CELLS:
                start = min(wanted, self._low[axis])
                for strip, _ in self._pieces(start, min(abs(shift), self._side)):
                    for layer, blank in zip(self._layers, self._blank, strict=True):
                        layer.swapaxes(0, axis)[strip] = blank
                self._low[axis] = wanted

    def _pieces(self, start: int, count: int) -> Iterator[tuple[slice, slice]]:
        """A range of cells as slices of a layer, each with its place in the range."""
        start %= self._side
        first = min(count, self._side - start)
        yield slice(start, start + first), slice(0, first)
        if first < count:
            yield slice(0, count - first), slice(first, count)

    def _blocks(self, corner: Array, shape: Array) -> list[tuple[tuple[slice, slice], ...]]:
        rows, columns = (list(self._pieces(int(corner[i]), int(shape[i]))) for i in (0, 1))
        return [tuple(zip(row, column, strict=True)) for row in rows for column in columns]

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
        first = (
            (complex(low[1], low[0]) * self.cell - pose.position) / turn - view.origin
        ) / view.pixel
        warp = np.array([[step.real, -step.imag, first.real], [step.imag, step.real, first.imag]])
        seen = cv2.warpAffine(
            top, warp, (columns, rows), flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        )

        blocks = self._blocks(low, high - low)
        flags, weed, crop = patches = np.empty((3, rows, columns), np.uint8)
        for layer, patch in zip(self._layers, patches, strict=True):
            for in_layer, in_patch in blocks:
                patch[in_patch] = layer[in_layer]
        if held:
            flags |= cv2.compare(seen, 0, cv2.CMP_GT) & VETOED
        else:
            news = cv2.LUT(seen, _SIGHT_FLAGS)
            flags[:] = (flags | news & SURE_CROP) & (news | 255 - UNSEEN)
            cv2.addWeighted(weed, 1, cv2.LUT(seen, _WEED_VOTE), 1, -_EVEN, weed)
            cv2.addWeighted(crop, 1, cv2.LUT(seen, _CROP_VOTE), 1, -_EVEN, crop)
            is_crop = cv2.compare(flags & SURE_CROP, 0, cv2.CMP_GT) | cv2.compare(
                crop, _EVEN, cv2.CMP_GT
            )
            near = _grown(is_crop, buffer) & NEAR_CROP
            near |= _grown(cv2.compare(weed, _EVEN, cv2.CMP_GT), margin) & NEAR_WEED
            # The rim cannot see the plants beyond it, and keeps what it had.
            inner = np.s_[reach : rows - reach, reach : columns - reach]
            flags[inner] = flags[inner] & 255 - NEAR_CROP - NEAR_WEED | near[inner]
        for layer, patch in zip(self._layers, patches, strict=True):
            for in_layer, in_patch in blocks:
                layer[in_layer] = patch[in_patch]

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

        The poses must keep the points within `radius`.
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
