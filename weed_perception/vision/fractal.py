"""Box-counting fractal dimension (AHFF-Net, section 2.6, algorithm 1)."""

import math
import statistics
from dataclasses import dataclass

import numpy as np

from weed_perception.classes import PLANTS, Array
from weed_perception.formats import messages
from weed_perception.formats.messages import Message


@dataclass(frozen=True)
class Fractal:
    """`dimension` and its `fit` (R squared) are None for a class that is absent."""

    dimension: float | None
    fit: float | None
    cover: float


def measure_fractals(classes: Array) -> dict[str, Fractal]:
    """Count boxes of side 1, 2, 4, ... up to the one that holds the whole mask."""
    counts: dict[str, list[int]] = {name: [] for name in PLANTS}
    boxes = classes
    while True:
        # The ids of crop and weed are separate bits, so one pyramid serves both.
        for name, bit in PLANTS.items():
            counts[name].append(int(np.count_nonzero(boxes & bit)))
        if boxes.size <= 1:
            return {name: _fit(found, classes.size) for name, found in counts.items()}
        boxes = _merge_rows(_merge_rows(boxes).T).T


def _merge_rows(boxes: Array) -> Array:
    merged = boxes[::2].copy(order="K")
    merged[: len(boxes) // 2] |= boxes[1::2]
    return merged


def _fit(counts: list[int], pixels: int) -> Fractal:
    if counts[0] == 0:
        return Fractal(None, None, 0.0)
    if counts[0] == 1:
        return Fractal(0.0, 1.0, 1 / pixels)
    halvings, logs = range(len(counts)), [math.log2(count) for count in counts]
    slope = statistics.linear_regression(halvings, logs).slope
    return Fractal(-slope, statistics.correlation(halvings, logs) ** 2, counts[0] / pixels)


def fractal_message(fractals: dict[str, Fractal], header: Message) -> Message:
    fields = {
        f"{name}_{figure}": math.nan if value is None else value
        for name, fractal in fractals.items()
        for figure, value in vars(fractal).items()
    }
    return messages.make(messages.FRACTAL, header=header, **fields)


def fractals_from_message(message: Message) -> dict[str, Fractal]:
    def known(name: str) -> float | None:
        return None if math.isnan(value := getattr(message, name)) else value

    return {
        name: Fractal(
            known(f"{name}_dimension"), known(f"{name}_fit"), getattr(message, f"{name}_cover")
        )
        for name in PLANTS
    }
