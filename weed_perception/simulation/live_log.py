"""What the live nodes published during a simulated drive, and the results made of it."""

import heapq
import json
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from weed_perception.errors import InputError
from weed_perception.formats import messages
from weed_perception.formats.messages import Message
from weed_perception.scoring.drive_log import DriveLog
from weed_perception.scoring.drive_report import write_drive_results
from weed_perception.simulation.scenario import Capture, Scenario
from weed_perception.spraying.motion import Odometry
from weed_perception.spraying.status import Status, status_from_message
from weed_perception.spraying.valves import ValveState, valves_from_message
from weed_perception.vision.detection import Plant
from weed_perception.vision.fractal import Fractal, fractals_from_message
from weed_perception.vision.observation import Observation, observation_from_message

_MASKS_KEPT = 60


@dataclass
class _Frame:
    capture: Capture
    index: int
    latency_ms: float | None = None
    hold_reason: str = ""
    observation: Observation | None = None
    plants: list[Plant] = field(default_factory=list)
    fractals: dict[str, Fractal] | None = None


class LiveLog:
    """`start` is the time on the nodes' clock at which the scenario began."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self.start = scenario, math.inf
        self.model: dict[str, Any] = {}
        self._frames: dict[float, _Frame] = {}
        self._statuses: list[tuple[float, Status]] = []
        self._valves: list[tuple[float, ValveState]] = []
        frames = scenario.duration * scenario.conditions.frame_rate * len(scenario.cameras)
        self._keep_every = max(round(frames / _MASKS_KEPT), 1)

    def _frame(self, stamp: Message) -> _Frame:
        return self._frames.get(round(messages.seconds(stamp), 5)) or _Frame(Capture("", 0, 0), -1)

    def on_capture(self, capture: Capture) -> float:
        """Return the frame's stamp, which is round enough to be known again after any rounding."""
        stamp = round(self.start + capture.stamp, 5)
        self._frames[stamp] = _Frame(capture, len(self._frames))
        return stamp

    def on_model(self, message: Message) -> None:
        self.model = json.loads(message.data)

    def on_observation(self, message: Message) -> None:
        frame = self._frame(message.header.stamp)
        frame.hold_reason = message.hold_reason
        if frame.index % self._keep_every == 0 and message.mask.width:
            frame.observation = observation_from_message(message)

    def on_plants(self, message: Message) -> None:
        plants = [Plant(p.label, p.score, tuple(p.box)) for p in message.plants]
        self._frame(message.header.stamp).plants = plants

    def on_fractal(self, message: Message) -> None:
        self._frame(message.header.stamp).fractals = fractals_from_message(message)

    def on_command(self, message: Message, now: float) -> None:
        frame = self._frame(message.newest_frame)
        if frame.latency_ms is None:
            frame.latency_ms = 1000 * (now - self.start - frame.capture.time)

    def on_valves(self, message: Message) -> None:
        state = valves_from_message(message)
        self._valves.append((state.stamp, state))

    def on_status(self, message: Message) -> None:
        self._statuses.append(
            (messages.seconds(message.header.stamp), status_from_message(message))
        )

    def _drive_log(self) -> DriveLog:
        scenario, log = self.scenario, DriveLog(self.scenario.settings, plans=True)
        log.truth = scenario.truth.shifted(self.start)
        odometry = ((self.start + t, e) for t, e in scenario.events() if isinstance(e, Odometry))
        frames = ((self.start + frame.capture.time, frame) for frame in self._frames.values())
        during = (s for s in self._statuses if 0 <= s[0] - self.start <= scenario.duration)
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
        if frame.observation:
            camera, time = self.scenario.cameras[frame.capture.camera], frame.capture.time
            log.gallery.offer_errors(
                name, camera.rgb(time), camera.labels(time), frame.observation.source_mask()
            )

    def write(self, folder: Path, name: str) -> dict[str, Any]:
        log = self._drive_log()
        if not log.frames:
            raise InputError("no frame came through the nodes")
        lateness = [1000 * state.lateness for _, state in self._valves if state.lateness] or [0]
        p50, p99 = np.percentile(lateness, [50, 99]).round(3).tolist()
        figures = {
            "input": name,
            "model": self.model,
            "frames_sent": len(self._frames),
            "frames_processed": sum(
                frame.latency_ms is not None for frame in self._frames.values()
            ),
            "edge_lateness_ms": {"p50": p50, "p99": p99},
        }
        return write_drive_results(folder, log, figures, "latency_ms", self.scenario.ground_photo())
