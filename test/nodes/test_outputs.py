"""The live driver against each output's far end. `make bench` also times the closing."""

import signal
import time

import psutil
import pytest

from support.far_ends import FAR_ENDS, Pins, Sketch
from support.workshop import workshop


@pytest.mark.parametrize("output", FAR_ENDS)
def test_the_far_end_closes_when_the_driver_is_stopped_or_killed(output, tmp_path):
    with FAR_ENDS[output](tmp_path) as far_end, workshop(far_end.settings) as robot:
        for nozzle, number in ((0, signal.SIGSTOP), (9, signal.SIGKILL)):
            driver = robot.graph.processes["valve_driver"]
            robot.open(nozzle, lambda n=nozzle: far_end.opened == {n})
            driver.send_signal(number)
            robot.until(
                lambda: not far_end.opened, 3
            )  # sooner than a machine board would by itself
            robot.until(
                lambda: robot.status.startswith("disarmed: the valve driver has been silent")
            )
            assert not far_end.opened
            assert "silent" in robot.feeder.arm()
            driver.send_signal(signal.SIGCONT)
        assert set().union(*(opened for _, opened in far_end.history())) == {0, 9}


def test_a_board_that_falls_silent_disarms_and_stays_disarmed_once_it_is_back(tmp_path):
    with Sketch(tmp_path) as board, workshop(board.settings) as robot:
        robot.open(3, lambda: board.opened == {3})
        board.process.send_signal(signal.SIGSTOP)
        robot.until(lambda: robot.status.startswith("disarmed: the serial output failed"))
        assert "serial output failed" in robot.feeder.arm()
        assert not robot.opened
        board.process.send_signal(signal.SIGCONT)
        robot.until(lambda: "call sprayer/arm" in robot.status)
        assert "the board has not answered" in robot.status
        assert not board.opened
        robot.open(4, lambda: board.opened == {4})


def test_pins_are_closed_and_the_sprayer_disarms_when_the_supervisor_dies(tmp_path):
    with Pins(tmp_path, active_high=True) as pins, workshop(pins.settings) as robot:
        robot.open(2, lambda: pins.opened == {2})
        (supervisor,) = psutil.Process(robot.graph.processes["valve_driver"].pid).children()
        supervisor.kill()
        robot.until(lambda: "disarmed" in robot.status and "gpio output failed" in robot.status)
        robot.until(lambda: not pins.opened)


def test_the_heartbeat_stops_with_the_driver(tmp_path):
    with Pins(tmp_path) as pins:
        relay = {"valve.supervisor": False, "valve.gpio.heartbeat_pin": Pins.HEARTBEAT}
        with workshop(pins.settings | relay) as robot:
            robot.open(5, lambda: pins.opened == {5})
            assert len(pins.heartbeats()) > 10
            driver = psutil.Process(robot.graph.processes["valve_driver"].pid)
            driver.suspend()
            robot.until(lambda: driver.status() == psutil.STATUS_STOPPED)
            stopped = time.monotonic()
            robot.wait(0.3)
            assert max(pins.heartbeats()) < stopped
            assert pins.opened == {5}  # which is why the relay has to be there
        assert not pins.opened


def test_pins_without_any_watchdog_refuse_to_arm(tmp_path):
    with Pins(tmp_path) as pins, workshop(pins.settings | {"valve.supervisor": False}) as robot:
        robot.until(lambda: "there is no watchdog" in robot.feeder.arm())
        assert "disarmed" in robot.test_nozzles([0])
        assert not pins.history()
