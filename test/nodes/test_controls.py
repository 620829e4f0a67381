from types import SimpleNamespace

import pytest

from support.workshop import workshop
from weed_perception.formats import messages
from weed_perception.nodes.base import LATCHED


def _bool(value):
    return messages.make(messages.BOOL, data=value)


@pytest.fixture(scope="class")
def cab():
    with workshop({"controls.enable_topic": "enable", "controls.stop_topic": "stop"}) as robot:
        switches = {"enable": None, "stop": None}
        outlets = {name: robot.node.outlet(name, messages.BOOL) for name in switches}
        robot.node.every(
            0.05, lambda: [outlets[n](_bool(v)) for n, v in switches.items() if v is not None]
        )
        robot.until(lambda: "waiting for the emergency stop on /" in robot.feeder.arm())
        yield SimpleNamespace(robot=robot, switches=switches)


@pytest.fixture
def robot(cab):
    cab.switches.update(enable=True, stop=False)
    cab.robot.speed = 0.0
    cab.robot.open(1, lambda: cab.robot.opened == {1})
    return cab.robot


class TestInTheCab:
    @pytest.mark.parametrize(
        ("switch", "value", "status"),
        [
            ("enable", False, "holding: the enable switch is off"),
            ("enable", None, "holding: the enable switch on /"),
            ("stop", True, "disarmed: the emergency stop is pressed"),
            ("stop", None, "disarmed: the emergency stop on /"),
        ],
    )
    def test_a_switch_or_its_silence_closes_the_valves(self, cab, robot, switch, value, status):
        cab.switches[switch] = value
        robot.until(lambda: robot.status.startswith(status) and not robot.opened)
        assert status.split(": ")[1] in robot.test_nozzles([1])
        cab.switches.update(enable=True, stop=False)
        robot.until(lambda: not robot.status.startswith(status))
        assert robot.status.startswith("disarmed") == (switch == "stop")
        assert not robot.opened

    def test_moving_ends_a_nozzle_test(self, robot):
        robot.speed = 0.2
        robot.until(lambda: not robot.opened, 5)
        assert "only at standstill" in robot.test_nozzles([1])

    def test_only_masks_and_margins_change_while_running(self, robot):
        assert robot.set_parameter("boom.masked", [1, 7]) == ""
        robot.until(lambda: not robot.opened, 5)
        assert "nozzle 7 is masked" in robot.test_nozzles([7])
        assert "the last is 11" in robot.set_parameter("boom.masked", [12])
        assert robot.set_parameter("boom.masked", []) == ""
        robot.open(7, lambda: robot.opened == {7})
        assert robot.set_parameter("spray.crop_buffer", 0.03) == ""
        assert robot.set_parameter("spray.weed_margin", 0) == ""
        assert "spray.crop_buffer" in robot.set_parameter("spray.crop_buffer", -0.01)
        assert "read at start-up" in robot.set_parameter("boom.x", -0.5)


def test_a_latched_stop_counts_as_pressed_once_its_publisher_has_gone():
    with workshop({"controls.stop_topic": "stop", "controls.timeout": 0}) as robot:
        robot.node.outlet("stop", messages.BOOL, LATCHED)(_bool(False))
        robot.open(1, lambda: robot.opened == {1})
        robot.node.destroy_publisher([*robot.node.publishers][-1])
        robot.until(lambda: "disarmed: waiting for the emergency stop" in robot.status)
