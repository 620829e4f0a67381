"""One frame, from image to spray plan, through the objects that the nodes use. Needs no ROS."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from weed_perception.classes import Array, Size
from weed_perception.observer import Observer
from weed_perception.settings import Settings
from weed_perception.spraying.camera import Cameras
from weed_perception.spraying.motion import Odometry
from weed_perception.spraying.planner import REPLAN_S, Planner
from weed_perception.spraying.schedule import VALID_S, Schedule
from weed_perception.spraying.status import Status
from weed_perception.spraying.valves import Valves, ValveState
from weed_perception.vision.detection import find_plants
from weed_perception.vision.fractal import Fractal, measure_fractals
from weed_perception.vision.observation import Observation, Plant


class Sprayer:
    """The planner, armed, and a valve driver that is never late, on the caller's clock."""

    def __init__(self, settings: Settings, cameras: Cameras) -> None:
        self.planner = Planner(settings, cameras)
        self.planner.arm(True)
        self.on_valves: Callable[[ValveState], object] = lambda state: None
        self.on_status: Callable[[Status, float], object] = lambda status, now: None
        self._valves = Valves(settings.boom.nozzles)
        self._now = self._planned = math.nan

    def add_odometry(self, odometry: Odometry, now: float) -> None:
        self.advance(now)
        self.planner.add_odometry(odometry, now)

    def observe(self, camera: str, observation: Observation, now: float) -> Schedule:
        self.advance(now)
        self.planner.observe(camera, observation, now)
        return self._plan(now)

    def advance(self, now: float) -> None:
        """Run the planner's timer and the valves up to `now`."""
        if math.isnan(self._now):
            self._now = self._planned = now
        if now < self._now:
            self.stop()
            self._now = self._planned = now
        quiet_after = self._now + 3  # by then every input is stale, and nothing more can change
        while (due := self._planned + REPLAN_S) <= min(now, quiet_after):
            self._switch_until(due)
            self._plan(due)
        if now > quiet_after:
            self._planned = now
        self._switch_until(now)

    def finish(self) -> None:
        """End the input: the last schedule runs out."""
        if not math.isnan(self._now):
            self._switch_until(self._planned + VALID_S)

    def stop(self) -> None:
        self._valves.refuse("stopped")
        self._switch(self._now)

    def _plan(self, now: float) -> Schedule:
        schedule = self.planner.plan(now)
        self._planned = now
        self._valves.load(schedule, now, now)
        self._switch(now)
        self.on_status(self.planner.status, now)
        return schedule

    def _switch_until(self, now: float) -> None:
        while (edge := self._valves.next_edge(self._now)) <= now:
            self._switch(edge)
        self._now = now

    def _switch(self, now: float) -> None:
        self._now = now
        if self._valves.switch(now, now):
            self.on_valves(self._valves.state)


@dataclass(frozen=True)
class Frame:
    observation: Observation
    plants: list[Plant]
    fractals: dict[str, Fractal]
    schedule: Schedule


class Pipeline:
    def __init__(self, settings: Settings) -> None:
        self.cameras = Cameras(settings)
        self.observer = Observer(settings, self.cameras)
        self.sprayer = Sprayer(settings, self.cameras)
        self._first_camera = settings.cameras[0]

    def process(
        self,
        rgb: Array,
        stamp: float = 0.0,
        now: float | None = None,
        camera: str | None = None,
        whole: Size | None = None,
    ) -> Frame:
        """Take (rows, columns, 3) RGB bytes captured at `stamp`, whose plan is ready at `now`.

        `whole` goes with an image from `observer.decode`.
        """
        camera = camera or self._first_camera
        observation = self.observer.observe(camera, rgb, stamp, whole)
        return self.conclude(camera, observation, stamp if now is None else now)

    def conclude(self, camera: str, observation: Observation, now: float) -> Frame:
        # No valve is at stake here, so even a model that a robot would not arm gets its plan.
        schedule = self.sprayer.observe(camera, replace(observation, crop_risk=0.0), now)
        fractals = measure_fractals(observation.classes)
        return Frame(observation, find_plants(observation), fractals, schedule)
