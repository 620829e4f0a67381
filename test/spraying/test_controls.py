import pytest

from support.weedy_robot import MIXED, Robot, change
from weed_perception.errors import InputError
from weed_perception.spraying.valves import pulses_of

STILL = {"odometry": change(position=0j, velocity=0j), "frame": lambda _: None}


def test_a_masked_nozzle_closes_at_once_and_the_others_go_on():
    robot = Robot().drive(2)
    before = robot.states[-1].open
    robot.planner.adjust({"boom.masked": [5, 6, 9]})
    assert robot.drive(0.04).states[-1].open == before - {5, 6, 9} != before
    assert robot.planner.status.reason == "masked: nozzles 5-6, 9"
    robot.planner.adjust({"boom.masked": []})
    assert robot.drive(0.2).states[-1].open == before


def test_a_wider_buffer_applies_at_once_and_a_narrower_one_from_the_next_view():
    robot = Robot().drive(2)
    assert min(robot.states[-1].open) == 4
    robot.planner.adjust({"spray.crop_buffer": 0.07})
    assert min(robot.drive(0.04).states[-1].open) == 5
    robot.states.clear()
    assert all(min(state.open) >= 5 for state in robot.drive(2).states if state.open)
    robot.planner.adjust({"spray.crop_buffer": 0.01})
    assert min(robot.drive(2).states[-1].open) == 4


def test_a_wider_margin_opens_more_nozzles():
    stripe = MIXED % 2
    stripe[:, 110:114] = 2
    robot = Robot().drive(2, frame=change(classes=stripe))
    before = robot.states[-1].open
    robot.planner.adjust({"spray.weed_margin": 0.06})
    assert robot.drive(2, frame=change(classes=stripe)).states[-1].open > before


def test_the_nozzle_test_opens_each_unmasked_nozzle_in_turn_and_needs_no_camera():
    robot = Robot(calibrated=False, **{"boom.masked": [3]}).drive(1, **STILL)
    robot.planner.test_nozzles([], 0.3, robot.now + 0.02)
    pulses = pulses_of(robot.drive(8, **STILL).states)
    assert [pulse.nozzle for pulse in pulses] == [0, 1, 2, *range(4, 12)]
    assert [p.close - p.open for p in pulses[1:]] == pytest.approx([0.3] * 10)
    assert max(len(state.open) for state in robot.states) == 1
    assert robot.planner.status.state == "holding"


@pytest.mark.parametrize(
    ("odometry", "words"),
    [
        (lambda o: o, "moving"),
        (change(velocity=0j), "moving"),
        (change(position=0j, velocity=0j, yaw_rate=0.2), "moving"),
        (lambda _: None, "waiting for odometry"),
    ],
)
def test_the_nozzle_test_needs_proof_of_a_standstill(odometry, words):
    robot = Robot().drive(1, odometry)
    with pytest.raises(InputError, match=words):
        robot.planner.test_nozzles([0], 1, robot.now + 0.02)


def test_stale_odometry_is_no_standstill_and_a_test_does_not_resume():
    robot = Robot().drive(1, **STILL)
    robot.planner.test_nozzles([2], 60, robot.now + 0.02)
    assert robot.drive(1, **STILL).is_open
    assert not robot.drive(0.36, lambda _: None).is_open
    assert not robot.drive(2, **STILL).is_open


@pytest.mark.parametrize(("nozzle", "seconds"), [(12, 1), (0, 61), (0, -1), (0, float("nan"))])
def test_an_impossible_nozzle_test_is_refused(nozzle, seconds):
    robot = Robot().drive(1, **STILL)
    with pytest.raises(InputError, match="not from 0 to"):
        robot.planner.test_nozzles([nozzle], seconds, robot.now + 0.02)
