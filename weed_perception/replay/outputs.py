"""The files that a run writes as it goes."""

import json
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np

from weed_perception.classes import Array
from weed_perception.errors import InputError
from weed_perception.formats import messages
from weed_perception.formats.background import Background
from weed_perception.formats.bag_writer import BagWriter
from weed_perception.formats.images import jpeg
from weed_perception.pipeline import Frame
from weed_perception.replay.recording import Picture
from weed_perception.replay.request import Request
from weed_perception.replay.weed_samples import WeedSamples
from weed_perception.spraying.status import Status, status_message
from weed_perception.spraying.valves import ValveState, valves_message
from weed_perception.vision.detection import plants_message
from weed_perception.vision.fractal import fractal_message
from weed_perception.vision.observation import Observation
from weed_perception.vision.overlay import draw_overlay

_MASKS_IN_FLIGHT = 4


def _write_mask(path: Path, observation: Observation) -> None:
    path.write_bytes(cv2.imencode(".png", observation.source_mask())[1])


class OverlayVideo:
    """The frame rate is that of the first two frames."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._first: tuple[float, Array] | None = None
        self._video: cv2.VideoWriter | None = None

    def add(self, stamp: float, rgb: Array) -> None:
        if self._first is None:
            self._first = stamp, rgb
            return
        if self._video is None:
            self._start(1 / max(stamp - self._first[0], 1 / 240))
        self._write(rgb)

    def _start(self, rate: float) -> None:
        assert self._first
        rows, columns = self._first[1].shape[:2]
        self._size = columns + columns % 2, rows + rows % 2
        codec = cv2.VideoWriter.fourcc(*"mp4v")
        self._video = cv2.VideoWriter(str(self._path), codec, max(round(rate, 2), 1), self._size)
        if not self._video.isOpened():
            raise InputError("--video: this OpenCV cannot write MPEG-4")
        self._write(self._first[1])

    def _write(self, rgb: Array) -> None:
        assert self._video
        self._video.write(cv2.cvtColor(cv2.resize(rgb, self._size), cv2.COLOR_RGB2BGR))

    def close(self) -> None:
        if self._first and not self._video:
            self._start(1)
        if self._video:
            self._video.release()


class Outputs(ExitStack):
    def __init__(self, folder: Path, request: Request, cameras: list[str], nozzles: int) -> None:
        super().__init__()
        self._masks, self._video_camera, self._nozzles = folder / "masks", cameras[0], nozzles
        self._masks.mkdir()
        self._lines = self.enter_context((folder / "frames.jsonl").open("w"))
        self._writing = Background(_MASKS_IN_FLIGHT)
        self._bag = BagWriter(folder / "results") if request.write_mcap else None
        self._video = OverlayVideo(folder / "overlay.mp4") if request.write_video else None
        self._samples = WeedSamples(folder)
        for output in (self._bag, self._video, self._samples, self._writing):
            if output:
                self.callback(output.close)

    def add_frame(self, picture: Picture, rgb: Array, frame: Frame, now: float) -> None:
        observation = frame.observation
        self._writing.submit(_write_mask, self._masks / f"{picture.name}.png", observation)
        self._samples.add(rgb, frame, picture.pixels)
        line = {
            "name": picture.name,
            "stamp": picture.stamp,
            "camera": picture.camera,
            "detections": [
                {"label": p.label, "score": p.score, "box": p.box} for p in frame.plants
            ],
            "fractal_dimension": {name: f.dimension for name, f in frame.fractals.items()},
            "fractal_fit": {name: f.fit for name, f in frame.fractals.items()},
            "cover": {name: f.cover for name, f in frame.fractals.items()},
            "hold": observation.hold_reason or None,
        }
        print(json.dumps(line), file=self._lines)
        if not (self._bag or self._video):
            return
        overlay = draw_overlay(rgb, observation.classes)
        if self._video and picture.camera == self._video_camera:
            self._video.add(picture.stamp, overlay)
        if self._bag:
            header = (
                picture.message.header
                if picture.message
                else messages.header(picture.stamp, picture.camera)
            )
            data = np.frombuffer(jpeg(overlay), np.uint8)
            for topic, message in {
                "mask": messages.image_message(header, observation.classes),
                "overlay/compressed": messages.make(
                    messages.COMPRESSED_IMAGE, header=header, format="jpeg", data=data
                ),
                "detections": plants_message(frame.plants, header),
                "fractal": fractal_message(frame.fractals, header),
            }.items():
                self._bag.write(f"replay/{picture.camera}/{topic}", now, message)

    def add_valves(self, state: ValveState) -> None:
        if self._bag:
            self._bag.write(
                "replay/sprayer/valves", state.stamp, valves_message(state, self._nozzles)
            )

    def add_status(self, status: Status, now: float) -> None:
        if self._bag:
            self._bag.write("replay/sprayer/status", now, status_message(status, now))
