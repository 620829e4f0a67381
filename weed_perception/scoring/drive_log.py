"""What a report needs to know of a drive, in memory that grows by a few numbers a frame."""

import math
from array import array
from dataclasses import dataclass

import numpy as np

from weed_perception.classes import Array
from weed_perception.scoring.gallery import Gallery
from weed_perception.scoring.seen_ground import SeenGround
from weed_perception.scoring.truth import Truth
from weed_perception.settings import Settings
from weed_perception.spraying.camera import CameraView
from weed_perception.spraying.motion import Odometry
from weed_perception.spraying.status import SPRAYING, Status
from weed_perception.spraying.tally import Tally
from weed_perception.spraying.valves import PulseLog, ValveState
from weed_perception.vision.fractal import Fractal
from weed_perception.vision.observation import Observation, Plant

MAX_LISTED = 5000
_ROUTE_STEP_M = 0.05


class Table:
    """Rows of numbers, kept without a Python object for each."""

    def __init__(self, *columns: str) -> None:
        self._columns, self._numbers = columns, array("d")

    def add(self, *row: float | None) -> None:
        self._numbers.extend(math.nan if number is None else number for number in row)

    def __len__(self) -> int:
        return len(self._numbers) // len(self._columns)

    @property
    def rows(self) -> Array:
        return np.frombuffer(self._numbers).reshape(-1, len(self._columns))

    def __getitem__(self, column: str) -> Array:
        return self.rows[:, self._columns.index(column)]


@dataclass
class Hold:
    """A spell during which the valves were kept closed, or the operator was warned."""

    state: str
    reason: str
    start: float
    end: float
    from_m: float
    to_m: float


class DriveLog:
    """Takes events in the order of their arrival. `plans` is false where there is no odometry."""

    def __init__(self, settings: Settings, plans: bool) -> None:
        self.settings, self.plans = settings, plans
        self.series = Table(
            "place", "crop_cover", "weed_cover", "crop_dimension", "weed_dimension", "ms", "weeds"
        )
        self.route = Table("x", "y", "held", "sprayed_m2")
        self.pulses = Table("nozzle", "open", "close")
        self.recorded_pulses = Table("nozzle", "open", "close")
        self.holds: list[Hold] = []
        self.hold_count = self.frames_held = self.unreadable_count = 0
        self.held_frames: list[tuple[str, str]] = []
        self.unreadable: list[tuple[str, str]] = []
        self.notes: list[str] = []
        self.gallery, self.seen = Gallery(), SeenGround()
        self.truth: Truth | None = None
        self.tally = Tally(settings)
        self.status = Status(SPRAYING)
        self.start = math.nan
        self._hold: Hold | None = None
        self._routed_at = -math.inf
        self._recorded_edges = PulseLog()

    @property
    def distance(self) -> float:
        return self.tally.distance

    @property
    def frames(self) -> int:
        return len(self.series)

    def add_frame(
        self, fractals: dict[str, Fractal], plants: list[Plant], milliseconds: float
    ) -> None:
        crop, weed = fractals["crop"], fractals["weed"]
        place = self.distance if self.plans else self.frames
        weeds = sum(plant.label == "weed" for plant in plants)
        self.series.add(
            place, crop.cover, weed.cover, crop.dimension, weed.dimension, milliseconds, weeds
        )

    def add_held(self, name: str, reason: str) -> None:
        self.frames_held += 1
        if len(self.held_frames) < MAX_LISTED:
            self.held_frames.append((name, reason))

    def add_view(
        self, name: str, rgb: Array, observation: Observation, view: CameraView | None
    ) -> None:
        if observation.hold_reason:
            self.add_held(name, observation.hold_reason)
        self.gallery.offer_doubt(name, rgb, observation)
        if view and self.plans:
            self.seen.add_view(rgb, observation, view, self.distance)

    def add_unreadable(self, name: str, cause: str) -> None:
        self.unreadable_count += 1
        if len(self.unreadable) < MAX_LISTED:
            self.unreadable.append((name, cause))

    def add_odometry(self, odometry: Odometry) -> None:
        if not self.tally.add_odometry(odometry):
            return
        self.seen.add_odometry(odometry, self.distance)
        if self.distance - self._routed_at >= _ROUTE_STEP_M * (1 + self.distance / 1000):
            self._routed_at, held = self.distance, self.status.state != SPRAYING
            self.route.add(
                odometry.position.real, odometry.position.imag, held, self.tally.sprayed_m2
            )

    def add_valves(self, state: ValveState) -> None:
        for pulse in self.tally.add_valves(state):
            self.pulses.add(*pulse)

    def add_recorded_valves(self, state: ValveState) -> None:
        for pulse in self._recorded_edges.add(state):
            self.recorded_pulses.add(*pulse)

    def add_status(self, status: Status, now: float) -> None:
        if math.isnan(self.start):
            self.start = now
        if self._hold:
            self._hold.end, self._hold.to_m = now, self.distance
        if status.gist != self.status.gist:
            self._hold = None
            if status.reason:
                self._hold = Hold(
                    status.state, status.reason, now, now, self.distance, self.distance
                )
                self.hold_count += 1
                if len(self.holds) < MAX_LISTED:
                    self.holds.append(self._hold)
        self.status = status
