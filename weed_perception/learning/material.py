"""The photographs that a model is trained and judged on, checked before training starts."""

import contextlib
import hashlib
import statistics
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from weed_perception.classes import CLASS_NAMES, FALLOW, PLANTS, Array
from weed_perception.errors import InputError
from weed_perception.formats.images import read_photo
from weed_perception.formats.labels.dataset import LabelledPhoto, read_dataset
from weed_perception.formats.labels.drafts import is_uncorrected
from weed_perception.formats.labels.names import ClassMap
from weed_perception.formats.model_file import Architecture, ModelCard
from weed_perception.learning.model import Model
from weed_perception.vision.duplicates import duplicates_note, is_among, prints
from weed_perception.vision.network_input import fitted

LONG_SIDE_PX = 1152
MIN_PHOTOS, MAX_PHOTOS = 4, 3000
_RUNS = 4

Labelled = tuple[Array, Array]  # RGB and class ids


def held(rgb: Array, side: int = LONG_SIDE_PX) -> Array:
    """At the largest size that training keeps in memory."""
    return fitted(rgb, min(max(rgb.shape), side))


def refuse_test_split(folder: Path) -> None:
    if folder.resolve().name.lower() == "test":
        raise InputError(f"{folder}: is a test split, which must not shape a model")


def photos_in(folder: Path, classes: ClassMap, notes: list[str]) -> list[LabelledPhoto]:
    """A data set's photographs of every split, unless the folder is itself a test split."""
    refuse_test_split(folder)
    photos, skipped = read_dataset(folder, classes)
    notes += skipped
    if (count := sum(photo.split != "test" for photo in photos)) > MAX_PHOTOS:
        raise InputError(f"{folder}: has {count} photographs; the limit is {MAX_PHOTOS}")
    return photos


def hold_out(photos: list[LabelledPhoto]) -> tuple[list[LabelledPhoto], list[LabelledPhoto]]:
    """The last fifth of each quarter: runs, as neighbours often overlap, but from the whole series.

    Alternate runs come first, so that each half of the result spans the series too.
    """
    runs = np.array_split(np.arange(len(photos)), _RUNS if len(photos) >= 5 * _RUNS else 2)
    out = [i for run in runs[::2] + runs[1::2] for i in run[-max(round(len(run) / 5), 1) :]]
    return [p for i, p in enumerate(photos) if i not in out], [photos[i] for i in out]


