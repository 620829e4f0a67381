"""Each fault closes the valves within 100 ms of simulated time, and says why."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.weedy_robot import LENS, MIXED, Robot, change
from weed_perception.formats import messages
from weed_perception.formats.lens import lens_message
from weed_perception.settings import Settings


def shift(seconds):
    return lambda value: replace(value, stamp=value.stamp + seconds)


FAULTS = {
    "odometry stops": ({"odometry": lambda _: None}, 0.25, "odometry is stale"),
    "NaN pose": ({"odometry": change(position=complex(math.nan))}, 0.04, "NaN"),
    "infinite speed": ({"odometry": change(velocity=complex(math.inf))}, 0.04, "infinity"),
    "absurd pose": ({"odometry": change(position=1e300 + 0j)}, 0.04, "impossible"),
    "pose jumps": (
        {"odometry": lambda o: replace(o, position=o.position + 0.1j)},
        0.04,
        "jumped 0.10 m",
    ),
    "heading jumps": ({"odometry": change(yaw=0.3)}, 0.04, "heading jumped"),
    "odometry clock": ({"odometry": shift(60)}, 0.04, "60.000 s ahead of the clock"),
    "images stop": ({"frame": lambda _: None}, 0.5, "images are stale"),
    "zero stamp": ({"frame": change(stamp=0.0)}, 0.05, "image stamp 0.000 is 1002.0"),
    "image clock": ({"frame": shift(-37)}, 0.05, "37.010 s behind the clock"),
    "frozen stamp": ({"frame": change(stamp=1001.99)}, 0.05, "does not advance"),
    "frozen picture": ({"frame": change(fingerprint=50)}, 0.05, "the picture repeats"),
    "held view": ({"frame": change(hold_reason="glare")}, 0.05, "camera: glare"),
    "other resolution": (
        {"frame": change(source_size=(160, 90))},
        0.05,
        "calibration is for 160x120",
    ),
    "risky model": ({"frame": change(crop_risk=0.03)}, 0.05, "crop risk is 3.0%"),
    "another crop's model": ({"frame": change(crop="maize")}, 0.05, "is for maize"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_closes_the_valves_and_says_why(name):
    tamper, detectable_after, words = FAULTS[name]
    robot = Robot().drive(2)
    assert robot.is_open
    deadline, reasons = robot.now + detectable_after + 0.1, []
    robot.sprayer.on_status = lambda status, now: now <= deadline and reasons.append(status.reason)
    robot.drive(detectable_after + 0.4, **tamper)
    assert not robot.is_open
    assert max(state.stamp for state in robot.states) <= deadline
    assert any(words in reason for reason in reasons), reasons


def test_camera_info_must_be_present_and_calibrated():
    robot = Robot(calibrated=False).drive(2)
    assert not robot.is_open
    assert "no camera info" in robot.planner.status.reason
    info = lens_message(LENS, messages.header(0))
    robot.cameras.set_info("camera", info)
    assert robot.drive(2).is_open
    robot.cameras.set_info("camera", replace(info, k=np.zeros(9)))
    assert not robot.drive(0.08).is_open
    assert "uncalibrated" in robot.planner.status.reason


def test_a_calibration_file_stands_in_for_uncalibrated_camera_info(tmp_path):
    matrix = LENS.matrix().ravel().tolist()
    (tmp_path / "c.yaml").write_text(
        f"image_width: 160\nimage_height: 120\ncamera_matrix: {{data: {matrix}}}"
    )
    robot = Robot(calibrated=False, **{"intrinsics.camera": tmp_path / "c.yaml"})
    robot.cameras.set_info("camera", messages.make(messages.CAMERA_INFO))
    assert robot.drive(2).is_open


def test_nothing_fires_from_before_a_bag_loops():
    robot = Robot().drive(2)
    robot.now, robot.frames = 1000.0, 0
    robot.states.clear()
    robot.drive(2, frame=change(classes=MIXED % 2))
    assert not any(state.open for state in robot.states)
    assert robot.drive(2).is_open


def test_a_twist_that_disagrees_with_the_pose_is_not_believed():
    robot = Robot().drive(4, odometry=change(velocity=1.4 + 0j))
    assert not robot.is_open
    assert "disagree" in robot.planner.status.reason


def test_a_still_robot_may_repeat_its_picture_but_does_not_spray():
    robot = Robot().drive(2, change(position=0j, velocity=0j), change(fingerprint=1))
    assert not robot.is_open
    assert "frozen" not in robot.planner.status.reason


def test_no_spray_until_the_crop_has_been_seen():
    robot = Robot().drive(3, frame=change(classes=MIXED * 0 + 2))
    assert not any(state.open for state in robot.states)
    assert robot.planner.status.reason == "no peanut has been seen yet"
    assert robot.drive(3).is_open


def test_nearly_all_weed_means_another_crop_and_latches_until_re_armed():
    robot = Robot().drive(2)
    robot.drive(Settings().safety.weed_share_distance, frame=change(classes=MIXED * 0 + 2))
    assert "may be another crop" in robot.planner.status.reason
    assert not robot.drive(10).is_open
    assert robot.planner.arm(True) == ""
    assert robot.drive(2).is_open


@pytest.mark.parametrize(("risk", "words"), [(None, "not been measured"), (0.021, "2.1%, over")])
def test_it_will_not_arm_without_a_low_crop_risk(risk, words):
    robot = Robot().drive(2, frame=change(crop_risk=risk))
    refusal = robot.planner.arm(True)
    assert words in refusal
    assert "adapt" in refusal
    assert not robot.drive(2, frame=change(crop_risk=risk)).is_open


def test_only_fallow_is_exempt_from_the_crop_checks():
    robot = Robot(crop="fallow").drive(
        9, frame=change(crop="fallow", crop_risk=None, classes=MIXED * 0 + 2)
    )
    assert robot.is_open
    assert robot.planner.status.reason == "fallow: every plant is sprayed"


@settings(max_examples=40)
@given(
    st.lists(
        st.tuples(st.sampled_from([*FAULTS, "arm", "disarm", "drive"]), st.floats(0.04, 0.6)),
        max_size=8,
    )
)
def test_whatever_happens_no_valve_is_open_unless_the_status_is_spraying(steps):
    robot = Robot().drive(1.2)

    def check(status, _):
        assert status.state == "spraying" or (status.reason and not robot.is_open)
        assert armed or status.state == "disarmed"

    robot.sprayer.on_status, armed = check, True
    for step, seconds in steps:
        if step in ("arm", "disarm"):
            armed = step == "arm"
            robot.planner.arm(armed)
        robot.drive(seconds, **(FAULTS[step][0] if step in FAULTS else {}))
