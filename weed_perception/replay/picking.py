"""Frames from a folder, video or bag: a spread of them, and those most worth labelling."""

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from weed_perception.classes import FALLOW, SOIL, Array
from weed_perception.errors import InputError
from weed_perception.formats.bags import is_bag
from weed_perception.replay.recording import Picture
from weed_perception.replay.request import Request
from weed_perception.vision.detection import find_plants
from weed_perception.vision.duplicates import is_among, prints
from weed_perception.vision.network_input import fitted, network_inputs
from weed_perception.vision.segmenter import Segmenter
from weed_perception.vision.view_quality import view_fault

MAX_CANDIDATES = 400


@dataclass
class Frames:
    """Frames that cannot be read, or that are dark, blurred or covered, are passed over."""

    path: Path
    topics: tuple[str, ...] = ()
    notes: list[str] = field(default_factory=list)

    def _pictures(self) -> Iterator[tuple[Picture, int]]:
        """Each with the number of frames, or 0 if that is unknown."""
        # Frames need no odometry, and a speed spares the choice between its topics.
        request = Request(None, FALLOW, None, self.topics, speed=1 if is_bag(self.path) else None)
        with request.open([self.path]) as recording:
            for picture in recording.pictures():
                yield picture, recording.frames

    def named(self, names: Container[str]) -> Iterator[tuple[str, Array]]:
        return ((p.name, p.pixels()) for p, _ in self._pictures() if p.name in names)

    def spread(self, most: int) -> Iterator[tuple[str, Array]]:
        """Up to `most`, evenly spaced."""
        faults, tried = [], 0
        for index, (picture, count) in enumerate(self._pictures()):
            if tried == most or index * most < tried * count:
                continue
            tried += 1
            try:
                rgb = picture.pixels()
                fault = view_fault(network_inputs(fitted(rgb, 480), 1)["thumbnail"][0])
            except InputError as error:
                fault = str(error)
            if fault:
                faults.append(f"{picture.name} ({fault})")
            else:
                yield picture.name, rgb
        if len(faults) == tried:
            raise InputError(": ".join([str(self.path), "has no usable frame", *faults[:1]]))
        self.notes += [f"passed over {len(faults)} frames, such as {fault}" for fault in faults[:1]]


def _representatives(described: Array, worth: Array, count: int) -> list[int]:
    """Greedy facility location: each pick is the worthy frame that best stands for those that
    earlier picks do not."""
    scaled = (described - described.mean(0)) / (described.std(0) + 1e-6)
    distances = cdist(scaled, scaled)
    likeness = np.exp(-distances / (np.median(distances) + 1e-6))
    covered, picks = np.zeros(len(worth)), list[int]()
    for _ in range(min(count, len(worth))):
        gains = worth * (likeness - covered).clip(0).sum(axis=1)
        gains[picks] = -1
        picks.append(int(gains.argmax()))
        covered = np.maximum(covered, likeness[picks[-1]])
    return picks


def most_worth_labelling(
    frames: Frames, segmenter: Segmenter, count: int, progress: Callable[[int, int], object]
) -> list[str]:
    """Frames that differ from each other, with many plants and much doubt about them. Repeats,
    and photographs that the model was trained on, teach nothing."""
    names, described, worth, known = [], [], [], segmenter.seen
    for done, (name, rgb) in enumerate(frames.spread(MAX_CANDIDATES), 1):
        progress(done, MAX_CANDIDATES)
        if is_among(rgb, known):
            continue
        known = np.vstack([known, prints([rgb])])
        observation = segmenter.segment(rgb)
        sureness = observation.confidence[observation.classes != SOIL] / 255
        doubt = 1 - sureness.mean() if sureness.size else 0
        names.append(name)
        described.append(segmenter.describe(rgb).mean(axis=0))
        worth.append(np.log(1.1 + len(find_plants(observation))) * (0.25 + doubt))
    if not names:
        raise InputError(f"{frames.path}: the model was already trained on every frame")
    return [names[i] for i in _representatives(np.array(described), np.array(worth), count)]
