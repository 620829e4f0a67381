"""Relay or transistor boards on the computer's own pins."""

import math
import time
from contextlib import ExitStack

from gpiozero import OutputDevice

from weed_perception.settings import Gpio
from weed_perception.spraying.outputs.output import REFRESH_S, Output


class GpioOutput(Output):
    def __init__(self, gpio: Gpio) -> None:
        with ExitStack() as stack:
            self._valves = [
                stack.enter_context(OutputDevice(pin, active_high=gpio.active_high))
                for pin in gpio.pins or ()
            ]
            pin = gpio.heartbeat_pin
            self._heartbeat = stack.enter_context(OutputDevice(pin)) if pin else None
            self._devices = stack.pop_all()
        self._opened, self._beat_at = frozenset[int](), -math.inf

    def write(self, opened: frozenset[int], speed: float) -> None:
        for nozzle in opened ^ self._opened:
            self._valves[nozzle].value = nozzle in opened
        self._opened = opened
        # A level would outlive its writer, and so would hardware PWM. Each edge is a sign of life.
        if self._heartbeat and (now := time.monotonic()) - self._beat_at > REFRESH_S / 2:
            self._heartbeat.toggle()
            self._beat_at = now

    def shut(self) -> None:
        with ExitStack() as every_one:  # even if one of them fails
            for valve in self._valves:
                every_one.callback(valve.off)
        self._opened = frozenset()

    def release(self) -> None:
        self._devices.close()
