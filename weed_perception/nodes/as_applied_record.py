"""Writes the as-applied record as the robot drives, in a process that no valve waits for."""

import math
import time
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from weed_perception.errors import InputError
from weed_perception.formats import messages
from weed_perception.formats.background import Background
from weed_perception.formats.journal import Journal
from weed_perception.formats.messages import Message
from weed_perception.nodes.base import ANY_PUBLISHER, ERROR, LOSSLESS, OK, WARN, SprayerNode
from weed_perception.spraying.as_applied.entry import Entry
from weed_perception.spraying.as_applied.logbook import Logbook, fix_from_message
from weed_perception.spraying.camera import Cameras
from weed_perception.spraying.motion import odometry_from_message
from weed_perception.spraying.status import status_from_message
from weed_perception.spraying.valves import ValveState, valves_from_message
from weed_perception.vision.observation import observation_from_message

_DRIVER_SILENCE_S, _GNSS_SILENCE_S = 1.2, 5.0
_NEARLY_FULL = 0.9


class AsAppliedRecord(SprayerNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        settings, self._wanted = self.settings, self.settings.as_applied
        if not self._wanted.folder:
            raise InputError("as_applied.folder: is not set")
        self._journal = Journal(self._wanted.folder, 1e6 * self._wanted.max_megabytes)
        self._writing = Background(100)  # a card may take seconds to sync, and odometry goes on
        self._cameras = Cameras(settings)
        self._logbook = Logbook(settings, self._cameras, settings.valve.output, self._on_entry)
        self._valves, self._fixed_at = ValveState(0, frozenset()), -math.inf
        self._disk_fault = self._gnss_fault = ""
        self.listen("odom", messages.ODOMETRY, self._on_odometry, ANY_PUBLISHER)
        self.listen("sprayer/valves", messages.VALVES, self._on_valves, LOSSLESS)
        self.listen("sprayer/status", messages.STATUS, self._on_status, LOSSLESS)
        self.listen(self._wanted.gnss_topic, messages.GNSS, self._on_fix, ANY_PUBLISHER)
        for camera in settings.cameras:
            set_info = partial(self._cameras.set_info, camera)
            self.listen(f"{camera}/camera_info", messages.CAMERA_INFO, set_info, ANY_PUBLISHER)
            self.follow_observations(camera, partial(self._see, camera))
        self.follow_transforms(self._cameras.add_transforms)
        self.every(0.1, self._advance)

    def _on_odometry(self, message: Message) -> None:
        self._logbook.add_odometry(odometry_from_message(message), self.now())

    def _on_valves(self, message: Message) -> None:
        self._valves = valves_from_message(message)
        self._logbook.add_valves(self._valves)

    def _on_status(self, message: Message) -> None:
        stamp = messages.seconds(message.header.stamp)
        self._logbook.add_status(status_from_message(message), stamp)

    def _on_fix(self, message: Message) -> None:
        if fix := fix_from_message(message):
            self._fixed_at = time.monotonic()
            self._gnss_fault = self._logbook.add_fix(fix, self.now())

    def _see(self, camera: str, message: Message) -> None:
        self._cameras.set_frame(camera, message.header.frame_id)
        self._logbook.add_observation(camera, observation_from_message(message))

    def _advance(self) -> None:
        now = self.now()
        if self._valves.open and now - self._valves.stamp > _DRIVER_SILENCE_S:
            # A driver that died could not say that its far end has closed.
            self._valves = replace(self._valves, stamp=now, open=frozenset())
            self._logbook.add_valves(self._valves)
        self._logbook.advance(now)

    def _on_entry(self, entry: Entry) -> None:
        self._writing.submit(self._append, entry.model_dump_json())

    def _append(self, line: str) -> None:
        try:
            self._journal.append(line)
            self._disk_fault = ""
        except OSError as error:
            self._disk_fault = f"{self._wanted.folder}: spray is going unrecorded: {error.strerror}"
            self.get_logger().error(self._disk_fault, throttle_duration_sec=5.0)

    def health(self) -> tuple[int, str, Mapping[str, object]]:
        figures = {"megabytes": round(self._journal.size / 1e6, 2)}
        if self._disk_fault:
            return ERROR, self._disk_fault, figures
        warning = self._gnss_fault
        if figures["megabytes"] > _NEARLY_FULL * self._wanted.max_megabytes:
            warning = "near as_applied.max_megabytes, beyond which the oldest part is deleted"
        elif time.monotonic() - self._fixed_at > _GNSS_SILENCE_S:
            warning = f"no GNSS fix on {self.resolve_topic_name(self._wanted.gnss_topic)}"
        return (WARN if warning else OK), warning or f"recording to {self._wanted.folder}", figures

    def stop(self) -> None:
        self._logbook.finish(self.now())
        self._writing.close()
        self._journal.close()
