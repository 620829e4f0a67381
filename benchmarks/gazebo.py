"""The closed loop in Gazebo at 1 m/s."""

import json
import time
from collections.abc import Iterator

import numpy as np
from common import DATA, OUT, Row, at_least, at_most, real_field

from support.cli import figures
from support.fields import Pass
from weed_perception.errors import InputError
from weed_perception.settings import Settings
from weed_perception.simulation import offline
from weed_perception.simulation.gazebo.server import find_gazebo
from weed_perception.simulation.scenario import Scenario

SEEDS = 101, 102, 103, 104, 105  # for these figures only: develop on others
SCORES = "weeds_hit", "crop_wetted", "saving"
UNFILMED = "--condition", "video=false"


def drive(name: str, *arguments: object) -> dict:
    return figures("simulate", "--gazebo", "--out", OUT / f"gazebo_{name}", "--force", *arguments)


def describe(score: dict) -> str:
    return "{weeds_hit:.3f} hit, {crop_wetted:.4f} crop, {saving:.3f} saved".format(**score)


def gap(one: dict, other: dict) -> float:
    return max(abs(one[name] - other[name]) for name in SCORES)


def drawn() -> Iterator[Row]:
    runs = [drive(str(seed), "--seed", seed, *UNFILMED) for seed in SEEDS]
    hit, wetted, saving, best, weeds = (
        np.array([run[name] for run in runs])
        for name in (*SCORES, "shortest_cover_saving", "weeds_reachable")
    )
    name = f"`weeds_hit`, of {weeds.sum()} reachable weeds on five seeds"
    yield at_least(name, hit @ weeds / weeds.sum(), 0.95)
    yield Row("`weeds_hit`, worst and best seed", f"{hit.min():.3f}, {hit.max():.3f}")
    yield at_most("`crop_wetted`, worst seed", wetted.max(), 0.005, "{:.4f}")
    yield at_least("`saving`, worst seed", saving.min(), 0.7)
    yield at_most("`saving` against the shortest cover, worst seed", abs(best - saving).max(), 0.08)
    held, frames = (sum(run[name] for run in runs) for name in ("frames_held", "frames_sent"))
    yield Row("Frames held", f"{held} of {frames}")


def repeated() -> Iterator[Row]:
    start = time.monotonic()
    again = drive("again", "--seed", SEEDS[0])
    yield at_most("The default run, with its video", time.monotonic() - start, 120, "{:.0f} s")
    first = json.loads((OUT / f"gazebo_{SEEDS[0]}/summary.json").read_text())
    yield at_most(
        "The same seed again, largest gap in the score", gap(first, again), 0.01, "{:.4f}"
    )


def photographs() -> Iterator[Row]:
    flat = Scenario(real_field(), Settings(crop="peanut"))
    expected = vars(Pass(flat, offline.model_masks(flat)).score(0))
    found = drive("photos", "--photos", DATA / "peanut/test", *UNFILMED)
    yield Row("The photo world", describe(found))
    yield at_most("Its largest gap from the flat simulation", gap(found, expected), 0.03)
    alike = "--photos", DATA / "peanut/test", *UNFILMED, "--condition", "frame_rate=30"
    name = "The photo world at the flat simulation's 30 frames a second"
    yield Row(name, describe(drive("photos_30", *alike)))


def measure() -> Iterator[Row]:
    try:
        find_gazebo()
    except InputError as missing:
        yield Row("Not measured", str(missing), met=False)
        return
    yield from drawn()
    yield from repeated()
    if DATA:
        yield from photographs()
