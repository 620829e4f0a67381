import numpy as np
import pytest

from support.cli import ROOT, figures, refusal
from support.fields import Pass, scenario
from weed_perception.classes import WEED
from weed_perception.simulation.field import Field

CONFIG = ROOT / "config/robot.yaml"
TARGET = 1.0, 1.2


def stripe(speed, open_delay, close_delay, boom_x):
    """The shipped description sprays a target, on a machine that differs from it."""
    labels = np.zeros((2000, 480), np.uint8)
    labels[2000 - round(1000 * TARGET[1]) : 2000 - round(1000 * TARGET[0]), 205:235] = WEED
    ground = Field(np.zeros((*labels.shape, 3), np.uint8), labels, 0.001)
    drive = scenario({"crop": "fallow"}, ground, speed=speed)
    track, half = drive.truth.track, drive.settings.boom.spray_length / 2
    pulses = Pass(drive).outcome.pulses  # the run-up has the target's mirror image
    pulse = next(p for p in pulses if p.nozzle == 5 and np.interp(p.open, track.times, track.x) > 0)
    wet = np.interp([pulse.open + open_delay, pulse.close + close_delay], track.times, track.x)
    return "--stripe", speed, *(wet + boom_x + np.array([-half, half]) - TARGET)


@pytest.mark.parametrize("truth", [(0.045, 0.025, -0.3), (0.008, 0.004, -0.32)])
def test_stripes_at_two_speeds_give_the_true_delays_and_boom_position(truth):
    stripes = *stripe(0.5, *truth), *stripe(2.0, *truth)
    found = figures("calibrate", "delay", "--config", CONFIG, *stripes)
    assert (found["open_delay"], found["close_delay"]) == pytest.approx(truth[:2], abs=0.002)
    assert found["boom_x"] == pytest.approx(truth[2], abs=0.003)


@pytest.mark.parametrize(
    ("stripes", "cause"),
    [
        ("", "two speeds"),
        ("--stripe 1 0.01 0.02 --stripe 1.1 0.01 0.02", "two speeds"),
        ("--stripe 1 10 20 --stripe 2 30 40", "in metres"),
        ("--stripe 1 0 0 --stripe 2 -0.1 -0.1", "positive where"),
        ("--stripe 1 0,01 0 --stripe 2 0 0", "SPEED START END"),
        ("--stripe 1 nan 0 --stripe 2 0 0", "offsets are metres"),
    ],
)
def test_stripes_that_cannot_be_right_are_refused(stripes, cause):
    assert cause in refusal("calibrate", "delay", "--config", CONFIG, *stripes.split())
