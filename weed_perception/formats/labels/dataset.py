"""Labelled photographs: the one reader behind `evaluate` and `train`."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np

from weed_perception.classes import Array
from weed_perception.errors import InputError
from weed_perception.formats.images import open_upright, photo_pixels
from weed_perception.formats.labels.discovery import (
    MASK_FOLDERS,
    find_entries,
    is_image,
    is_mask,
    split_named,
    walk,
)
from weed_perception.formats.labels.names import ClassMap
from weed_perception.formats.labels.shapes import Drawing, Entry, Labels

_ROLE_FOLDERS = MASK_FOLDERS | {"images", "jpegimages"}
_CLEARLY_GREENER = 4.0  # grey levels of excess green


@dataclass(frozen=True)
class LabelledPhoto:
    name: str
    path: Path
    entry: Entry
    split: str | None

    def load(self) -> tuple[Array, Labels]:
        """The upright photograph as RGB, and its labels to match."""
        image, rotation_tag = open_upright(self.path)
        rgb = photo_pixels(image, self.path)
        return rgb, labels_for(self.entry, rgb, rotation_tag)

    def load_mask(self) -> tuple[Array, Array]:
        rgb, labels = self.load()
        if labels.mask is None:
            raise InputError(
                f"{self.entry.file}: plants need masks or polygons here, not boxes or folders"
            )
        return rgb, labels.mask


def labels_for(entry: Entry, rgb: Array, rotation_tag: int = 1) -> Labels:
    """Some tools label the photograph as it is shown, and some as it is stored."""
    size = rgb.shape[1], rgb.shape[0]
    saved = entry.read(size)
    ways = [saved] if entry.upright or rotation_tag == 1 else [saved.turned(rotation_tag), saved]
    fitting = [labels for labels in ways if labels.size == size]
    if not fitting:
        sizes = "the labels are {}x{} but the photograph is {}x{}".format(*saved.size, *size)
        raise InputError(f"{entry.file}: {sizes}")
    if len(fitting) == 2 and saved.plants().any():
        # Sizes cannot tell a half turn, but plants are greener than soil.
        green = rgb @ np.array([-1, 2, -1], np.int16)
        turned, as_saved = (float(green[labels.plants()].mean()) for labels in fitting)
        return fitting[as_saved > turned + _CLEARLY_GREENER]
    return fitting[0]


def _place(path: Path, root: Path) -> set[str]:
    return {part.lower() for part in path.relative_to(root).parts[:-1]} - _ROLE_FOLDERS


def _photo_of(entry: Entry, root: Path, by_name: dict[str, list[Path]]) -> Path | None:
    name = PureWindowsPath(entry.name)
    near = _place(entry.file, root) | {part.lower() for part in name.parts[:-1]}
    near |= (
        set(re.split("[_.]", entry.file.stem.lower())) if entry.file.suffix == ".json" else set()
    )

    def kinship(photo: Path) -> tuple[int, int]:
        return len(near & _place(photo, root)), -len(_place(photo, root) - near)

    ranked = sorted(by_name[name.name.lower()], key=kinship, reverse=True)
    if len(ranked) > 1 and kinship(ranked[0]) == kinship(ranked[1]):
        both = f"{ranked[0].name} and {ranked[1].name}"
        raise InputError(
            f"{entry.file}: fits both {both}; put the extension in its name, or rename one"
        )
    return ranked[0] if ranked else None


def _root(folder: Path) -> Path:
    """Given `images` or `images/test`, the labels are in a folder beside `images`."""
    for images in (folder, folder.parent) if split_named([folder.name]) else (folder,):
        if images.name.lower() == "images" and any(
            path.name.lower() in MASK_FOLDERS for path in images.parent.iterdir()
        ):
            return images.parent
    return folder


def read_dataset(folder: Path, classes: ClassMap) -> tuple[list[LabelledPhoto], list[str]]:
    """Pair photographs with labels. The notes say what was left out."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    folder = folder.absolute()
    root = _root(folder)
    files = walk(root)
    photos = [file for file in files if is_image(file) and not is_mask(file, root)]
    if not photos:
        raise InputError(f"{folder}: holds no photographs")
    by_name = defaultdict(list)
    for photo in photos:
        by_name[photo.name.lower()].append(photo)
        by_name[photo.stem.lower()].append(photo)

    entries: dict[Path, Entry] = {}
    for entry in find_entries(root, files, photos, classes):
        found = _photo_of(entry, root, by_name)
        if found is None:
            raise InputError(f"{entry.file}: there is no photograph '{entry.name}'")
        if found in entries:
            raise InputError(
                f"{found}: is labelled twice, in {entries[found].file} and {entry.file}"
            )
        entries[found] = entry
    if any(entry.file.suffix.lower() == ".txt" for entry in entries.values()):
        for photo in photos:  # YOLO writes no file for a photograph of bare soil
            entries.setdefault(photo, Entry(photo, photo.name, lambda size: Drawing(size).labels()))

    wanted = [photo for photo in photos if photo.is_relative_to(folder)]
    labelled = []
    for photo in filter(entries.__contains__, wanted):
        relative, file = photo.relative_to(folder), entries[photo].file
        words = [*relative.parts[:-1], *(file.stem.split("_") if "instances" in file.stem else [])]
        labelled.append(LabelledPhoto(str(relative), photo, entries[photo], split_named(words)))
    if not labelled:
        raise InputError(f"{folder}: none of its photographs has labels")
    skipped = [photo.name for photo in wanted if photo not in entries]
    return labelled, [
        f"{len(skipped)} photographs have no labels, such as {name}" for name in skipped[:1]
    ]


def read_pair(photo: Path, labels: Path, classes: ClassMap) -> LabelledPhoto:
    """One photograph with its mask, or with a JSON file that outlines its plants."""
    for missing in (path for path in (photo, labels) if not path.is_file()):
        raise InputError(f"{missing}: no such file")
    entries = find_entries(labels.parent, [labels], None, classes)
    if len(entries) > 1:
        entries = [entry for entry in entries if PureWindowsPath(entry.name).stem == photo.stem]
    if len(entries) != 1:
        raise InputError(f"{labels}: does not label exactly one photograph called {photo.name}")
    return LabelledPhoto(photo.name, photo, entries[0], None)


def read_frame_labels(folder: Path, classes: ClassMap) -> dict[int, Entry]:
    """Labels for frames of a recording, each named by the frame's index, as `run` names masks."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    by_index: dict[int, Entry] = {}
    for entry in find_entries(folder, walk(folder), None, classes):
        index = re.search(r"(\d+)(\.[a-zA-Z]+)?$", entry.name)
        if not index or by_index.setdefault(int(index[1]), entry) is not entry:
            raise InputError(f"{entry.file}: '{entry.name}' must end in a frame's index, used once")
    return by_index
