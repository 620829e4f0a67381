"""LabelMe JSON, a file for each photograph."""

import base64
import io
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from pydantic import BaseModel, ConfigDict, Field

from weed_perception.classes import Size
from weed_perception.errors import InputError
from weed_perception.formats.labels.names import ClassMap
from weed_perception.formats.labels.shapes import Drawing, Entry, Labels
from weed_perception.settings import validated


class _Shape(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)
    label: str
    points: list[tuple[float, float]]
    shape_type: str | None = None
    mask: str | None = None


class _File(BaseModel):
    shapes: list[_Shape]
    width: int | None = Field(None, alias="imageWidth")
    height: int | None = Field(None, alias="imageHeight")


def labelme_entry(path: Path, document: Any, classes: ClassMap) -> Entry:
    return Entry(path, path.stem, partial(_read, path, validated(_File, document, path), classes))


def _read(path: Path, file: _File, classes: ClassMap, photo_size: Size) -> Labels:
    size = file.width or photo_size[0], file.height or photo_size[1]
    if sorted(size) != sorted(photo_size):
        return Labels(size)
    drawing = Drawing(size)
    for number, shape in enumerate(file.shapes, 1):
        class_id, points = classes.require(shape.label, path), np.array(shape.points)
        kind = shape.shape_type or "polygon"
        if kind == "polygon" and len(points) >= 3:
            drawing.polygon(class_id, points)
        elif kind == "rectangle" and len(points) >= 2:
            corners = *points.min(axis=0), *points.max(axis=0)
            drawing.drawn_box(class_id, corners, f"{path}, shape {number}")
        elif kind == "circle" and len(points) == 2:
            turns = np.linspace(0, 2 * np.pi, 90)
            rim = np.linalg.norm(points[1] - points[0]) * np.column_stack(
                [np.cos(turns), np.sin(turns)]
            )
            drawing.polygon(class_id, points[0] + rim)
        elif kind == "mask" and shape.mask and len(points):
            canvas = Image.new("L", size)
            left, top = points[0].astype(int).tolist()
            canvas.paste(Image.open(io.BytesIO(base64.b64decode(shape.mask))), (left, top))
            drawing.area(class_id, np.sign(np.asarray(canvas)))
        else:
            raise InputError(f"{path}: a {kind} of {len(points)} points does not outline a plant")
    return drawing.labels()
