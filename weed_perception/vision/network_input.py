"""A frame at the size and in the form that a model's graph takes."""

import cv2
import numpy as np

from weed_perception.classes import Array
from weed_perception.errors import InputError
from weed_perception.formats.model_file import ModelCard

MAX_INPUT_PIXELS = 2048 * 2048
MIN_INPUT_SIDE = 32


def resample(rgb: Array, size: tuple[int, int]) -> Array:
    """Resize without aliasing. Halving is OpenCV's fast case, so it does most of the work."""
    while rgb.shape[1] >= 2 * size[0] and rgb.shape[0] >= 2 * size[1]:
        rows, columns = rgb.shape[0] // 2, rgb.shape[1] // 2
        rgb = cv2.resize(rgb, (columns, rows), interpolation=cv2.INTER_LINEAR)
    return rgb if rgb.shape[1::-1] == size else cv2.resize(rgb, size)


def fitted(rgb: Array, long_side: int) -> Array:
    rows, columns = (round(side * long_side / max(rgb.shape[:2])) for side in rgb.shape[:2])
    return resample(rgb, (max(columns, MIN_INPUT_SIDE), max(rows, MIN_INPUT_SIDE)))


def input_size(card: ModelCard, source: tuple[int, int], m_per_px: float | None) -> tuple[int, int]:
    """The size at which a frame has the model's ground scale, or failing that its long side."""
    known = m_per_px and card.m_per_px and m_per_px / card.m_per_px
    zoom = known or max(card.input_size) / max(source)
    # The network cannot tell a few per cent of scale, and whole halvings are faster and sharper.
    halvings = 2.0 ** round(np.log2(zoom))
    zoom = halvings if abs(zoom / halvings - 1) < 0.05 else zoom
    width, height = (max(round(side * zoom), MIN_INPUT_SIDE) for side in source)
    if width * height > MAX_INPUT_PIXELS:
        raise InputError(f"at the model's scale the view is {width}x{height}, over 4 megapixels")
    return width, height


def network_inputs(small_rgb: Array, stride: int) -> dict[str, Array]:
    rows, columns = small_rgb.shape[:2]
    rgba = cv2.cvtColor(small_rgb, cv2.COLOR_RGB2RGBA)
    padded = cv2.copyMakeBorder(rgba, 0, -rows % stride, 0, -columns % stride, cv2.BORDER_REFLECT)
    whole = rgba[: rows - rows % 32, : columns - columns % 32]  # so that its quarters are equal
    return {"image": padded[None], "thumbnail": cv2.resize(whole, None, fx=0.5, fy=0.5)[None]}
