"""True masks at 0.3, 2 and 8 m/s: straight, on a 3 m radius, accelerating; tilted 0° and 30°."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from common import Row, at_least, at_most

from support.fields import Pass, field, scenario
from weed_perception.simulation.field import Field
from weed_perception.simulation.scenario import Scenario


def drives(on: Field) -> Iterator[Scenario]:
    for speed, path, tilt in itertools.product((0.3, 2, 8), ("straight", "turn", "ramp"), (0, 30)):
        mount = {"mounts.camera.rpy": [0, math.pi / 2 - math.radians(tilt), 0]}
        extra = {"turn": {"radius": 3}, "ramp": {"end_speed": {0.3: 3, 2: 5, 8: 6}[speed]}}.get(
            path, {}
        )
        yield scenario(mount, on, speed=speed, view_width=0.8, image_size=(800, 450), **extra)


def edge_errors(drive: Scenario) -> list[float]:
    """Metres between each edge and its ideal, over bars of weed painted across the path."""
    track, bare = drive.track, drive.field
    labels, lane = np.zeros_like(bare.labels), np.linspace(-0.3, 0.3, 2401)
    start = np.interp(drive.truth.span[0], track.times, track.distance)
    bars = start + np.arange(0.2, 2.2, 0.2371)[:, None] + (0, 0.09)
    for near, far in bars:
        times = track.first_reaching(np.linspace(near, far, 500))
        world = track.to_world(times, np.column_stack([np.full_like(lane, -0.3), lane]))
        x, y = (
            (world @ bare.px_from_ground[:2, :2].T + bare.px_from_ground[:2, 2])
            .round()
            .astype(int)
            .T
        )
        labels[y, x] = 2
    settings = drive.settings.changed({"crop": "fallow"})
    pulses = Pass(Scenario(replace(bare, labels=labels), settings, drive.conditions)).outcome.pulses
    # The margin and half the footprint are equal, so liquid should start and stop at a bar's edges.
    liquid = np.array([(pulse.open + 0.015, pulse.close + 0.010) for pulse in pulses])
    landed = np.interp(liquid, track.times, track.distance)
    landed = landed[(landed[:, 0] > bars[0, 0] - 0.05) & (landed[:, 1] < bars[-1, 1] + 0.05)]
    assert len(landed) == 12 * len(bars)
    return np.abs(landed[:, None] - bars).min(axis=1).ravel().tolist()


def measure() -> Iterator[Row]:
    scores, gaps, clearances, without_growth = [], [], [], []
    for seed, drive in enumerate(drives(field(0, 3.0))):
        sprayed = Pass(Scenario(field(50 + seed % 3, 3.0), drive.settings, drive.conditions))
        scores.append(sprayed.score(0.005))
        gaps.append(abs(scores[-1].saving - sprayed.scorer.saving(sprayed.scorer.shortest_cover())))
        clearances.append(sprayed.crop_clearance())
        exact = sprayed
        if scores[-1].weeds_hit < 0.99:
            settings = drive.settings.changed({"spray.timing_error": 0})
            exact = Pass(Scenario(field(50 + seed % 3, 3.0), settings, drive.conditions))
        without_growth.append(exact.score(0.005).weeds_hit)
    hit = np.average([s.weeds_hit for s in scores], weights=[s.weeds_reachable for s in scores])
    yield at_least("Weeds hit, of those reachable with 5 mm more buffer", hit, 0.99)
    yield at_least("The same, on the worst drive", min(s.weeds_hit for s in scores), 0.99)
    yield at_least("The worst drive with `timing_error` 0", min(without_growth), 0.99)
    yield at_most("`crop_wetted`, worst drive", max(s.crop_wetted for s in scores), 0)
    yield at_least("Nearest spray to any crop", 1000 * min(clearances), 10, "{:.1f} mm")
    yield at_most("`saving` against the shortest cover, worst drive", max(gaps), 0.05)
    labels = np.zeros((6000, 6000), np.uint8)
    errors = [e for drive in drives(Field(labels, labels, 0.0005)) for e in edge_errors(drive)]
    yield at_most("Edge error, p99", 1000 * np.percentile(errors, 99), 5, "{:.1f} mm")
