"""Drives with true masks, scored by geometry that the planner does not share."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.fields import Pass, field, scenario
from weed_perception.simulation import offline
from weed_perception.simulation.field import Field


def tilted(degrees, roll=0.0, yaw=0.0):
    return {"mounts.camera.rpy": [roll, math.pi / 2 - math.radians(degrees), yaw]}


WIDE = {"view_width": 0.64, "image_size": (640, 480)}
DRIVES = {
    "slow": ({}, {"speed": 0.3}),
    "fast": ({}, {"speed": 8}),
    "turning left": ({}, {"speed": 2, "radius": 3}),
    "turning right, fast": ({}, {"speed": 8, "radius": -3}),
    "accelerating": ({}, {"speed": 0.5, "end_speed": 4}),
    "braking": ({}, {"speed": 4, "end_speed": 0.5}),
    "tilted": (tilted(30), {"speed": 3, **WIDE}),
    "rolled and turned": (tilted(15, 0.25, 0.1), {"speed": 2, **WIDE}),
    "distorted": ({}, {"speed": 2, "distortion": -0.2}),
    "late stamps": ({"stamp_offset.camera": -0.03}, {"speed": 3, "stamp_lag": 0.03}),
    "slow, unequal valves": (
        {
            "valve.open_delay": [0.02, 0.06] * 6,
            "valve.close_delay": [0.04, 0.03] * 6,
            "valve.min_on": 0.03,
        },
        {"speed": 1.5},
    ),
    "long footprints": ({"boom.spray_length": 0.35, "boom.x": -0.6}, {"speed": 2}),
    "uneven, overlapping nozzles": (
        {
            "boom.y": [0.2, 0.15, 0.07, 0.0, -0.04, -0.12, -0.2],
            "boom.nozzles": 7,
            "boom.spray_width": 0.08,
        },
        {"speed": 2},
    ),
}


@pytest.mark.parametrize("name", DRIVES)
def test_weeds_are_hit_and_the_buffer_is_kept(name):
    changes, conditions = DRIVES[name]
    sprayed = Pass(scenario(changes, **conditions))
    score = sprayed.score()
    assert score.weeds_reachable > 20
    assert score.weeds_hit >= 0.99
    assert sprayed.crop_clearance() >= 0.01
    assert score.saving == pytest.approx(
        sprayed.scorer.saving(sprayed.scorer.shortest_cover()), abs=0.05
    )


@settings(max_examples=25)
@given(
    seed=st.integers(0, 5),
    speeds=st.tuples(st.floats(0.8, 6), st.floats(0.8, 1.25)),
    radius=st.sampled_from([None, 2, -3, 6]),
    tilt=st.floats(0, 30),
    valve=st.tuples(*[st.floats(0.002, 0.04)] * 4),
    buffer=st.floats(0.004, 0.04),
)
def test_no_pulse_enters_the_buffer_or_breaks_a_valve_s_limits(
    seed, speeds, radius, tilt, valve, buffer
):
    names = "open_delay", "close_delay", "min_on", "min_off"
    changes = {f"valve.{name}": value for name, value in zip(names, valve, strict=True)}
    changes |= tilted(tilt) | {"spray.crop_buffer": buffer, "spray.weed_margin": 0.03}
    drive = scenario(
        changes,
        field(seed, 0.8),
        speed=speeds[0],
        end_speed=math.prod(speeds),
        radius=radius,
        **WIDE,
    )
    sprayed = Pass(drive)
    assert sprayed.wetted.any()
    assert sprayed.crop_clearance() >= buffer
    for nozzle in range(12):
        edges = np.ravel(
            [
                p[1:]
                for p in sprayed.outcome.pulses
                if p.nozzle == nozzle and p.close < drive.duration - 0.05
            ]
        )
        assert (np.diff(edges)[::2] >= valve[2]).all()
        assert (np.diff(edges)[1::2] >= valve[3]).all()


def test_pulses_that_follow_closely_are_not_cut_below_min_on():
    drive = scenario(on=field(52, 6.0, 200), speed=8)
    pulses = [pulse for pulse in Pass(drive).outcome.pulses if pulse.close < drive.duration]
    assert len(pulses) > 300
    assert min(pulse.close - pulse.open for pulse in pulses) >= 0.01


def test_rtk_odometry_is_noisy_late_and_far_from_the_origin():
    sprayed = Pass(scenario(on=field(3, 5.0), speed=1.5, rtk=True))
    assert "odometry jumped" not in sprayed.reasons
    assert sprayed.score(0.015).weeds_hit >= 0.95
    assert sprayed.score().crop_wetted == 0


@pytest.mark.parametrize("rtk", [False, True])
def test_a_step_in_the_fix_is_a_jump_and_spraying_resumes_on_fresh_ground(rtk):
    drive = scenario(on=field(3, 5.0), fix_step=0.1, rtk=rtk)
    sprayed = Pass(drive)
    noticed = next(now for now, status in sprayed.outcome.statuses if "jumped" in status.reason)
    opens = np.array([pulse.open for pulse in sprayed.outcome.pulses]) - noticed
    assert not ((opens > 0) & (opens < 0.3)).any()
    assert (opens > 0.3).sum() > 30
    assert sprayed.score().crop_wetted == 0


@pytest.mark.parametrize("reverse", [0, 0.4, 2.5])
def test_no_ground_is_sprayed_twice_after_stopping_or_backing_up(reverse):
    drive = scenario(on=field(3, 4.0), reverse=reverse)
    sprayed, track = Pass(drive), drive.track
    assert "below the minimum speed" in sprayed.reasons
    assert ("reversing" in sprayed.reasons) == bool(reverse)
    speeds = np.gradient(track.distance, track.times)
    assert (
        np.interp(np.ravel([p[1:] for p in sprayed.outcome.pulses]), track.times, speeds).min()
        > 0.05
    )
    stop = track.times[np.argmax(speeds < 0.01)]
    before, after = (
        sprayed.scorer.wetted(p for p in sprayed.outcome.pulses if (p.open > stop) == late)
        for late in (False, True)
    )
    assert (before & after).sum() <= 0.001 * sprayed.wetted.sum()
    assert sprayed.score().weeds_hit >= 0.95
    assert sprayed.crop_clearance() >= 0.01


def test_tall_plants_are_placed_by_their_height():
    conditions = {"speed": 2, "plant_height": 0.06, **WIDE}
    assert Pass(scenario(tilted(25), **conditions)).crop_clearance() < 0.01
    sprayed = Pass(
        scenario(tilted(25) | {"spray.crop_height": 0.06, "spray.weed_height": 0.06}, **conditions)
    )
    assert sprayed.crop_clearance() >= 0.01
    assert sprayed.score(0.06).weeds_hit >= 0.95


def weed_carpet():
    labels = np.full((2000, 960), 2, np.uint8)
    return Field(np.zeros((2000, 960, 3), np.uint8), labels, 0.0005)


def wetted_y(sprayed):
    columns = np.flatnonzero(sprayed.wetted.any(axis=0))
    to_px = sprayed.scorer.truth.px_from_world
    return (columns - to_px[0, 2]) / to_px[0, 1]


@settings(max_examples=10)
@given(st.floats(0.15, 0.5), st.floats(0.55, 1))
def test_unseen_ground_is_never_wetted(view_width, wheel_from):
    wheel = {"ignore.camera.wheel": [wheel_from, 0, 1, 0, 1, 1, wheel_from, 1]}
    y = wetted_y(
        Pass(scenario({"crop": "fallow", **wheel}, weed_carpet(), speed=2, view_width=view_width))
    )
    cell = 0.002
    assert view_width / 2 - 0.045 < y.max() <= view_width / 2 + cell
    assert y.min() >= (0.5 - wheel_from) * view_width - cell


def test_the_shipped_model_sprays_beside_a_wheel_in_view():
    wheel = {"ignore.camera.wheel": [0, 0.55, 0.3, 0.55, 0.3, 1, 0, 1]}
    drive = scenario(wheel, speed=2, image_size=(960, 720))
    assert drive.cameras["camera"].rgb(0)[600, 100].max() < 40
    score = Pass(drive, offline.model_masks(drive)).score()
    assert score.weeds_hit >= 0.95
    assert score.crop_wetted == 0


def test_a_held_view_vetoes_its_ground_whatever_the_other_views_saw():
    drive = scenario({"crop": "fallow"}, weed_carpet())
    see, held = offline.true_masks(drive), []

    def eye(capture):
        x = drive.track.to_world(capture.time, np.array([[0.5, 0]]))[0, 0]
        if x > 0.5 and not held:
            held.append(x)
            return replace(see(capture), hold_reason="glare")
        return see(capture)

    sprayed = Pass(drive, eye)
    to_px = drive.truth.px_from_world
    x = (np.flatnonzero(sprayed.wetted.any(axis=1)) - to_px[1, 2]) / to_px[1, 0]
    assert 0.178 < np.abs(x - held[0]).min() < 0.19
    assert "every plant is sprayed" in sprayed.reasons


def test_overlapping_views_find_weeds_that_one_view_in_two_misses():
    def hit(frame_rate):
        drive, rng = scenario(frame_rate=frame_rate), np.random.default_rng(0)
        see = offline.true_masks(drive)

        def eye(capture):
            observation = see(capture)
            classes = observation.classes
            return (
                replace(observation, classes=classes * (classes == 1))
                if rng.random() < 0.5
                else observation
            )

        return Pass(drive, eye).score().weeds_hit

    assert hit(2.9) < 0.8 < 0.97 < hit(30)


def test_one_sure_sight_of_crop_outweighs_every_sight_of_weed():
    drive, frames = scenario(), iter(range(10**6))
    see = offline.true_masks(drive)

    def eye(capture):
        observation = see(capture)
        return (
            replace(observation, classes=np.sign(observation.classes) * np.uint8(2))
            if next(frames) % 5
            else observation
        )

    sprayed = Pass(drive, eye)
    assert sprayed.wetted.any()
    assert sprayed.crop_clearance() >= 0.01


@pytest.mark.parametrize(("latency", "frame_rate", "limit"), [(0.25, 30, 3.2), (0.02, 10, 3.6)])
def test_too_fast_is_said_with_the_highest_speed_that_works(latency, frame_rate, limit):
    fast = Pass(scenario(speed=5, frame_rate=frame_rate), latency=latency)
    status = fast.outcome.statuses[-1][1]
    assert f"too fast: weeds are missed above {limit} m/s" in status.reason
    assert fast.score().weeds_hit < 0.9
    assert (status.weeds_late > 20) == (latency > 0.1)
    slow = Pass(scenario(speed=0.95 * status.max_speed, frame_rate=frame_rate), latency=latency)
    assert slow.score().weeds_hit >= 0.97
    rolling = [status for now, status in slow.outcome.statuses if now > 0.5]
    assert (rolling[-1].reason, rolling[-1].weeds_late) == ("", rolling[0].weeds_late)


def test_tall_crop_keeps_its_buffer_and_does_not_shield_the_weeds_beside_it():
    sprayed = Pass(scenario(plant_height=0.05, on=field(length=4.0)))
    assert sprayed.score().weeds_hit >= 0.92
    assert sprayed.crop_clearance() >= 0.01
