from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.fields import Pass, field, scenario, wide_rig
from weed_perception.simulation import offline
from weed_perception.simulation.drive import Conditions
from weed_perception.simulation.scenario import Capture, Scenario
from weed_perception.spraying.camera import Cameras, lens_spanning
from weed_perception.spraying.coverage import blind_nozzles
from weed_perception.spraying.signals import ClockWatch

RIG = wide_rig(3, 36)


@pytest.mark.parametrize(
    ("view_width", "known", "faulty", "closed"),
    [
        (0.51, 3, {"camera1"}, range(12, 24)),
        (0.48, 3, {"camera1"}, range(11, 25)),  # crop could stand just across the seam
        (0.70, 3, {"camera1"}, range(14, 22)),
        (0.51, 2, {"camera2"}, range(24, 36)),
        (0.51, 3, {"camera0", "camera2"}, [*range(12), *range(24, 36)]),
        (0.30, 3, set(), []),
    ],
)
def test_a_camera_s_nozzles_are_those_that_no_other_watches(view_width, known, faulty, closed):
    cameras = Cameras(RIG)
    for name in RIG.cameras[:known]:
        cameras.set_lens(name, lens_spanning(RIG, name, (160, 120), view_width))
    assert blind_nozzles(RIG, cameras.views, faulty) == set(closed)


@pytest.fixture(scope="module")
def drive():
    conditions = Conditions(image_size=(320, 240), view_width=0.52, frame_rate=15)
    scenario = Scenario(field(), RIG, conditions)
    return scenario, Pass(scenario)


@pytest.mark.parametrize(
    ("fault", "words"),
    [({"stamp": 0.0}, "camera1: image stamp"), ({"hold_reason": "glare"}, "camera1: glare")],
)
def test_a_failing_camera_closes_its_own_nozzles_and_no_others(drive, fault, words):
    (scenario, sound), failure = drive, 2.0
    see = offline.true_masks(scenario)

    def eye(capture):
        broken = capture.camera == "camera1" and capture.time > failure
        return replace(see(capture), **fault if broken else {})

    faulty = Pass(scenario, eye)

    def after(result):
        return {pulse.nozzle for pulse in result.outcome.pulses if pulse.close > failure + 0.1}

    assert after(sound) >= set(range(13, 23))
    assert after(faulty) == after(sound) - set(range(12, 24))
    assert faulty.crop_clearance() >= 0.01
    status = faulty.outcome.statuses[-5][1]
    assert status.state == "spraying"
    assert words in status.reason
    assert "nozzles 12-23" in status.reason


def test_a_band_of_rows_is_all_that_is_segmented_and_its_weeds_are_hit():
    drive = scenario({"inference.band": [0.1, 0.8]}, field(length=1.0), frame_rate=15)
    see = offline.model_masks(drive)
    frame = see(Capture("camera", 1.5, 1.5))
    assert frame.classes.shape == (360, 480)
    assert not frame.classes[:36].any() and not frame.classes[288:].any()
    assert np.mean(frame.classes[36:288] == drive.cameras["camera"].labels(1.5)[36:288]) > 0.95

    def soil_outside(capture):
        frame = offline.true_masks(drive)(capture)
        frame.classes[:36] = frame.classes[288:] = 0
        return frame

    result = Pass(drive, soil_outside)
    assert result.score().weeds_hit > 0.97
    assert result.crop_clearance() >= 0.01


DELAYS = st.floats(0.0001, 0.05)


@given(st.floats(-0.3, 0.3), st.lists(st.tuples(DELAYS, DELAYS), min_size=1))
def test_a_clock_is_trusted_only_if_it_is_right(offset, delays):
    watch = ClockWatch("box", 0.005)
    for asked, (there, back) in enumerate(delays):
        watch.add(asked, asked + there + offset, asked + there + back, 0)
        assert watch.objection(0) or abs(offset) <= 0.005 + 1e-9
        if there + back < 0.002 and abs(offset) < 0.003:
            assert not watch.objection(0)
    assert "silent" in watch.objection(1.1)
