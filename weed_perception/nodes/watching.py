"""A node that runs a model on each camera's images."""

import json
import os
import threading
from dataclasses import replace
from functools import partial

import numpy as np

from weed_perception.classes import Array
from weed_perception.errors import InputError
from weed_perception.formats import messages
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
from weed_perception.settings import Settings
from weed_perception.spraying.camera import Cameras
from weed_perception.vision.observation import Observation, observation_message
from weed_perception.vision.overlay import draw_overlay
from weed_perception.vision.unsure_frames import UnsureFrames


class Watch:
    """Feeds `node` its cameras' images, and observes them with the model that `settings` names."""

    def __init__(self, node: Stage, settings: Settings) -> None:
        self._cameras = cameras = Cameras(settings)
        self._observer = Observer(settings, cameras)
        self.model = self._observer.model
        # The first run takes as long as several frames.
        self.model.segment(np.zeros((*self.model.card.input_size[::-1], 3), np.uint8))
        for camera in settings.cameras:
            set_info = partial(cameras.set_info, camera)
            node.listen(f"{camera}/camera_info", messages.CAMERA_INFO, set_info, ANY_PUBLISHER)
            node.topics[camera] = CameraFeed(node, camera, 3, partial(node.offer, camera)).topic
        node.follow_transforms(cameras.add_transforms)
        cores = len(os.sched_getaffinity(0))
        node.start_workers(min(cores // settings.inference.threads, len(settings.cameras)))

    def look(self, camera: str, message: Message) -> tuple[Array, Observation]:
        self._cameras.set_frame(camera, message.header.frame_id)
        rgb, whole = self._observer.decode(camera, message)
        return rgb, self._observer.observe(
            camera, rgb, messages.seconds(message.header.stamp), whole
        )

    def close(self) -> None:
        pass


class SprayWatch(Watch):
    """The one that the planner sprays by. It publishes observations, masks and overlays."""

    def __init__(self, node: Stage, settings: Settings) -> None:
        super().__init__(node, settings)
        self._node = node
        wanted, self._unsure = settings.as_applied, None
        if wanted.folder and wanted.unsure_frames:
            self._unsure = UnsureFrames(wanted.folder / "unsure", wanted.unsure_frames)
        self._keeping = threading.Lock()
        self._outlets = {
            camera: (
                node.outlet(f"{camera}/observation", messages.OBSERVATION),
                node.outlet(f"{camera}/mask", messages.IMAGE),
                node.outlet(f"{camera}/overlay", messages.IMAGE),
            )
            for camera in settings.cameras
        }
        self._packed: dict[str, Outlet] = {}
        if "computer" in node.options:
            for camera in settings.cameras:
                self._packed[camera] = node.outlet(f"{camera}/{PACKED_OBSERVATION}", messages.BYTES)
            self._answers = node.outlet(CLOCK_ANSWER, messages.TIME_REFERENCE, ANY_PUBLISHER)
            node.listen(CLOCK_QUERY, messages.TIME_REFERENCE, self._tell_time, ANY_PUBLISHER)
        identity = messages.make(messages.STRING, data=json.dumps(self.model.identity()))
        node.outlet("sprayer/model", messages.STRING, LATCHED)(identity)

    def _tell_time(self, query: Message) -> None:
        header = messages.header(self._node.now(), "")
        self._answers(replace(query, header=header, source=self._node.options["computer"]))

    def _send(self, camera: str, observation: Observation, header: Message) -> None:
        message = observation_message(observation, header)
        if camera in self._packed:
            self._packed[camera](messages.packed(message))
        self._outlets[camera][0](message)

    def look(self, camera: str, message: Message) -> tuple[Array, Observation]:
        (_, masks, overlays), header = self._outlets[camera], message.header
        try:
            rgb, observation = super().look(camera, message)
        except InputError as error:
            self._send(camera, self.model.unreadable(messages.seconds(header.stamp), error), header)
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
                self._node.get_logger().error(
                    f"a frame was not kept: {error}", throttle_duration_sec=30.0
                )
        return rgb, observation

    def close(self) -> None:
        if self._unsure:
            self._unsure.close()
