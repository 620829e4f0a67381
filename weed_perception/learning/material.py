"""The photographs that a segmenter is trained and judged on, checked before training starts."""

import statistics
from dataclasses import dataclass
from pathlib import Path

import cv2

from weed_perception.classes import CLASS_NAMES, FALLOW, PLANTS, Array
from weed_perception.errors import InputError
from weed_perception.formats.labels.dataset import LabelledPhoto, read_dataset
from weed_perception.formats.labels.names import ClassMap
from weed_perception.settings import crop_name
from weed_perception.vision.segmenter import resample

LONG_SIDE_PX = 960
MIN_PHOTOS, MAX_PHOTOS = 4, 3000
_HELD_OUT_SHARE = 0.2

Labelled = tuple[Array, Array]  # RGB and class ids


@dataclass(frozen=True)
class Material:
    """Photographs scaled to `LONG_SIDE_PX`, whose ground scale is then `m_per_px`."""

    crop: str
    train: list[Labelled]
    val: list[Labelled]
    m_per_px: float | None
    credit: str
    notes: list[str]


def _load(photos: list[LabelledPhoto], long_sides: list[int]) -> list[Labelled]:
    loaded = []
    for photo in photos:
        rgb, mask = photo.load_mask()
        long_sides.append(max(mask.shape))
        rows, columns = (round(side * LONG_SIDE_PX / max(mask.shape)) for side in mask.shape)
        size = columns, rows
        loaded.append(
            (resample(rgb, size), cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT))
        )
    return loaded


def gather(
    folder: Path,
    val_folder: Path | None,
    crop: str | None,
    mapping: str,
    m_per_px: float | None,
    credit: str,
) -> Material:
    """Without a val split, the last fifth is held out: neighbours in a series often overlap."""
    place = folder.resolve()
    for given in filter(None, (folder, val_folder)):
        if given.resolve().name.lower() == "test":
            raise InputError(f"{given}: is a test split, which must not shape a model")
    name = next(
        (p.name for p in (place, *place.parents) if p.name.lower() not in ("train", "images")), ""
    )
    crop = crop_name(crop or name)
    if not crop:
        raise InputError("--crop: name the crop")
    photos, notes = read_dataset(folder, ClassMap(mapping, crop))
    train = [photo for photo in photos if photo.split in (None, "train")]
    val = [photo for photo in photos if photo.split == "val"]
    if val_folder:
        val = [p for p in read_dataset(val_folder, ClassMap(mapping, crop))[0] if p.split != "test"]
        if shared := {p.path.resolve() for p in val} & {p.path.resolve() for p in train}:
            raise InputError(f"--val: {min(shared)} is also a training photograph")
    if not MIN_PHOTOS <= len(train) + len(val) <= MAX_PHOTOS:
        limits = f"training takes {MIN_PHOTOS} to {MAX_PHOTOS}"
        raise InputError(
            f"{folder}: has {len(train) + len(val)} photographs outside test; {limits}"
        )
    if not val:
        count = max(round(_HELD_OUT_SHARE * len(train)), 2)
        train, val = train[:-count], train[-count:]
        notes.append(f"held out the last {count} photographs, for the threshold and the crop risk")
    if min(len(train), len(val)) < 2:
        raise InputError(f"{folder}: train and val each need at least two photographs")
    long_sides: list[int] = []
    loaded = _load(train, long_sides), _load(val, long_sides)
    for class_id in PLANTS.values():
        if crop != FALLOW and not any((mask == class_id).any() for _, mask in loaded[0]):
            raise InputError(f"{folder}: the training labels hold no {CLASS_NAMES[class_id]}")
    scale = m_per_px and m_per_px * statistics.median(long_sides) / LONG_SIDE_PX
    return Material(crop, *loaded, scale, credit or f"{len(train)} photographs of {crop}", notes)
