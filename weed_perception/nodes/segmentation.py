"""Images in; observations, masks and overlays out."""

import json
import os
import threading
from dataclasses import replace
from functools import partial

import numpy as np

from weed_perception.errors import InputError
from weed_perception.formats import messages
from weed_perception.formats.images import decode_message
from weed_perception.formats.messages import Message
from weed_perception.nodes.base import (
    ANY_PUBLISHER,
    CLOCK_ANSWER,
    CLOCK_QUERY,
    LATCHED,
    PACKED_OBSERVATION,
    Outlet,
)
from weed_perception.nodes.camera_feed import CameraFeed
from weed_perception.nodes.stage import Stage
from weed_perception.observer import Observer
from weed_perception.spraying.camera import Cameras
from weed_perception.vision.observation import Observation, observation_message
from weed_perception.vision.overlay import draw_overlay
from weed_perception.vision.unsure_frames import UnsureFrames


class Segmentation(Stage):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._cameras = cameras = Cameras(self.settings)
        self._observer = Observer(self.settings, cameras)
        # The first run takes as long as several frames.
        blank = np.zeros((*self._observer.segmenter.card.input_size[::-1], 3), np.uint8)
        self._observer.segmenter.segment(blank)
        wanted, self._unsure = self.settings.as_applied, None
        if wanted.folder and wanted.unsure_frames:
            self._unsure = UnsureFrames(wanted.folder / "unsure", wanted.unsure_frames)
        self._keeping = threading.Lock()
        self._outlets = {}
        for camera in self.settings.cameras:
            self._outlets[camera] = (
                self.outlet(f"{camera}/observation", messages.OBSERVATION),
                self.outlet(f"{camera}/mask", messages.IMAGE),
                self.outlet(f"{camera}/overlay", messages.IMAGE),
            )
            set_info = partial(cameras.set_info, camera)
            self.listen(f"{camera}/camera_info", messages.CAMERA_INFO, set_info, ANY_PUBLISHER)
            self.topics[camera] = CameraFeed(self, camera, 3, partial(self.offer, camera)).topic
        self.follow_transforms(cameras.add_transforms)
        self._packed: dict[str, Outlet] = {}
        if "computer" in self.options:
            for camera in self.settings.cameras:
                self._packed[camera] = self.outlet(f"{camera}/{PACKED_OBSERVATION}", messages.BYTES)
            self._answers = self.outlet(CLOCK_ANSWER, messages.TIME_REFERENCE, ANY_PUBLISHER)
            self.listen(CLOCK_QUERY, messages.TIME_REFERENCE, self._tell_time, ANY_PUBLISHER)
        identity = json.dumps(self._observer.segmenter.identity())
        self.outlet("sprayer/model", messages.STRING, LATCHED)(
            messages.make(messages.STRING, data=identity)
        )

    def workers(self) -> int:
        cores = len(os.sched_getaffinity(0))
        return max(min(cores // self.settings.inference.threads, len(self.settings.cameras)), 1)

    def _tell_time(self, query: Message) -> None:
        header = messages.header(self.now(), "")
        self._answers(replace(query, header=header, source=self.options["computer"]))

    def _send(self, camera: str, observation: Observation, header: Message) -> None:
        message = observation_message(observation, header)
        if camera in self._packed:
            self._packed[camera](messages.packed(message))
        self._outlets[camera][0](message)

    def process(self, camera: str, message: Message) -> None:
        _, masks, overlays = self._outlets[camera]
        header, stamp = message.header, messages.seconds(message.header.stamp)
        self._cameras.set_frame(camera, header.frame_id)
        try:
            rgb = decode_message(message)
            observation = self._observer.observe(camera, rgb, stamp)
        except InputError as error:
            self._send(camera, self._observer.segmenter.unreadable(stamp, error), header)
            raise
        self._send(camera, observation, header)
        if masks.listeners:
            masks(messages.image_message(header, observation.classes))
        if overlays.listeners:
            overlays(messages.image_message(header, draw_overlay(rgb, observation.classes)))
        if self._unsure:
            try:
                with self._keeping:
                    self._unsure.offer(camera, rgb, observation)
            except (InputError, OSError) as error:
                self.get_logger().error(
                    f"a frame was not kept: {error}", throttle_duration_sec=30.0
                )

    def stop(self) -> None:
        super().stop()
        if self._unsure:
            self._unsure.close()
