"""Photographs and videos as recordings."""

import os
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2

from weed_perception.errors import InputError
from weed_perception.formats.images import read_photo
from weed_perception.replay.recording import Event, Picture, Recording, frame_name
from weed_perception.settings import Settings

VIDEO_SUFFIXES = {".mp4", ".mov", ".avi", ".mkv", ".m4v", ".webm", ".mpg", ".mpeg", ".mts"}


def distinct_names(paths: list[Path]) -> list[str]:
    """Each file's stem, or more of its name where stems clash, even only in letter case."""
    stems = Counter(path.stem.lower() for path in paths)
    names: dict[str, str] = {}
    for path in paths:
        name = base = path.stem if stems[path.stem.lower()] == 1 else path.name
        count = 1
        while name.lower() in names:
            count += 1
            name = f"{base}-{count}"
        names[name.lower()] = name
    return list(names.values())


class Photographs(Recording):
    """They have no clock, so each is stamped with its index."""

    def __init__(self, name: str, paths: list[Path], settings: Settings) -> None:
        super().__init__(name, settings, len(paths))
        self._paths = paths

    def events(self) -> Iterator[tuple[float, Event]]:
        for index, (path, name) in enumerate(
            zip(self._paths, distinct_names(self._paths), strict=True)
        ):
            yield (
                index,
                Picture(name, self.settings.cameras[0], float(index), partial(read_photo, path)),
            )


class Video(Recording):
    def __init__(self, path: Path, settings: Settings) -> None:
        os.environ.setdefault(
            "OPENCV_FFMPEG_LOGLEVEL", "-8"
        )  # its complaints are not ours to print
        self._video = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
        if not self._video.isOpened():
            raise InputError(f"{path}: not a video that can be read")
        self._video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        super().__init__(
            path.name, settings, max(int(self._video.get(cv2.CAP_PROP_FRAME_COUNT)), 0)
        )

    def events(self) -> Iterator[tuple[float, Event]]:
        index, stamp = 0, -1.0
        period = 1 / (self._video.get(cv2.CAP_PROP_FPS) or 30)
        while (read := self._video.read())[0]:
            # Some containers give no time for their last frames.
            told = self._video.get(cv2.CAP_PROP_POS_MSEC) / 1000
            stamp = told if told > stamp else stamp + period
            pixels = partial(cv2.cvtColor, read[1], cv2.COLOR_BGR2RGB)
            yield stamp, Picture(frame_name(index), self.settings.cameras[0], stamp, pixels)
            index += 1
        if index < self.frames:
            self.notes.append(f"the video ended after {index} of the {self.frames} frames it lists")

    def close(self) -> None:
        self._video.release()
