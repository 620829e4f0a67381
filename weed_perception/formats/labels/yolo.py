"""YOLO text files: a line for each box or polygon, in shares of the upright photograph."""

from functools import partial
from pathlib import Path

import numpy as np

from weed_perception.classes import Size
from weed_perception.errors import InputError
from weed_perception.formats.labels.names import ClassMap, read_text
from weed_perception.formats.labels.shapes import SLACK, Drawing, Entry, Labels


def yolo_entry(path: Path, classes: ClassMap) -> Entry:
    return Entry(path, path.stem, partial(_read, path, classes), upright=True)


def _read(path: Path, classes: ClassMap, size: Size) -> Labels:
    drawing = Drawing(size)
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not line.strip():
            continue
        where = f"{path}, line {number}"
        try:
            class_number, *numbers = map(float, line.split())
            points = np.reshape(numbers, (-1, 2))
        except ValueError:
            points = np.zeros((0, 2))
        if len(points) < 2 or not class_number.is_integer():
            raise InputError(
                f"{where}: needs a class id, then a box or polygon, with spaces between"
            )
        class_id = classes.require(int(class_number), where)
        if len(points) == 2:
            ends = (points[0] + points[1] * [[-0.5], [0.5]]) * size
            drawing.drawn_box(class_id, tuple(ends.ravel()), where)
        elif (np.abs(points - 0.5) <= 0.5 + SLACK).all():
            drawing.polygon(class_id, points.clip(0, 1) * size)
        else:
            raise InputError(f"{where}: lies outside the image; coordinates run from 0 to 1")
    return drawing.labels()
