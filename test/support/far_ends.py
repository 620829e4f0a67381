"""Software peers for the valve outputs. None of them is a device.

Each has the `settings` that reach it, and a `history()` of (monotonic time, open nozzles).
"""

import contextlib
import os
import select
import socket
import subprocess
import threading
import time
import tty
from unittest import mock

from support.cli import ROOT


class FarEnd(contextlib.ExitStack):
    @property
    def opened(self):
        return next((opened for _, opened in reversed(self.history())), frozenset())


def _levels(log):
    """(time, pin, level) from whole lines."""
    lines = log.read_text().split("\n")[:-1]
    return [(float(t), int(pin), int(level)) for t, pin, level in map(str.split, lines)]


def _history(levels, pins, active):
    history, opened = [], frozenset()
    for moment, pin, level in levels:
        if pin in pins:
            nozzle = {pins.index(pin)}
            opened = opened | nozzle if level == active else opened - nozzle
            history.append((moment, opened))
    return history


def _pty(stack):
    master, slave = os.openpty()
    tty.setraw(slave)
    stack.callback(os.close, master)
    stack.callback(os.close, slave)
    return master, slave


class Sketch(FarEnd):
    """The shipped sketch, compiled for this computer, behind a pty."""

    PINS = (*range(2, 13), 14)

    def __init__(self, folder):
        super().__init__()
        program, self._log = folder / "valve_board", folder / "pins"
        compiler = [
            "c++",
            "-Wall",
            "-Werror",
            "-I",
            ROOT / "test/support/host_arduino",
            "-x",
            "c++",
        ]
        sketch = ROOT / "firmware/valve_board/valve_board.ino"
        subprocess.run([*compiler, sketch, "-o", program], check=True)
        master, self.port = _pty(self)
        with self._log.open("w") as log:
            self.process = self.enter_context(subprocess.Popen([program], stdin=master, stdout=log))
        self.callback(self.process.kill)
        with contextlib.suppress(PermissionError):  # a board does not share its processor
            os.sched_setscheduler(self.process.pid, os.SCHED_FIFO, os.sched_param(10))
        self.settings = {"valve.output": "serial", "valve.serial.port": os.ttyname(self.port)}

    def history(self):
        return _history(_levels(self._log), self.PINS, 1)


class Pins(FarEnd):
    """gpiozero's mock pins, in whichever process opens them."""

    PINS, HEARTBEAT = tuple(range(4, 16)), 21

    def __init__(self, folder, active_high=False):
        super().__init__()
        self._log, self._active_high = folder / "pins", active_high
        self._log.touch()
        plugin = folder / "logged_pin-0.dist-info"
        plugin.mkdir()
        (plugin / "METADATA").write_text("Name: logged_pin\nVersion: 0\n")
        (plugin / "entry_points.txt").write_text(
            "[gpiozero_mock_pin_classes]\nlogged = support.logged_pin:LoggedPin\n"
        )
        environment = {
            "GPIOZERO_PIN_FACTORY": "mock",
            "GPIOZERO_MOCK_PIN_CLASS": "logged",
            "PIN_LOG": str(self._log),
            "PYTHONPATH": f"{folder}:{ROOT / 'test'}",
        }
        self.enter_context(mock.patch.dict(os.environ, environment))
        self.settings = {
            "valve.output": "gpio",
            "valve.gpio.pins": list(self.PINS),
            "valve.gpio.active_high": active_high,
        }

    def history(self):
        return _history(_levels(self._log), self.PINS, self._active_high)

    def heartbeats(self):
        return [moment for moment, pin, _ in _levels(self._log) if pin == self.HEARTBEAT]


class _Listener(FarEnd):
    """Keeps frames, and holds each one's valves for as long as `decode` says."""

    def listen(self, descriptor):
        self.frames, stop = [], threading.Event()

        def run():
            while not stop.is_set():
                if select.select([descriptor], [], [], 0.05)[0]:
                    self.frames += [(time.monotonic(), frame) for frame in self.read()]

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        self.callback(thread.join)
        self.callback(stop.set)

    def history(self):
        history, expires = [], None
        for moment, frame in [*self.frames, (time.monotonic(), None)]:
            if expires and expires < moment:
                history.append((expires, frozenset()))
            if frame:
                bits, hold = self.decode(frame)
                opened = {n for n in range(8 * len(bits)) if bits[n // 8] >> n % 8 & 1}
                history.append((moment, frozenset(opened)))
                expires = moment + hold
        return history


class CanModule(_Listener):
    """One module that follows docs/outputs.md, behind python-can's SLCAN adapter on a pty."""

    def __init__(self, folder):
        super().__init__()
        self._master, slave = _pty(self)
        self._unread = b""
        self.listen(self._master)
        self.settings = {
            "valve.output": "can",
            "valve.can.interface": "slcan",
            "valve.can.channel": os.ttyname(slave),
        }

    def read(self):
        *lines, self._unread = (self._unread + os.read(self._master, 4096)).split(b"\r")
        return [bytes.fromhex(line[5:].decode()) for line in lines if line.startswith(b"t3208")]

    def decode(self, frame):
        return frame[2:], frame[1] / 1000


class MachineBoard(_Listener):
    """Takes PGN 239 on loopback, and holds its relays for 4 s as AgOpenGPS's firmware does."""

    def __init__(self, folder):
        super().__init__()
        self._socket = self.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        self._socket.bind(("127.0.0.1", 0))
        self.listen(self._socket)
        self.settings = {
            "valve.output": "agopengps",
            "valve.agopengps.address": "127.0.0.1",
            "valve.agopengps.port": self._socket.getsockname()[1],
            "spray.timing_error": 0.1,
        }

    def read(self):
        return [self._socket.recv(100)]

    def decode(self, frame):
        assert frame[:5] == bytes.fromhex("80817FEF08") and sum(frame[2:-1]) % 256 == frame[-1]
        return frame[11:13], 4.0


FAR_ENDS = {"serial": Sketch, "gpio": Pins, "can": CanModule, "agopengps": MachineBoard}
