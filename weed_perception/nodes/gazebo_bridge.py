"""Carries Gazebo's clock, odometry and images to the nodes, in lock-step.

The clock stops at each frame until the planner has planned on it, and at each edge of the schedule
until the valve driver has switched. So a slow computer takes longer, and scores the same.
"""

import math
import time
from collections.abc import Callable
from functools import partial

from weed_perception.errors import InputError
from weed_perception.formats import messages
from weed_perception.formats.lens import Lens, lens_message
from weed_perception.formats.messages import Message
from weed_perception.nodes.base import LOSSLESS, Peer
from weed_perception.nodes.feeding import Feeder
from weed_perception.nodes.simulator import listen
from weed_perception.simulation.gazebo.server import Step
from weed_perception.simulation.live_log import LiveLog
from weed_perception.simulation.scenario import Capture
from weed_perception.spraying.motion import odometry_from_message
from weed_perception.spraying.schedule import VALID_S, Schedule, schedule_from_message
from weed_perception.spraying.valves import Valves, ValveState, valves_from_message
from weed_perception.vision.observation import Observation, observation_from_message

CLOCK_TOPIC, _CLOCK = "clock", "rosgraph_msgs/msg/Clock"
_OLDEST_PLAN_S = VALID_S * 2 / 3
_REPEAT_S = 0.1


class Bridge:
    """`check` is called while waiting, and may raise to give up."""

    def __init__(
        self,
        node: Peer,
        log: LiveLog,
        check: Callable[[], object],
        on_valves: Callable[[ValveState], object],
    ) -> None:
        cameras = log.settings.cameras
        self.feeder = Feeder(node, dict.fromkeys(cameras, messages.IMAGE), check)
        self._tell_valves = on_valves
        self._log, self._ms = log, 0
        self._ticked_at = self._planned_at = self._wall_offset = 0.0
        self._clock = node.outlet(CLOCK_TOPIC, _CLOCK)
        self._schedule, self._state = Schedule(-1, -1), ValveState(0, frozenset())
        self._seen: dict[str, Observation] = {}
        self._valves = Valves(log.settings.boom.nozzles)  # only says what to wait for
        listen(node, log, lambda: time.monotonic() + self._wall_offset)
        node.listen("sprayer/command", messages.COMMAND, self._on_command, LOSSLESS)
        node.listen("sprayer/valves", messages.VALVES, self._on_valves, LOSSLESS)
        for camera in cameras:
            node.listen(f"{camera}/observation", messages.OBSERVATION, partial(self._see, camera))

    def _on_command(self, message: Message) -> None:
        self._schedule, self._planned_at = schedule_from_message(message), time.monotonic()
        self._valves.load(self._schedule, self._ms / 1000, 0)

    def _on_valves(self, message: Message) -> None:
        self._state = valves_from_message(message)
        self._tell_valves(self._state)

    def _see(self, camera: str, message: Message) -> None:
        self._seen[camera] = observation_from_message(message)

    def start(self, ms: int, lenses: dict[str, Lens]) -> None:
        """Set the nodes' clock, and arm the sprayer as an operator would."""
        self._ms, self._log.start = ms, 0.0
        self._wait_for("the planner", self._has_planned)
        for camera, lens in lenses.items():
            self.feeder.infos[camera](lens_message(lens, messages.header(ms / 1000, camera)))
        if refusal := self.feeder.arm():
            raise InputError(f"the sprayer will not arm: {refusal}")

    def _tick(self) -> None:
        self._clock(messages.make(_CLOCK, clock=messages.time_message(self._ms / 1000)))
        self._ticked_at = time.monotonic()

    def _wait_for(self, what: str, ready: Callable[[], bool]) -> None:
        def is_ready() -> bool:
            if time.monotonic() > self._ticked_at + _REPEAT_S:
                self._tick()  # nodes take the clock best-effort
            return ready()

        self.feeder.wait_for(what, is_ready)

    def _has_planned(self) -> bool:
        return round(1000 * self._schedule.stamp) == self._ms

    def _has_switched(self) -> bool:
        self._valves.switch(self._ms / 1000, 0)
        # The driver also lets a schedule expire by the wall clock, which must not end a pulse.
        expiring = self._state.open and time.monotonic() > self._planned_at + _OLDEST_PLAN_S
        return self._state.open == self._valves.state.open and not expiring

    def advance(self, ms: int) -> None:
        while self._ms < ms:
            self.feeder.catch_up()
            plan_due = round(1000 * (self._schedule.stamp + _OLDEST_PLAN_S))
            if self._ms >= plan_due:
                self._wait_for("the planner", self._has_planned)
                continue
            self._wait_for("the valve driver", self._has_switched)
            edge = 1000 * self._valves.next_edge(self._ms / 1000)
            self._ms = max(math.ceil(min(edge, plan_due, ms)), self._ms + 1)
            self._tick()

    def send_odometry(self, sample: tuple[float, ...]) -> None:
        """`sample` is a pose of a `Step`."""
        header = messages.header(sample[0] / 1000, "odom")
        message = messages.make(messages.ODOMETRY, header=header, child_frame_id="base_link")
        at, turn = message.pose.pose.position, message.pose.pose.orientation
        twist = message.twist.twist
        at.x, at.y, at.z, turn.x, turn.y, turn.z, turn.w = sample[1:8]
        twist.linear.x, twist.angular.z = sample[8:]
        self._log.on_odometry(odometry_from_message(message), self._ms / 1000)
        self.feeder.odometry(message)

    def send_frames(
        self, step: Step, lenses: dict[str, Lens], for_report: bool
    ) -> dict[str, Observation]:
        """Send each camera's frame of a step, and return what the nodes saw in them."""
        ms, stamp = step.ms, step.ms / 1000
        self._wall_offset = stamp - time.monotonic()
        for camera, lens in lenses.items():
            view = step.view(camera) if for_report else None
            self._log.on_capture(Capture(camera, stamp, stamp), view)
            header = messages.header(stamp, f"{camera}_optical_frame")
            self.feeder.infos[camera](lens_message(lens, header))
            self.feeder.images[camera](messages.image_message(header, step.image(camera)))
        self._seen.clear()
        self._wait_for("the segmentation node", lambda: self._seen.keys() == lenses.keys())
        self._wait_for(
            "the planner",
            lambda: self._has_planned() and round(1000 * self._schedule.newest_frame) == ms,
        )
        return self._seen
