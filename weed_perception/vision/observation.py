"""What one frame showed, and whether to believe it."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from weed_perception.classes import Array
from weed_perception.errors import InputError
from weed_perception.formats import messages
from weed_perception.formats.messages import Message


def _nothing() -> Array:
    return np.zeros((0, 0), np.uint8)


class Plant(NamedTuple):
    label: str
    score: float
    box: tuple[float, float, float, float]  # x0, y0, x1, y1 in source pixels


@dataclass(frozen=True)
class Observation:
    """`classes` and `confidence` are (rows, columns) bytes that span the source image's view."""

    stamp: float
    crop: str
    crop_risk: float | None
    classes: Array = field(default_factory=_nothing)
    confidence: Array = field(default_factory=_nothing)
    source_size: tuple[int, int] = (0, 0)
    hold_reason: str = ""
    fingerprint: int = 0
    plants: list[Plant] | None = None
    """A detector's guesses, best first: faint ones too, and a box once for each class that it
    may be. They do not travel in the message."""

    @property
    def readable(self) -> bool:
        return self.classes.size > 0

    def source_mask(self) -> Array:
        """Class ids at the source image's size. Where that is larger, confidence places outlines
        between the mask's pixels."""
        classes = self.classes
        if self.source_size[0] >= 1.5 * classes.shape[1]:
            margin = cv2.max(cv2.subtract(self.confidence, 128), 1)
            soil, crop, weed = (
                cv2.resize(margin * (classes == c), None, fx=2, fy=2) for c in range(3)
            )
            is_plant = (cv2.max(crop, weed) >= soil).view(np.uint8)
            classes = is_plant + (is_plant & (weed > crop))
        return cv2.resize(classes, self.source_size, interpolation=cv2.INTER_NEAREST_EXACT)


def observation_message(observation: Observation, header: Message) -> Message:
    return messages.make(
        messages.OBSERVATION,
        header=header,
        mask=messages.image_message(header, observation.classes),
        confidence=messages.image_message(header, observation.confidence),
        source_width=observation.source_size[0],
        source_height=observation.source_size[1],
        hold_reason=observation.hold_reason,
        crop=observation.crop,
        crop_risk=math.nan if observation.crop_risk is None else observation.crop_risk,
        fingerprint=observation.fingerprint,
    )


def observation_from_message(message: Message) -> Observation:
    shape = message.mask.height, message.mask.width
    if not len(message.mask.data) == len(message.confidence.data) == math.prod(shape):
        raise InputError("the observation's mask and confidence do not match its size")
    return Observation(
        stamp=messages.seconds(message.header.stamp),
        crop=message.crop,
        crop_risk=message.crop_risk if message.crop_risk >= 0 else None,
        classes=message.mask.data.reshape(shape),
        confidence=message.confidence.data.reshape(shape),
        source_size=(message.source_width, message.source_height),
        hold_reason=message.hold_reason,
        fingerprint=message.fingerprint,
    )
