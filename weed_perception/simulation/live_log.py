"""What the live nodes published during a simulated drive, and the results made of it."""

import heapq
import json
import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from weed_perception.classes import Array
from weed_perception.errors import InputError
from weed_perception.formats import messages
from weed_perception.formats.messages import Message
from weed_perception.scoring.drive_log import DriveLog
from weed_perception.scoring.drive_report import write_drive_results
from weed_perception.scoring.truth import Truth
from weed_perception.settings import Settings
from weed_perception.simulation.scenario import Capture
from weed_perception.spraying.motion import Odometry
from weed_perception.spraying.status import Status, status_from_message
from weed_perception.spraying.valves import ValveState, valves_from_message
from weed_perception.vision.detection import plants_from_message
from weed_perception.vision.fractal import Fractal, fractals_from_message
from weed_perception.vision.observation import Observation, Plant, observation_from_message

View = Callable[[], tuple[Array, Array | None]]  # a frame's colours, and its true labels if known
_MASKS_KEPT = 60


@dataclass
class _Frame:
    capture: Capture
    index: int
    view: View | None = None
    latency_ms: float | None = None
    hold_reason: str = ""
    observation: Observation | None = None
    plants: list[Plant] = field(default_factory=list)
    fractals: dict[str, Fractal] | None = None


class LiveLog:
    """`start` is the time on the nodes' clock at which the drive began. About `views` frames will
    come with a view, and a few dozen of those are kept for the report."""

    def __init__(self, settings: Settings, views: float) -> None:
        self.settings, self.start = settings, math.inf
        self.model: dict[str, Any] = {}
        self._frames: dict[tuple[str, float], _Frame] = {}
        self._observed: deque[_Frame] = deque(maxlen=32)
        self._odometry: list[tuple[float, Odometry]] = []
        self._statuses: list[tuple[float, Status]] = []
        self._valves: list[tuple[float, ValveState]] = []
        self._passing_faults: set[tuple[float, str]] = set()
        self._views, self._keep_every = 0, max(round(views / _MASKS_KEPT), 1)

    def _frame(self, camera: str, stamp: Message) -> _Frame:
        frame = self._frames.get((camera, round(messages.seconds(stamp), 5)))
        return frame or _Frame(Capture("", 0, 0), -1)

    def on_capture(self, capture: Capture, view: View | None) -> float:
        """Return the frame's stamp, which is round enough to be known again after any rounding."""
        stamp = round(self.start + capture.stamp, 5)
        self._views += view is not None
        kept = view if self._views % self._keep_every == 0 else None
        self._frames[capture.camera, stamp] = _Frame(capture, len(self._frames), kept)
        return stamp

    def on_odometry(self, odometry: Odometry, now: float) -> None:
        self._odometry.append((now, odometry))

    def on_model(self, message: Message) -> None:
        self.model = json.loads(message.data)

    def on_observation(self, camera: str, message: Message) -> None:
        frame = self._frame(camera, message.header.stamp)
        frame.hold_reason = message.hold_reason
        self._observed.append(frame)
        if frame.view and message.mask.width:
            frame.observation = observation_from_message(message)

    def on_plants(self, camera: str, message: Message) -> None:
        self._frame(camera, message.header.stamp).plants = plants_from_message(message)

    def on_fractal(self, camera: str, message: Message) -> None:
        self._frame(camera, message.header.stamp).fractals = fractals_from_message(message)

    def on_command(self, message: Message, now: float) -> None:
        frames = [self._frame(camera, message.newest_frame) for camera in self.settings.cameras]
        if len(self.settings.cameras) > 1:  # then a command may also answer the frames before it
            newest = messages.seconds(message.newest_frame) - self.start
            frames += [frame for frame in self._observed if frame.capture.stamp < newest]
        for frame in frames:
            if frame.latency_ms is None:
                frame.latency_ms = 1000 * (now - self.start - frame.capture.time)

    def on_valves(self, message: Message) -> None:
        state = valves_from_message(message)
        if self._valves and self._valves[-1][0] == state.stamp:
            # While a simulated clock stands still, only the last state counts.
            _, passing = self._valves.pop()
            state = replace(state, lateness=passing.lateness)
            if passing.reason and passing.reason != state.reason:
                self._passing_faults.add((passing.stamp, passing.reason))
        self._valves.append((state.stamp, state))

    def on_status(self, message: Message) -> None:
        self._statuses.append(
            (messages.seconds(message.header.stamp), status_from_message(message))
        )

    def _drive_log(self) -> DriveLog:
        log, odometry = DriveLog(self.settings, plans=True), self._odometry
        frames = ((self.start + frame.capture.time, frame) for frame in self._frames.values())
        during = (
            (now, status)
            for now, status in self._statuses
            if odometry[0][0] <= now <= odometry[-1][0]
            and (now, status.reason) not in self._passing_faults
        )
        statuses = sorted(during, key=lambda timed: timed[0])  # two nodes publish them
        streams: list[Any] = [odometry, frames, statuses, self._valves]
        for now, event in heapq.merge(*streams, key=lambda timed: timed[0]):
            match event:
                case Odometry():
                    log.add_odometry(event)
                case Status():
                    log.add_status(event, now)
                case ValveState():
                    log.add_valves(event)
                case _Frame():
                    self._add_frame(log, event)
        return log

    def _add_frame(self, log: DriveLog, frame: _Frame) -> None:
        name = f"frame {frame.index}"
        if frame.fractals and frame.latency_ms is not None:
            log.add_frame(frame.fractals, frame.plants, frame.latency_ms)
        if frame.hold_reason:
            log.add_held(name, frame.hold_reason)
        if frame.observation and frame.view:
            rgb, labels = frame.view()
            if labels is None:
                log.gallery.offer_doubt(name, rgb, frame.observation)
            else:
                log.gallery.offer_errors(name, rgb, labels, frame.observation.source_mask())

    def write(
        self, folder: Path, figures: dict[str, Any], truth: Truth, photo: Array
    ) -> dict[str, Any]:
        """`figures` begin the summary, and `photo` is the truth's ground."""
        log = self._drive_log()
        log.truth = truth.shifted(self.start)
        if not log.frames:
            raise InputError("no frame came through the nodes")
        lateness = [1000 * state.lateness for _, state in self._valves if state.lateness] or [0]
        p50, p99 = np.percentile(lateness, [50, 99]).round(3).tolist()
        figures = figures | {
            "model": self.model,
            "frames_sent": len(self._frames),
            "frames_processed": sum(
                frame.latency_ms is not None for frame in self._frames.values()
            ),
            "edge_lateness_ms": {"p50": p50, "p99": p99},
        }
        return write_drive_results(folder, log, figures, "latency_ms", photo)
