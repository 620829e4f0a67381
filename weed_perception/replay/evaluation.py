"""Segmenters and detectors against labels."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from weed_perception.classes import CROP, FALLOW, PLANTS, SOIL, WEED, Array
from weed_perception.errors import InputError
from weed_perception.formats.labels.dataset import labels_for, read_dataset, read_frame_labels
from weed_perception.formats.labels.discovery import chosen_split
from weed_perception.formats.labels.names import ClassMap
from weed_perception.formats.labels.shapes import Labels
from weed_perception.observer import Observer
from weed_perception.replay.recording import Recording
from weed_perception.scoring.boxes import BoxScore
from weed_perception.scoring.gallery import Gallery
from weed_perception.scoring.masks import MaskScore, share
from weed_perception.settings import Settings
from weed_perception.spraying.camera import Cameras
from weed_perception.vision.detection import find_plants
from weed_perception.vision.duplicates import duplicates_note, is_among

_SMALLEST_PLANT_SHARE = 0.001


@dataclass(frozen=True)
class Case:
    name: str
    rgb: Array
    labels: Labels
    camera: str | None = None


@dataclass(frozen=True)
class Cases:
    count: int
    items: Iterable[Case]
    notes: list[str]


def dataset_cases(folder: Path, classes: ClassMap, split: str | None = None) -> Cases:
    photos, skipped = read_dataset(folder, classes)
    photos, notes = chosen_split(photos, split, folder)
    return Cases(len(photos), (Case(p.name, *p.load()) for p in photos), skipped + notes)


def recording_cases(recording: Recording, folder: Path, classes: ClassMap) -> Cases:
    entries = read_frame_labels(folder, classes)

    def cases() -> Iterator[Case]:
        for index, picture in enumerate(recording.pictures()):
            if entry := entries.pop(index, None):
                rgb = picture.pixels()
                yield Case(picture.name, rgb, labels_for(entry, rgb), picture.camera)
            if not entries:
                return
        index, entry = min(entries.items())
        raise InputError(f"{entry.file}: {recording.name} has no frame {index}")

    return Cases(len(entries), cases(), recording.notes)


class Evaluation:
    """One model's scores. Masks are compared at the photograph's own size."""

    def __init__(self, settings: Settings, recording: Recording | None = None) -> None:
        cameras = Cameras(settings)
        for calibration in recording.calibrations if recording else []:
            cameras.set_info(*calibration)
        self.observer = Observer(settings, cameras)
        self.by_photo: dict[str, float | None] = {}
        self.gallery = Gallery()
        self._masks, self._boxes = MaskScore(), BoxScore()
        self.duplicates: list[str] = []
        self._kinds: set[str] = set()
        self._right = self._held = 0

    def add(self, case: Case) -> None:
        observation, labels = self.observer.observe(case.camera or "", case.rgb, 0), case.labels
        if is_among(case.rgb, self.observer.model.seen):
            self.duplicates.append(case.name)
        if self.observer.model.crop == FALLOW:
            labels = labels.all_weeds()
        self._held += bool(observation.hold_reason)
        plants, detector = observation.plants or find_plants(observation), self.observer.detector
        if detector is self.observer.model:
            self._boxes.add_detections(labels.boxes, case.rgb, observation, detector.card)
        else:
            self._boxes.add(labels.boxes, plants)
        self.by_photo[case.name] = None
        if labels.whole is not None:
            cover = {c: np.mean(observation.classes == c) for c in PLANTS.values()}
            commonest = max(cover, key=cover.__getitem__)
            is_right = labels.whole == (
                commonest if cover[commonest] > _SMALLEST_PLANT_SHARE else SOIL
            )
            self._right += is_right
            self.by_photo[case.name] = float(is_right)
            self._kinds.add("whole")
        elif labels.mask is None or detector is self.observer.model:
            alone = BoxScore()
            alone.add(labels.boxes, plants)
            self.by_photo[case.name] = alone.figures()["map50"]
            self._kinds.add("boxes")
        else:
            called = observation.source_mask()
            score = MaskScore.of(labels.mask, called)
            self._masks += score
            self.by_photo[case.name] = score.miou
            self.gallery.offer_errors(case.name, case.rgb, labels.mask, called)

    @property
    def measure(self) -> str:
        """What `by_photo` holds."""
        return "accuracy" if "whole" in self._kinds else "map50" if self._kinds else "miou"

    def figures(self) -> dict[str, Any]:
        count = len(self.by_photo)
        figures = {
            "photographs": count,
            "held": self._held,
            "duplicates": self.duplicates,
            "model": self.observer.model.identity(),
        }
        if self.measure == "accuracy":
            return figures | {"accuracy": share(self._right, count)}
        return (
            figures
            | (self._masks.figures() if self.measure == "miou" else {})
            | self._boxes.figures()
        )

    def looks_swapped(self) -> bool:
        matrix = self._masks.confusion
        return bool(
            matrix[CROP, WEED] > matrix[CROP, CROP] and matrix[WEED, CROP] > matrix[WEED, WEED]
        )


def evaluate(
    cases: Cases, models: list[Evaluation], progress: Callable[[int, int], object] = lambda *_: None
) -> dict[str, Any]:
    """The first model's figures; with a second, also that one's and the comparison."""
    for done, case in enumerate(cases.items, 1):
        for model in models:
            model.add(case)
        progress(done, cases.count)
    first, *others = models
    notes = cases.notes + first.observer.notes() + duplicates_note(first.duplicates, "scored")
    if first.looks_swapped():
        notes.append(
            "crop and weed look swapped; if the labels' ids differ from ours, give --classes"
        )
    figures = first.figures() | {"notes": notes}
    for second in others:
        from weed_perception.scoring.comparison import compare_paired  # SciPy is slow to import

        pairs = {name: (a, second.by_photo[name]) for name, a in first.by_photo.items()}
        known = [(a, b) for a, b in pairs.values() if a is not None and b is not None]
        comparison = compare_paired([a for a, _ in known], [b for _, b in known])
        figures["other"] = second.figures()
        figures["comparison"] = {"measure": first.measure, **comparison, "by_photo": pairs}
    return figures
