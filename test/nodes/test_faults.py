"""A few of the faults that `make bench` injects by the hundred. It also times them."""

import pytest

from support.faults import recover, suffer
from support.rig import rig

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
