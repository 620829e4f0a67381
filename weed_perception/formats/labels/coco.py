"""COCO JSON: polygons, run-length encodings and boxes."""

from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict

from weed_perception.classes import Array, Size
from weed_perception.errors import InputError
from weed_perception.formats.labels.names import ClassMap
from weed_perception.formats.labels.shapes import Drawing, Entry, Labels
from weed_perception.settings import validated


class _Image(BaseModel):
    id: int | str
    file_name: str
    width: int
    height: int


class _Category(BaseModel):
    id: int
    name: str


class _RunLengths(BaseModel):
    size: tuple[int, int]
    counts: str | list[int]


class _Annotation(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)
    id: int | str = "without id"
    image_id: int | str
    category_id: int
    bbox: list[float] | None = None
    segmentation: list[list[float]] | _RunLengths | None = None


class _File(BaseModel):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


def coco_entries(path: Path, document: Any, classes: ClassMap) -> list[Entry]:
    file = validated(_File, document, path)
    names = {category.id: category.name for category in file.categories}
    by_image = defaultdict(list)
    for annotation in file.annotations:
        name = names.get(annotation.category_id, annotation.category_id)
        by_image[annotation.image_id].append((classes.require(name, path), annotation))
    return [Entry(path, i.file_name, partial(_read, path, i, by_image[i.id])) for i in file.images]


def _inside(outline: list[list[float]] | _RunLengths, image: _Image, path: Path) -> Array:
    from faster_coco_eval.core import mask as coco_mask  # slow to import

    shape = image.height, image.width
    if isinstance(outline, list):
        if any(len(ring) < 6 or len(ring) % 2 for ring in outline):
            raise InputError(f"{path}: a polygon of {image.file_name} needs three or more points")
        encoded = coco_mask.merge(coco_mask.frPyObjects(outline, *shape))
    elif outline.size != shape:
        raise InputError(f"{path}: a mask of {image.file_name} has another size than the image")
    elif isinstance(outline.counts, list):
        encoded = coco_mask.frPyObjects({"size": list(shape), "counts": outline.counts}, *shape)
    else:
        encoded = {"size": list(shape), "counts": outline.counts}
    return np.ascontiguousarray(coco_mask.decode(encoded))


def _read(
    path: Path, image: _Image, annotations: list[tuple[int, _Annotation]], size: Size
) -> Labels:
    if sorted(size) != sorted((image.width, image.height)):
        return Labels((image.width, image.height))
    drawing = Drawing((image.width, image.height))
    for class_id, annotation in annotations:
        match annotation.bbox:
            case _ if annotation.segmentation:
                drawing.area(class_id, _inside(annotation.segmentation, image, path))
            case [x, y, width, height]:
                where = f"{path}, annotation {annotation.id} of {image.file_name}"
                drawing.drawn_box(class_id, (x, y, x + width, y + height), where)
            case _:
                raise InputError(
                    f"{path}: an annotation of {image.file_name} has no outline or box"
                )
    return drawing.labels()
