"""The shipped model over the photo field, offline."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import matplotlib.pyplot as plt
import numpy as np
from common import OUT, Row, at_most, real_field
from lanes import Tuning, lane_pulses

from support.fields import Pass
from weed_perception.scoring.spray import SprayScore, SprayScorer
from weed_perception.settings import Settings
from weed_perception.simulation import offline
from weed_perception.simulation.drive import Conditions
from weed_perception.simulation.scenario import Scenario

SETTINGS = Settings(crop="peanut")
SPEEDS = 0.5, 1, 2, 5
LATENCY = 0.02


def masks(drive: Scenario, eye: offline.Eye) -> list:
    return [(now, seen) for now, camera, seen in offline.arrivals(drive, eye, LATENCY) if camera]


def tuned_lanes() -> Tuning:
    """The most weeds at 1 m/s, on other photographs, that our limits on crop and saving allow."""
    whole = real_field("val")
    drive = Scenario(replace(whole, rgb=whole.rgb[-10800:], labels=whole.labels[-10800:]), SETTINGS)
    frames, scorer = masks(drive, offline.model_masks(drive)), SprayScorer(drive.truth, SETTINGS)

    def merit(tuning: Tuning) -> tuple[bool, float]:
        score = scorer.score(scorer.wetted(lane_pulses(frames, tuning)))
        return score.crop_wetted <= 0.003 and score.saving >= 0.76, score.weeds_hit or 0

    grid = itertools.product((20, 34, 50), (2, 6, 12), (-0.005, 0, 0.005), (0.02, 0.035, 0.05))
    centred = 0.8 - LATENCY - 0.0125
    return max(
        (Tuning(band, guard, centred - on / 2 + late, on) for band, guard, late, on in grid),
        key=merit,
    )


def ours(up_to_m2: float = np.inf, **conditions: float) -> SprayScore:
    drive = Scenario(real_field(), SETTINGS, Conditions(**conditions))
    sprayed = Pass(drive, offline.model_masks(drive))
    return sprayed.scorer.score(sprayed.wetted, up_to_m2=up_to_m2)


def plot(scores: dict[str, list[SprayScore]]) -> None:
    plt.rcParams["svg.fonttype"] = "none"
    figure, axes = plt.subplots(1, 2, figsize=(8, 3), layout="constrained")
    for axis, name in zip(axes, ("weeds_hit", "crop_wetted"), strict=True):
        for label, series in scores.items():
            axis.plot(SPEEDS, [100 * getattr(score, name) for score in series], "o-", label=label)
        axis.set(xlabel="speed, m/s", ylabel=f"{name.replace('_', ' ')}, %")
    axes[0].legend(loc="center right")
    figure.savefig(OUT / "speed.svg", metadata={"Date": None})


def describe(score: SprayScore) -> str:
    return f"{score.weeds_hit:.3f} hit, {score.crop_wetted:.4f} crop, {score.saving:.3f} saved"


def meets(score: SprayScore, hit: float) -> bool:
    return (score.weeds_hit or 0) >= hit and score.crop_wetted <= 0.003 and score.saving >= 0.76


def measure() -> Iterator[Row]:
    tuning, mine, theirs = tuned_lanes(), [], []
    for speed in SPEEDS:
        drive = Scenario(real_field(), SETTINGS, Conditions(speed=speed))
        eye = cache(offline.model_masks(drive))
        sprayed = Pass(drive, eye, LATENCY)
        mine.append(sprayed.score(0))
        theirs.append(
            sprayed.scorer.score(sprayed.scorer.wetted(lane_pulses(masks(drive, eye), tuning)))
        )
        yield Row(
            f"{speed} m/s", describe(mine[-1]), "≥ 0.92, ≤ 0.003, ≥ 0.76", meets(mine[-1], 0.92)
        )
        yield Row(f"{speed} m/s, lanes and a fixed delay", describe(theirs[-1]))
        if speed == 1:
            held = [bool(frame.hold_reason) for _, frame in masks(drive, eye)]
            yield Row("1 m/s, frames held", f"{sum(held)} of {len(held)}")
            yield Row("1 m/s, with true masks", describe(Pass(drive).score(0)))
    plot({"planned on the ground": mine, "lanes and a fixed delay": theirs})
    hits = [score.weeds_hit for score in mine]
    yield at_most("Spread of `weeds_hit` between speeds", np.ptp(hits), 0.02)
    missed = [sum((1 - s.weeds_hit) * s.weeds_reachable for s in side) for side in (mine, theirs)]
    yield at_most("Weeds missed, over those that lanes miss", missed[0] / missed[1], 0.5, "{:.2f}")
    many, one = (ours(frame_rate=rate, up_to_m2=2.5e-4).weeds_hit for rate in (30, 2.8))
    figure = f"{many:.3f} against {one:.3f}"
    yield Row(
        "Weeds up to 2.5 cm² hit, with 11 views of each and with one", figure, "more", many > one
    )
    for name, conditions in {
        "0.2 ms exposure (1 mm of blur)": {"exposure": 0.0002},
        "0.3 ms exposure (1.5 mm of blur)": {"exposure": 0.0003},
        "0.5 ms exposure (2.5 mm of blur)": {"exposure": 0.0005},
        "1 ms exposure (5 mm of blur)": {"exposure": 0.001},
        "5 ms rolling shutter": {"readout": 0.005},
        "0.5 ms stamp jitter": {"stamp_jitter": 0.0005},
    }.items():
        yield Row(f"5 m/s, {name}", describe(ours(speed=5, **conditions)))
    yield Row("2 m/s, RTK odometry", describe(ours(speed=2, rtk=True)))
