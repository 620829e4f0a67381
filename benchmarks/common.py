"""What every benchmark shares."""

import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

from weed_perception.formats.labels.names import ClassMap
from weed_perception.simulation.drawn import draw_field
from weed_perception.simulation.field import Field, photo_field

OUT = Path("out/bench")
DATA = (
    Path(os.environ["WEED_PERCEPTION_DATA"]).resolve()
    if os.environ.get("WEED_PERCEPTION_DATA")
    else None
)
PEER = Path(".venv-peer").absolute()
PEER_ENVIRONMENT = os.environ | {
    "PYTHONPATH": str(PEER),
    "YOLO_CONFIG_DIR": str(PEER),
    "YOLO_OFFLINE": "true",
    "YOLO_AUTOINSTALL": "false",
}


class Row(NamedTuple):
    name: str
    figure: str
    target: str = ""
    met: bool = True


def at_most(name: str, value: float, limit: float, form: str = "{:.3f}") -> Row:
    return Row(name, form.format(value), f"≤ {form.format(limit)}", value <= limit)


def at_least(name: str, value: float, limit: float, form: str = "{:.3f}") -> Row:
    return Row(name, form.format(value), f"≥ {form.format(limit)}", value >= limit)


@cache
def real_field(split: str = "test") -> Field:
    """The peanut photographs, or without them a drawn field of the same length."""
    if DATA:
        return photo_field(DATA / "peanut" / split, ClassMap())
    return draw_field(len(split), 17.64, weeds_per_m2=50)
