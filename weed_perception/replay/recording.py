"""What a robot sensed, as timed events, whatever kind of file holds it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from weed_perception.classes import Array
from weed_perception.formats.messages import Message
from weed_perception.scoring.truth import Truth
from weed_perception.settings import Settings
from weed_perception.spraying.as_applied.logbook import Fix
from weed_perception.spraying.motion import Odometry
from weed_perception.spraying.status import Status
from weed_perception.spraying.valves import ValveState


@dataclass(frozen=True)
class Picture:
    """`pixels` decodes it to RGB, or raises InputError."""

    name: str
    camera: str
    stamp: float
    pixels: Callable[[], Array]
    message: Message | None = None


class Calibration(NamedTuple):
    camera: str
    info: Message


Event = Picture | Calibration | Odometry | ValveState | Status | Truth | Fix


def frame_name(index: int) -> str:
    return f"{index:06d}"


class Recording:
    def __init__(self, name: str, settings: Settings, frames: int) -> None:
        self.name, self.settings, self.frames = name, settings, frames
        self.has_odometry = self.has_gnss = False
        self.valve_output = ""
        """The output whose valve states this holds, if it holds any."""
        self.image_types: dict[str, str] = {}
        self.calibrated: set[str] = set(settings.intrinsics)
        self.calibrations: list[Calibration] = []
        """Those that are known before the first frame."""
        self.model: dict[str, Any] | None = None
        """Identifies the model that ran when this was recorded."""
        self.notes: list[str] = []

    def events(self) -> Iterator[tuple[float, Event]]:
        """Each event, with the time on the input's clock at which it arrived."""
        raise NotImplementedError

    def pictures(self) -> Iterator[Picture]:
        return (event for _, event in self.events() if isinstance(event, Picture))

    def close(self) -> None:
        pass

    def __enter__(self) -> "Recording":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
