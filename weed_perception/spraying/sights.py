"""An observation as a top view of the ground, a byte a pixel."""

import math

import cv2
import numpy as np

from weed_perception.classes import CROP, SOIL, WEED, Array
from weed_perception.settings import Settings
from weed_perception.spraying.camera import CameraView
from weed_perception.vision.observation import Observation

# A sight is one byte: the class in the top two bits, then six bits of confidence. They rank so
# that a maximum filter keeps crop over weed over soil over out of sight (0).
SOIL_SIGHT, WEED_SIGHT, CROP_SIGHT = 64, 128, 192
CLASS_BITS, CONFIDENCE_BITS = 192, 63
SURE_CROP_SIGHT = CROP_SIGHT + math.ceil(0.9 * CONFIDENCE_BITS)
BARE_SIGHT = SOIL_SIGHT + CONFIDENCE_BITS  # certain soil, seen from overhead
_OVERHEAD = np.array([-0.1, 0.1])  # along the robot, in camera heights from its nadir
_RANK = np.full(256, CROP_SIGHT, np.uint8)
_RANK[[SOIL, WEED, CROP]] = SOIL_SIGHT, WEED_SIGHT, CROP_SIGHT

_NEIGHBOURS = np.ones((3, 3), np.uint8)


def top_sights(observation: Observation, view: CameraView, settings: Settings) -> Array:
    """A held observation gives only the ground that it covers."""
    if observation.hold_reason:
        return view.footprint * np.uint8(SOIL_SIGHT)
    coded = cv2.LUT(observation.classes, _RANK) | (observation.confidence >> 2)
    # A plant that the frame's edge cuts is easily mistaken, so there a sight only counts as a vote.
    band = coded[settings.inference.band_rows(len(coded))]
    rim = max(min(band.shape) // 9, 1)
    for side in (band[:rim], band[-rim:], band[:, :rim], band[:, -rim:]):
        np.minimum(side, SURE_CROP_SIGHT - 1, out=side)
    # Each cell gets the worst of the pixels it covers, so that no thin stem slips between cells.
    top = cv2.dilate(view.top_view(coded), _NEIGHBOURS)
    _doubt_soil(top, view)
    spray = settings.spray
    if not (spray.crop_height or spray.weed_height):
        return top
    crop = _over_heights(top * (top >= CROP_SIGHT), view, spray.crop_height)
    weed = _over_heights(top * (top & CLASS_BITS == WEED_SIGHT), view, spray.weed_height)
    # Near the edge of the view, crop could stand over seen ground and yet be out of sight.
    certain = _raised(top, view, spray.crop_height) > 0
    return np.asarray(np.maximum(np.maximum(top, weed) * certain, crop))


def _doubt_soil(top: Array, view: CameraView) -> None:
    """Leave `BARE_SIGHT` only overhead, and a cell clear of crop, whose edge moves by rounding."""
    overhead = (view.nadir.real - view.origin.real + view.height * _OVERHEAD) / view.pixel
    first, last = np.maximum(overhead, 0).astype(int).tolist()
    for side in (top[:, :first], top[:, last:]):
        side -= side == BARE_SIGHT
    if (middle := top[:, first:last]).size:
        beside_crop = cv2.dilate(middle, _NEIGHBOURS, iterations=2) >= CROP_SIGHT
        middle -= (middle == BARE_SIGHT) & beside_crop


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
