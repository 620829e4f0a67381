"""Observations and odometry in; schedules and status out."""

import json
import math
import time
from collections.abc import Mapping
from functools import partial
from typing import Any

from weed_perception.formats import messages
from weed_perception.formats.messages import Message
from weed_perception.nodes.base import (
    ANY_PUBLISHER,
    CLOCK_ANSWER,
    CLOCK_QUERY,
    ERROR,
    LATCHED,
    OK,
    WARN,
    SprayerNode,
)
from weed_perception.nodes.controls import Controls
from weed_perception.spraying.camera import Cameras
from weed_perception.spraying.markers import sprayer_markers
from weed_perception.spraying.motion import odometry_from_message
from weed_perception.spraying.planner import ADJUSTABLE, REPLAN_S, Planner
from weed_perception.spraying.schedule import schedule_message
from weed_perception.spraying.signals import QUERY_EVERY_S, ClockWatch
from weed_perception.spraying.status import DISARMED, HOLDING, status_message
from weed_perception.vision.observation import observation_from_message

_STATUS_EVERY_S = _MARKERS_EVERY_S = 0.1


class SprayerPlanner(SprayerNode):
    adjustable = ADJUSTABLE

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._cameras = cameras = Cameras(self.settings)
        self._planner = Planner(self.settings, cameras, self.resolve_topic_name)
        self._commands = self.outlet("sprayer/command", messages.COMMAND)
        self._statuses = self.outlet("sprayer/status", messages.STATUS)
        self._gist, self._told_at, self._frames = ("", ""), -math.inf, 0
        self.listen("odom", messages.ODOMETRY, self._on_odometry, ANY_PUBLISHER)
        self.listen("sprayer/model", messages.STRING, self._on_model, LATCHED)
        for camera in self.settings.cameras:
            set_info, observe = partial(cameras.set_info, camera), partial(self._observe, camera)
            self.listen(f"{camera}/camera_info", messages.CAMERA_INFO, set_info, ANY_PUBLISHER)
            self.follow_observations(camera, observe)
        self.follow_transforms(cameras.add_transforms)
        limit = self.settings.safety.max_clock_offset
        self._clocks_of = {name: ClockWatch(name, limit) for name in self.settings.computers}
        if self._clocks_of:
            self._queries = self.outlet(CLOCK_QUERY, messages.TIME_REFERENCE, ANY_PUBLISHER)
            self.listen(CLOCK_ANSWER, messages.TIME_REFERENCE, self._on_clock, ANY_PUBLISHER)
            self.every(QUERY_EVERY_S, self._query_clocks)
        self._controls = Controls(self, self._planner, self._plan)
        self._markers = self.outlet("sprayer/markers", messages.MARKERS)
        self.every(_MARKERS_EVERY_S, self._draw)
        self._timer = self.every(REPLAN_S, self._plan)

    def _on_odometry(self, message: Message) -> None:
        self._planner.add_odometry(odometry_from_message(message), self.now())

    def _on_model(self, message: Message) -> None:
        model = json.loads(message.data)
        self._planner.set_model("sprayer/model", model["crop"], model["crop_risk"])

    def _observe(self, camera: str, message: Message) -> None:
        self._cameras.set_frame(camera, message.header.frame_id)
        self._planner.observe(camera, observation_from_message(message), self.now())
        self._frames += 1
        if self._frames % self._planner.frames_a_plan == 0:
            self._plan()

    def _query_clocks(self) -> None:
        asked = messages.time_message(self.now())
        self._queries(messages.make(messages.TIME_REFERENCE, time_ref=asked))

    def _on_clock(self, answer: Message) -> None:
        if watch := self._clocks_of.get(answer.source):
            asked, answered = map(messages.seconds, (answer.time_ref, answer.header.stamp))
            watch.add(asked, answered, self.now(), time.monotonic())
            self._judge_clocks()

    def _judge_clocks(self) -> None:
        self._planner.distrusted = {
            camera: objection
            for computer, watch in self._clocks_of.items()
            if (objection := watch.objection(time.monotonic()))
            for camera in self.settings.computers[computer]
        }

    def adjust(self, changes: dict[str, Any]) -> None:
        self._planner.adjust(changes)
        self.get_logger().info(f"changed: {changes}")
        self._plan()

    def _plan(self) -> None:
        self._timer.reset()
        self._controls.update()
        self._judge_clocks()
        now = self.now()
        self._commands(schedule_message(self._planner.plan(now)))
        status = self._planner.status
        changed = status.gist != self._gist
        if changed or abs(now - self._told_at) >= _STATUS_EVERY_S:
            self._statuses(status_message(status, now))
            self._gist, self._told_at = status.gist, now
        if changed:
            self.publish_health()
            self.get_logger().info(self.health()[1])

    def _draw(self) -> None:
        if self._markers.listeners:
            now, views = self.now(), self._cameras.views.values()
            # Most pulses are over before the next picture.
            opened = self._planner.opened_since(now - _MARKERS_EVERY_S)
            flags_at = partial(self._planner.ground_flags, now=now)
            self._markers(sprayer_markers(self.settings, views, flags_at, opened, now))

    def health(self) -> tuple[int, str, Mapping[str, object]]:
        status = self._planner.status
        level = {HOLDING: ERROR, DISARMED: WARN}.get(status.state, WARN if status.reason else OK)
        figures = vars(status) | {"frames": self._frames}
        return level, ": ".join(filter(None, (status.state, status.reason))), figures

    def stop(self) -> None:
        self._planner.arm(False, "the planner is shutting down")
        self._plan()
