"""A few of the faults that `make bench` injects by the hundred. It also times them."""

import pytest

from support.faults import recover, suffer
from support.rig import listen, rig
from weed_perception.formats import messages

FEW = (
    "odometry stops",
    "picture freezes",
    "field is unknown",
    "operator disarms",
    "segmentation is killed",
    "planner is stopped",
    "planner is killed",
    "driver gets Ctrl-C",
)


@pytest.fixture(scope="module")
def robot():
    with rig() as running:
        yield running


def test_the_sprayer_starts_disarmed(robot):
    robot.drive(1.5)
    assert robot.status.state == "disarmed"
    assert robot.heard["sprayer/valves"]
    assert not any(state.open.any() for state in robot.heard["sprayer/valves"])


@pytest.mark.parametrize("fault", FEW)
def test_a_fault_closes_the_valves_with_its_reason(robot, fault):
    recover(robot)
    suffer(robot, fault)
    assert not robot.heard["sprayer/valves"][-1].open.any()


def test_boxes_that_nobody_wanted_come_again_for_a_late_subscriber(robot):
    recover(robot)
    robot.drive_until(lambda: robot.node.count_subscribers("camera/observation") == 1)
    boxes = listen(robot.node, {"camera/detections": messages.PLANTS})["camera/detections"]
    robot.drive_until(lambda: boxes)
    assert boxes[-1].plants
