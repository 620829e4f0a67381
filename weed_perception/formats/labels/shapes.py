"""One photograph's labels, whatever tool drew them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np

from weed_perception.classes import CROP, PLANTS, SOIL, WEED, Array, Size
from weed_perception.errors import InputError

IGNORED = 255
SMALLEST_BOX_PX = 80
SLACK = 0.01  # of the image

# For each rotation tag: whether to swap the axes, and then to flip x and y, to stand upright.
_TURNS = {
    2: (0, 1, 0),
    3: (0, 1, 1),
    4: (0, 0, 1),
    5: (1, 0, 0),
    6: (1, 1, 0),
    7: (1, 1, 1),
    8: (1, 0, 1),
}


@dataclass(frozen=True)
class Box:
    class_id: int
    corners: tuple[float, ...]  # x0, y0, x1, y1


@dataclass(frozen=True)
class Labels:
    """`mask` is None where some plant has only a box. `whole` is the class of the whole photograph,
    for data sorted into a folder a class."""

    size: Size
    mask: Array | None = None
    boxes: list[Box] = field(default_factory=list)
    whole: int | None = None

    @classmethod
    def of_mask(cls, mask: Array) -> "Labels":
        boxes = []
        for class_id in PLANTS.values():
            stats = cv2.connectedComponentsWithStats((mask == class_id).view(np.uint8))[2]
            for x, y, width, height, area in stats[1:].tolist():
                if area >= SMALLEST_BOX_PX:
                    boxes.append(Box(class_id, (x, y, x + width, y + height)))
        return cls((mask.shape[1], mask.shape[0]), mask, boxes)

    def plants(self) -> Array:
        """Where the labels put plants, as booleans."""
        if self.mask is not None:
            return np.isin(self.mask, list(PLANTS.values()))
        covered = np.zeros(self.size[::-1], bool)
        for box in self.boxes:
            x0, y0, x1, y1 = (max(round(edge), 0) for edge in box.corners)
            covered[y0:y1, x0:x1] = True
        return covered

    def all_weeds(self) -> "Labels":
        """As on fallow ground, where a volunteer crop plant is a weed too."""
        mask = self.mask if self.mask is None else self.mask + (self.mask == CROP).view(np.uint8)
        boxes = [Box(WEED, box.corners) for box in self.boxes]
        return Labels(self.size, mask, boxes, self.whole and WEED)

    def turned(self, rotation_tag: int) -> "Labels":
        swap, flip_x, flip_y = _TURNS.get(rotation_tag, (0, 0, 0))
        size = (self.size[1], self.size[0]) if swap else self.size
        mask, boxes = self.mask, []
        if mask is not None:
            mask = np.ascontiguousarray(
                (mask.T if swap else mask)[:: 1 - 2 * flip_y, :: 1 - 2 * flip_x]
            )
        for box in self.boxes:
            ends = np.reshape(box.corners, (2, 2))[:, :: 1 - 2 * swap]
            ends = np.where((flip_x, flip_y), size - ends[::-1], ends)
            boxes.append(Box(box.class_id, tuple(ends.ravel().tolist())))
        return replace(self, size=size, mask=mask, boxes=boxes)


class Drawing:
    """Collects outlines and boxes. Where outlines overlap, crop lies on top."""

    def __init__(self, size: Size) -> None:
        self._size = size
        self._layers = {c: np.zeros(size[::-1], np.uint8) for c in (IGNORED, WEED, CROP)}
        self._boxes: list[Box] = []
        self._outlined = True

    def box(self, class_id: int, corners: tuple[float, ...], has_outline: bool = False) -> None:
        if class_id in PLANTS.values():
            self._boxes.append(Box(class_id, corners))
            self._outlined &= has_outline

    def drawn_box(self, class_id: int, corners: tuple[float, ...], where: str) -> None:
        """A box as a file gives it. Tools round, so it may stick out a little."""
        ends = np.reshape(corners, (2, 2))
        if not (np.abs(ends / self._size - 0.5) <= 0.5 + SLACK).all():
            raise InputError(f"{where}: the box lies outside the image")
        ends = ends.clip(0, self._size)
        if not (ends[1] > ends[0]).all():
            raise InputError(f"{where}: the box has no size")
        self.box(class_id, tuple(ends.ravel().tolist()))

    def area(self, class_id: int, inside: Array) -> None:
        x, y, width, height = cv2.boundingRect(inside)
        if class_id != SOIL and width:
            self._layers[class_id] |= inside
            self.box(class_id, (x, y, x + width, y + height), has_outline=True)

    def polygon(self, class_id: int, points: Array) -> None:
        canvas = np.zeros(self._size[::-1], np.uint8)
        self.area(class_id, cv2.fillPoly(canvas, [points.round().astype(np.int32)], [1]))

    def labels(self) -> Labels:
        mask = np.zeros(self._size[::-1], np.uint8)
        for class_id, layer in self._layers.items():
            mask[layer > 0] = class_id
        return Labels(self._size, mask if self._outlined else None, self._boxes)


@dataclass(frozen=True)
class Entry:
    """Labels in `file` for the photograph called `name`, with or without its extension.

    `read` takes that photograph's upright size. `upright` says that the tool is known to have
    applied the photograph's rotation tag.
    """

    file: Path
    name: str
    read: Callable[[Size], Labels]
    upright: bool = False