@dataclass
class Material:
    """`train` has a list for each data set. `val` sets the threshold and measures the risk."""

    crop: str
    credit: str = ""
    train: list[list[Labelled]] = field(default_factory=list)
    val: list[Labelled] = field(default_factory=list)
    unlabelled: list[Array] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    seen: Array = field(default_factory=lambda: prints([]))
    """Prints of the labelled photographs that shape the model, its base's included."""
    _long_sides: list[int] = field(default_factory=list)

    @property
    def photos(self) -> list[Array]:
        return [rgb for photos in self.train for rgb, _ in photos]

    @property
    def long_side_px(self) -> float:
        """Typical of the training photographs as they were taken."""
        return statistics.median(self._long_sides)

    def card(
        self,
        architecture: Architecture,
        side: int,
        stride: int,
        m_per_px: float | None,
        base: Model | None,
    ) -> ModelCard:
        """For a network that sees the photographs, of ground scale `m_per_px`, at `side`."""
        rows, columns = fitted(self.photos[0], side).shape[:2]
        credit = self.credit or f"{len(self.photos)} photographs of {self.crop}"
        return ModelCard(
            **{name: getattr(architecture, name) for name in Architecture.model_fields},
            crop=self.crop,
            input_size=(columns, rows),
            stride=stride,
            m_per_px=m_per_px and m_per_px * self.long_side_px / side,
            training_data=f"{credit}; from a model of {base.card.training_data}"
            if base
            else credit,
        )

    def load(self, photo: LabelledPhoto) -> tuple[Labelled, int]:
        """As it is kept, and its long side as it was taken."""
        rgb, mask = photo.load_mask()
        small = held(rgb)
        kept = cv2.resize(mask, small.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        return (small, kept), max(mask.shape)

    def holds(self, labels: Array, class_id: int) -> bool:
        return bool((labels == class_id).any())

    def digest(self) -> str:
        sha = hashlib.sha256()
        for array in (*(a for photos in self.train for p in photos for a in p), *self.unlabelled):
            sha.update(np.ascontiguousarray(array).data)
        return sha.hexdigest()

    def add_training(self, photos: list[LabelledPhoto], where: object) -> None:
        loaded = []
        for photo in photos:
            pair, long_side = self.load(photo)
            self._long_sides.append(long_side)
            loaded.append(pair)
        present = {c for c in PLANTS.values() if any(self.holds(labels, c) for _, labels in loaded)}
        for class_id in set(PLANTS.values()) - present:
            if self.crop != FALLOW or not present:
                raise InputError(f"{where}: the training labels hold no {CLASS_NAMES[class_id]}")
        if drafts := [photo.name for photo in photos if is_uncorrected(photo.entry.file)]:
            self.notes.append(f"{len(drafts)} labels are uncorrected drafts, such as {drafts[0]}")
        self.train.append(loaded)
        self.seen = np.unique(np.vstack([self.seen, prints([rgb for rgb, _ in loaded])]), axis=0)

    def add_val(self, photos: list[LabelledPhoto]) -> None:
        """Drafts and duplicates would flatter the crop risk, so they are left out."""
        drafts, duplicates = [], []
        for photo in photos:
            pair, _ = self.load(photo)
            if is_uncorrected(photo.entry.file):
                drafts.append(photo.name)
            elif is_among(pair[0], self.seen):
                duplicates.append(photo.name)
            else:
                self.val.append(pair)
        self.notes += [f"{note}; left out" for note in duplicates_note(duplicates, "held-out")]
        if drafts:
            self.notes.append(f"left out {len(drafts)} uncorrected drafts, such as {drafts[0]}")

    def look_for_duplicates(self, test: list[LabelledPhoto]) -> None:
        """Test labels are never read, and a test photograph that cannot be is not our concern."""
        found = []
        for photo in test:
            with contextlib.suppress(InputError):
                found += [photo.name] * is_among(read_photo(photo.path), self.seen)
        self.notes += duplicates_note(found, "test")


def gather(material: Material, folders: list[Path], val_folder: Path | None, mapping: str) -> None:
    """Fill `material` for `train`. A data set with no val split has some photographs held out."""
    val, test = [], []
    if val_folder:
        found = photos_in(val_folder, ClassMap(mapping, material.crop), material.notes)
        val = [photo for photo in found if photo.split != "test"]
    for folder in folders:
        photos = photos_in(folder, ClassMap(mapping, material.crop), material.notes)
        train = [photo for photo in photos if photo.split in (None, "train")]
        own = [] if val_folder else [photo for photo in photos if photo.split == "val"]
        if shared := {p.path.resolve() for p in val} & {p.path.resolve() for p in train}:
            raise InputError(f"--val: {min(shared)} is also a training photograph")
        if (count := len(train) + len(own or val)) < MIN_PHOTOS or len(train) < 2:
            raise InputError(
                f"{folder}: has {count} photographs outside test, {len(train)} to train on; "
                f"`train` takes {MIN_PHOTOS} and 2 or more, and `adapt` takes one"
            )
        if not (val_folder or own) and len(train) >= MIN_PHOTOS:
            train, own = hold_out(train)
            material.notes.append(f"held out {len(own)} photographs of {folder}, for the crop risk")
        material.add_training(train, folder)
        val += own
        test += [photo for photo in photos if photo.split == "test"]
    material.add_val(val)
    material.look_for_duplicates(test)
