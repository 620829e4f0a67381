"""A camera's calibration, from `camera_info` or from a ROS calibration file."""

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from pydantic import BaseModel

from weed_perception.classes import Array
from weed_perception.errors import InputError
from weed_perception.formats import messages
from weed_perception.formats.description import read_yaml
from weed_perception.formats.messages import Message
from weed_perception.settings import validated

_COEFFICIENTS = {"plumb_bob": (4, 5), "rational_polynomial": (8, 12, 14), "equidistant": (4,)}


@dataclass(frozen=True)
class Lens:
    """Intrinsics of the unrectified image. Pixel centres have whole coordinates."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = (0.0,) * 5
    model: str = "plumb_bob"

    def __post_init__(self) -> None:
        numbers = self.fx, self.fy, self.cx, self.cy, *self.distortion
        if not all(map(math.isfinite, numbers)) or min(self.width, self.height) < 1:
            raise InputError("uncalibrated: the size is zero or a number is not finite")
        if min(self.fx, self.fy) < self.width / 20:
            raise InputError(f"uncalibrated: the focal length is {self.fx:g} pixels")
        if len(self.distortion) not in _COEFFICIENTS.get(self.model, ()):
            count = len(self.distortion)
            raise InputError(f"unknown distortion model '{self.model}' with {count} coefficients")

    @classmethod
    def ideal(cls, size: tuple[int, int], focal_px: float) -> "Lens":
        return cls(*size, focal_px, focal_px, (size[0] - 1) / 2, (size[1] - 1) / 2)

    def matrix(self, size: tuple[int, int] | None = None) -> Array:
        """K, for this view at another resolution if `size` is given."""
        sx, sy = (size[0] / self.width, size[1] / self.height) if size else (1, 1)
        cx, cy = (self.cx + 0.5) * sx - 0.5, (self.cy + 0.5) * sy - 0.5
        return np.array([[self.fx * sx, 0, cx], [0, self.fy * sy, cy], [0, 0, 1]])

    def rays(self, pixels: Array) -> Array:
        """For (n, 2) pixels, x and y of their rays at z = 1 in the optical frame."""
        module = cv2.fisheye if self.model == "equidistant" else cv2
        points = pixels[:, None].astype(float)
        return module.undistortPoints(points, self.matrix(), np.array(self.distortion)).reshape(
            -1, 2
        )

    def fits(self, size: tuple[int, int]) -> bool:
        """Whether an image of this size can be the calibrated view, scaled."""
        return abs(size[0] * self.height / (size[1] * self.width) - 1) < 0.01


def _lens(size: tuple[int, int], k: list[float], d: list[float], model: str) -> Lens:
    if not any(d) and model != "equidistant":
        d, model = [0.0] * 5, "plumb_bob"
    return Lens(*size, k[0], k[4], k[2], k[5], tuple(d), model)


def lens_from_message(info: Message) -> Lens:
    size, k, roi = (info.width, info.height), info.k.tolist(), info.roi
    if roi.width and roi.height:
        size = roi.width, roi.height
        k[2], k[5] = k[2] - roi.x_offset, k[5] - roi.y_offset
    return _lens(size, k, info.d.tolist(), info.distortion_model)


def lens_message(lens: Lens, header: Message) -> Message:
    return messages.make(
        messages.CAMERA_INFO,
        header=header,
        width=lens.width,
        height=lens.height,
        distortion_model=lens.model,
        d=np.array(lens.distortion, float),
        k=lens.matrix().ravel(),
        r=np.eye(3).ravel(),
        p=(lens.matrix() @ np.eye(3, 4)).ravel(),
    )


class _Matrix(BaseModel):
    data: list[float]


class _CalibrationFile(BaseModel):
    image_width: int
    image_height: int
    camera_matrix: _Matrix
    distortion_coefficients: _Matrix = _Matrix(data=[])
    distortion_model: str = "plumb_bob"


def read_lens(path: Path) -> Lens:
    file = validated(_CalibrationFile, read_yaml(path), path)
    k, d = file.camera_matrix.data, file.distortion_coefficients.data
    try:
        if len(k) != 9:
            raise InputError("camera_matrix needs nine numbers")
        return _lens((file.image_width, file.image_height), k, d, file.distortion_model)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
