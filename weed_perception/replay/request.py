"""What the user asked of a replay, and the recording that results."""

import math
from dataclasses import dataclass
from pathlib import Path

from weed_perception.errors import InputError
from weed_perception.formats.bags import Bag, is_bag
from weed_perception.formats.description import load_settings
from weed_perception.formats.images import files_in
from weed_perception.replay import topics
from weed_perception.replay.bag_recording import (
    BagRecording,
    recorded_settings,
    with_recorded_mounts,
)
from weed_perception.replay.files import VIDEO_SUFFIXES, Photographs, Video
from weed_perception.replay.recording import Recording
from weed_perception.settings import Settings


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES and path.is_file()


@dataclass(frozen=True)
class Request:
    """Without `settings`, a bag's recorded ones apply, or else the defaults."""

    settings: Settings | None = None
    crop: str | None = None
    model: Path | None = None
    image_topics: tuple[str, ...] = ()
    info_topic: str | None = None
    odom_topic: str | None = None
    speed: float | None = None
    latency: float = 0.02
    write_mcap: bool = False
    write_video: bool = False
    threads: int | None = None
    detector: str | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.latency <= 2:
            raise InputError(f"--latency: {self.latency:g} is not from 0 to 2 seconds")
        if self.speed is not None and not (math.isfinite(self.speed) and 0 < self.speed <= 20):
            raise InputError(f"--speed: {self.speed:g} is not above 0 and at most 20 m/s")

    @classmethod
    def of(
        cls,
        config: Path | None,
        crop: str | None,
        model: Path | None,
        image_topic: str,
        odom_topic: str,
    ) -> "Request":
        """From launch arguments, in which empty text means not given."""
        settings = load_settings(config) if config else None
        return cls(
            settings, crop, model, tuple(filter(None, [image_topic])), None, odom_topic or None
        )

    def resolved(self, recorded: Settings | None = None) -> Settings:
        settings = self.settings or recorded or Settings()
        if recorded and not (settings.crop or settings.model or settings.detector):
            settings = settings.with_segmenter(recorded.crop, recorded.model)
            settings = settings.with_named(detector=recorded.detector)
        settings = settings.with_segmenter(self.crop, self.model).with_named(detector=self.detector)
        return settings.changed({"inference.threads": self.threads}) if self.threads else settings

    def open(self, paths: list[Path]) -> Recording:
        """Open one bag, video or folder, or any number of photographs."""
        path = paths[0]
        for missing in (p for p in paths if not p.exists()):
            raise InputError(f"{missing}: no such file or folder")
        if is_bag(path):
            return self._open_bag(Bag(path))
        settings = self.resolved()
        if is_video(path):
            return Video(path, settings)
        if self.speed:
            raise InputError(f"--speed: {path} has no frame times; it applies to videos and bags")
        if path.is_dir():
            inner = [p for p in path.iterdir() if p.name.lower() == "images" and p.is_dir()]
            paths = files_in(path) or [file for folder in inner for file in files_in(folder)]
            if not paths:
                raise InputError(f"{path}: holds no photographs, videos or bags")
        return Photographs(
            path.absolute().name if len(paths) == 1 or path.is_dir() else "photographs",
            paths,
            settings,
        )

    def _open_bag(self, bag: Bag) -> Recording:
        try:
            settings = self.resolved(recorded_settings(bag))
            images = topics.image_topics(bag, settings.cameras, list(self.image_topics))
            settings = with_recorded_mounts(bag, settings, images)
            if self.info_topic and len(images) > 1:
                raise InputError("--info-topic: applies to one camera")
            found = {
                c: topics.info_topic(bag, topic, self.info_topic) for c, topic in images.items()
            }
            infos = {camera: topic for camera, topic in found.items() if topic}
            odometry = None if self.speed else topics.odometry_topic(bag, self.odom_topic)
            return BagRecording(bag, settings, images, infos, odometry)
        except BaseException:
            bag.close()
            raise
