"""One line of the as-applied record. Places are x and y in the odometry frame of its `run`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError

Stamp = Annotated[float, Field(ge=-1e3, le=1e10)]
Strip = tuple[float, float, float, float]  # x and y of one end, then of the other


class Wetting(NamedTuple):
    """Times are those of liquid on the ground."""

    nozzle: int
    start: Stamp
    end: Stamp
    litres: float
    strip: Strip | None


class Weed(NamedTuple):
    stamp: Stamp
    x: float
    y: float
    size: float


class Tie(NamedTuple):
    """A GNSS fix, with the place of its antenna."""

    driven: float
    x: float
    y: float
    latitude: float
    longitude: float


class Entry(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    format: Literal[1] = 1
    run: str
    """Names an unbroken run of odometry."""
    stamp: Stamp
    driven: float
    """Metres since the run began."""
    output: str
    spray_width: float
    boom_width: float
    covered: Strip | None = None
    """The path of the boom's middle, if the sprayer was at work."""
    blanket_litres: float = 0.0
    """What every nozzle, left open, would have put there."""
    wettings: list[Wetting] = []
    weeds: list[Weed] = []
    ties: list[Tie] = []


def read_entries(files: list[Path]) -> Iterator[Entry | None]:
    """None stands for a damaged line."""
    for file in files:
        with file.open(encoding="utf-8-sig", errors="replace") as lines:
            for line in filter(str.strip, lines):
                try:
                    yield Entry.model_validate_json(line)
                except ValidationError:
                    yield None
