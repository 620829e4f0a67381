"""Keeps the frames that the model was least sure of, as photographs to label or to adapt on."""

import re
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from weed_perception.classes import Array
from weed_perception.formats.background import Background
from weed_perception.formats.images import jpeg
from weed_perception.formats.results import result_file
from weed_perception.vision.observation import Observation

_SURE = 200
_ONE_IN_S = 2.0  # of each camera, since neighbouring frames show the same plants
_SAME_PICTURE = 4  # mean difference of thumbnails
_OURS = re.compile(r"doubt\d{5}-\w+-\d+\.jpg")


@dataclass(frozen=True)
class _Candidate:
    name: str
    rgb: Array


class UnsureFrames:
    """A file's name begins with its doubt, so the folder is its own index, even after a restart."""

    def __init__(self, folder: Path, count: int) -> None:
        self._folder, self._count, self._writing = folder, count, Background(8)
        self._names = sorted(p.name for p in folder.glob("*") if _OURS.fullmatch(p.name))
        self._best: dict[str, tuple[float, _Candidate]] = {}
        self._last_kept: dict[str, Array] = {}

    def offer(self, camera: str, rgb: Array, observation: Observation) -> None:
        """Raises the error of an earlier write."""
        stamp, unfamiliar = observation.stamp, observation.hold_reason.startswith("unfamiliar")
        if camera in self._best and abs(stamp - self._best[camera][0]) >= _ONE_IN_S:
            self._keep(camera)
        if observation.hold_reason and not unfamiliar:
            return  # dark, glaring or blurred: nothing to learn from
        doubt = float(np.mean(observation.confidence[::4, ::4] < _SURE)) + unfamiliar
        name = f"doubt{round(10_000 * doubt):05d}-{camera}-{abs(round(1000 * stamp))}.jpg"
        since, best = self._best.get(camera, (stamp, None))
        if best is None or name > best.name:
            self._best[camera] = since, _Candidate(name, rgb)

    def _keep(self, camera: str) -> None:
        _, candidate = self._best.pop(camera)
        if len(self._names) >= self._count and candidate.name <= self._names[-self._count]:
            return
        thumbnail = cv2.resize(candidate.rgb[::4, ::4], (32, 24), interpolation=cv2.INTER_AREA)
        last, self._last_kept[camera] = self._last_kept.get(camera), thumbnail
        if last is not None and cv2.absdiff(last, thumbnail).mean() < _SAME_PICTURE:
            return  # the robot stands still
        names = sorted({*self._names, candidate.name})
        self._names, dropped = names[-self._count :], names[: -self._count]
        self._writing.submit(self._write, candidate, dropped)

    def _write(self, candidate: _Candidate, dropped: list[str]) -> None:
        with result_file(self._folder / candidate.name, force=True) as scratch:
            scratch.write_bytes(jpeg(candidate.rgb, 95))
        for name in dropped:
            (self._folder / name).unlink(missing_ok=True)

    def close(self) -> None:
        for camera in [*self._best]:
            self._keep(camera)
        self._writing.close()
