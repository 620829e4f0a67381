"""Finds the label files in a folder, whichever tool saved them."""

import json
import os
import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Protocol, TypeVar

from weed_perception.classes import Size
from weed_perception.errors import InputError
from weed_perception.formats.images import PHOTO_SUFFIXES, natural_order
from weed_perception.formats.labels.coco import coco_entries
from weed_perception.formats.labels.labelme import labelme_entry
from weed_perception.formats.labels.masks import mask_entry
from weed_perception.formats.labels.names import NAME_FILES, ClassMap, read_names, read_text
from weed_perception.formats.labels.shapes import Entry, Labels
from weed_perception.formats.labels.yolo import yolo_entry

MAX_FILES = 500_000
MASK_FOLDERS = {"masks", "mask", "labels", "annotations", "segmentationclass"}
_NOT_PHOTOS = {"segmentationobject", "segmentationclassvisualization", "__macosx"}
_SPLITS = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
_MASK_ENDING = re.compile(r"[_-](mask|label|annotation)$", re.IGNORECASE)


class _InSplit(Protocol):
    @property
    def split(self) -> str | None: ...


Split = TypeVar("Split", bound=_InSplit)


def split_named(words: Iterable[str]) -> str | None:
    found = (re.fullmatch(r"([a-z]+)\d*", word.lower()) for word in words)
    return next((_SPLITS[m[1]] for m in found if m and m[1] in _SPLITS), None)


def chosen_split(
    items: list[Split], split: str | None, folder: Path
) -> tuple[list[Split], list[str]]:
    """A folder that holds several splits gives `split`, by default its test or else its val."""
    splits = {item.split for item in items}
    if split and split not in splits:
        raise InputError(f"--split: {folder} has no {split} split")
    if split := split or next((name for name in ("test", "val") if name in splits), None):
        return [item for item in items if item.split == split], [f"scored the {split} split"]
    return items, []


def walk(root: Path) -> list[Path]:
    files: list[Path] = []
    for folder, folders, names in os.walk(root, followlinks=True):
        folders[:] = sorted(f for f in folders if f[0] != "." and f.lower() not in _NOT_PHOTOS)
        files += sorted((Path(folder, name) for name in names if name[0] != "."), key=natural_order)
        if len(files) > MAX_FILES:
            raise InputError(f"{root}: holds more than {MAX_FILES:,} files")
    return files


def is_image(path: Path) -> bool:
    return path.suffix.lower() in PHOTO_SUFFIXES


def is_mask(path: Path, root: Path) -> bool:
    folders = {part.lower() for part in path.relative_to(root).parts[:-1]}
    return is_image(path) and bool(folders & MASK_FOLDERS or _MASK_ENDING.search(path.stem))


def _load_names(root: Path, files: list[Path], classes: ClassMap) -> None:
    """Take class names from inside the folder, or else from beside it if it is one split."""
    beside = [root.absolute().parent / name for name in NAME_FILES if split_named([root.name])]
    found = [file for file in files if file.name.lower() in NAME_FILES]
    for file in found or [file for file in beside if file.is_file()]:
        for key, name in read_names(file).items():
            if classes.names.setdefault(key, name) != name:
                raise InputError(
                    f"{file}: calls {key} '{name}', another file '{classes.names[key]}'"
                )


def _json_entries(files: list[Path], classes: ClassMap) -> list[Entry]:
    entries = []
    for path in (file for file in files if file.suffix.lower() == ".json"):
        try:
            document = json.loads(read_text(path))
        except json.JSONDecodeError as error:
            raise InputError(f"{path}: not valid JSON: {error}") from None
        match document:
            case {"annotations": _, "images": _}:
                entries += coco_entries(path, document, classes)
            case {"shapes": _}:
                entries.append(labelme_entry(path, document, classes))
    return entries


def _whole(class_id: int, size: Size) -> Labels:
    return Labels(size, whole=class_id)


def find_entries(
    root: Path, files: list[Path], photos: list[Path] | None, classes: ClassMap
) -> list[Entry]:
    """`photos` is None for labels of frames that are kept elsewhere."""
    masks = [file for file in files if is_mask(file, root)]
    if (
        photos is None
        and not masks
        and not any(
            f.suffix.lower() in (".json", ".txt") and f.name.lower() not in NAME_FILES
            for f in files
        )
    ):
        masks = [file for file in files if is_image(file)]
    if masks:
        _load_names(root, files, classes)
        return [mask_entry(path, _MASK_ENDING.sub("", path.stem), classes) for path in masks]
    if entries := _json_entries(files, classes):
        return entries
    stems = {photo.stem.lower() for photo in photos or []}
    texts = [f for f in files if f.suffix.lower() == ".txt" and f.name.lower() not in NAME_FILES]
    if texts := [
        f for f in texts if f.stem.lower() in stems or (not photos and f.stem[-1].isdigit())
    ]:
        _load_names(root, files, classes)
        return [yolo_entry(path, classes) for path in texts]
    folders = {photo.parent.name for photo in photos or [] if photo.parent != root}
    if photos and len(folders) > 1 and not folders & {"images", "train", "test"}:
        if unknown := [name for name in sorted(folders) if classes.lookup(name) is None]:
            raise classes.question([*unknown], root)
        return [
            Entry(p, p.name, partial(_whole, classes.require(p.parent.name, p))) for p in photos
        ]
    kinds = "masks/, COCO or LabelMe JSON, YOLO text files, or a folder a class"
    raise InputError(f"{root}: no labels found; looked for {kinds}")
