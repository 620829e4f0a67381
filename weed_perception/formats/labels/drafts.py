"""Model-labelled drafts for a person to correct, and telling which are still uncorrected."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from scipy.spatial import KDTree

from weed_perception.classes import PLANTS, Array
from weed_perception.errors import InputError
from weed_perception.formats.results import remove, result_file

MANIFEST = "drafts.sha256"
_SMALLEST_PX = 30
_PALETTE = [0, 0, 0, 0, 255, 0, 255, 0, 0]


def _outlines(inside: Array) -> list[Array]:
    """Polygons have no holes, so each hole joins its outline by a slit of no width."""
    contours, tree = cv2.findContours(inside.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    rings = {i: cv2.approxPolyDP(contour, 0.8, True)[:, 0] for i, contour in enumerate(contours)}
    rings = {i: r for i, r in rings.items() if len(r) > 2 and cv2.contourArea(r) >= _SMALLEST_PX}
    outlines = {i: ring for i, ring in rings.items() if tree[0, i, 3] < 0}
    for index, hole in rings.items():
        if (outline := outlines.get(parent := tree[0, index, 3])) is not None:
            at = KDTree(outline).query(hole[0])[1]
            outlines[parent] = np.vstack([outline[: at + 1], hole, hole[:1], outline[at:]])
    return list(outlines.values())


def labelme(photo: Path, mask: Array) -> str:
    shapes: list[dict[str, object]] = [
        {"label": name, "points": points.tolist(), "shape_type": "polygon"}
        | {"group_id": None, "flags": {}}
        for name, class_id in PLANTS.items()
        for points in _outlines(mask == class_id)
    ]
    image = {"imagePath": photo.name, "imageHeight": len(mask), "imageWidth": mask.shape[1]}
    # Ticking the flag is a way to save a draft that needs no correction.
    head = {"version": "5.0.1", "flags": {"checked": False}, "imageData": None}
    return json.dumps(head | image | {"shapes": shapes})


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@contextmanager
def draft_folder(folder: Path, force: bool) -> Iterator[Path]:
    """Yield a scratch folder that becomes `folder`. Not even `force` replaces a person's work."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    if not all(is_uncorrected(path) for path in files if path != folder / MANIFEST):
        raise InputError(f"{folder}: holds more than uncorrected drafts; choose another --out")
    with result_file(folder / MANIFEST, force) as manifest:
        yield manifest.parent
        for name in "images", "masks":
            remove(folder / name)
            if (manifest.parent / name).exists():
                (manifest.parent / name).rename(folder / name)


def write_draft(folder: Path, name: str, rgb: Array, mask: Array, as_mask: bool) -> None:
    photo = folder / "images" / f"{name}.png"
    draft = folder / "masks" / photo.name if as_mask else photo.with_suffix(".json")
    for path in photo, draft:
        path.parent.mkdir(exist_ok=True)
    Image.fromarray(rgb).save(photo, compress_level=3)
    if as_mask:
        image = Image.fromarray(mask)
        image.putpalette(_PALETTE)
        image.save(draft)
    else:
        draft.write_text(labelme(photo, mask))
    with (folder / MANIFEST).open("a", encoding="utf-8") as manifest:
        for path in photo, draft:
            manifest.write(f"{_digest(path)}  {path.relative_to(folder).as_posix()}\n")


def is_uncorrected(labels: Path) -> bool:
    manifest = labels.absolute().parent.parent / MANIFEST
    return manifest.is_file() and _digest(labels).encode() in manifest.read_bytes()
