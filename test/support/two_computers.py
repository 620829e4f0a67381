"""Two network namespaces and a switch between them, with no way out. The box has its own clock."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from support.cli import ROOT

FAKETIME = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
POSSIBLE = bool(FAKETIME and shutil.which("ip") and os.geteuid() == 0)
OWN, BOXED = set(range(12)), set(range(12, 24))


def _ip(command):
    subprocess.run(["ip", *command.split()], check=True)


class TwoComputers(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self._folder, self._prefix = folder, f"weed{secrets.token_hex(3)}"
        with ExitStack() as stack:
            self._wire(stack)
            self.skew(0)
            start = time.monotonic()
            self._start(stack, "robot", start, {})
            clock = {"FAKETIME_TIMESTAMP_FILE": folder / "skew", "FAKETIME_CACHE_DURATION": "1"}
            clock |= {"LD_PRELOAD": FAKETIME, "FAKETIME_DONT_FAKE_MONOTONIC": "1"}
            self._start(stack, "box", start, clock)
            self.push(stack.pop_all())

    def _wire(self, stack):
        switch = f"{self._prefix}switch"
        for name in ("switch", "robot", "box"):
            _ip(f"netns add {self._prefix}{name}")
            stack.callback(_ip, f"netns del {self._prefix}{name}")
        _ip(f"-n {switch} link add bridge up type bridge mcast_snooping 0")
        for number, name in enumerate(("robot", "box"), 1):
            host = self._prefix + name
            _ip(f"-n {switch} link add {name} type veth peer name eth0 netns {host}")
            _ip(f"-n {switch} link set {name} master bridge up")
            _ip(f"-n {host} address add 192.0.2.{number}/24 dev eth0")
            for device in ("lo", "eth0"):
                _ip(f"-n {host} link set {device} up")

    def _start(self, stack, name, start, variables):
        # With shared memory in common, DDS could go round the cable.
        alone = ["sh", "-c", 'mount -t tmpfs none /dev/shm && exec env "$@"', "sh"]
        alone += [f"{key}={value}" for key, value in variables.items()]
        command = [sys.executable, "-m", "support.computer", name, str(start)]
        environment = {
            key: value for key, value in os.environ.items() if not key.startswith("ROS_")
        }
        environment["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(ROOT / "config/fastdds.xml")
        with (self._folder / name).open("w") as output:
            process = subprocess.Popen(
                ["ip", "netns", "exec", self._prefix + name, *alone, *command],
                cwd=ROOT / "test",
                env=environment | {"ROS_LOG_DIR": str(self._folder)},
                stdout=output,
            )
        stack.enter_context(process)
        stack.callback(process.terminate)

    def link(self, connected):
        """Beyond the switch, so that neither computer loses its carrier and packets just vanish."""
        _ip(f"-n {self._prefix}switch link set box {'master bridge' if connected else 'nomaster'}")

    def skew(self, seconds):
        """The box takes it up within two seconds."""
        (self._folder / "next").write_text(f"{seconds:+f}\n")
        (self._folder / "next").replace(self._folder / "skew")

    def since(self, moment, kind):
        """(time, value) of the robot's "status" or "open" lines."""
        lines = map(json.loads, (self._folder / "robot").read_text().split("\n")[:-1])
        return [(line["at"], line[kind]) for line in lines if line["at"] > moment and kind in line]

    def opened_since(self, moment):
        return {nozzle for _, opened in self.since(moment, "open") for nozzle in opened}

    def _until(self, found):
        start = time.monotonic()
        while not (result := found(start)):
            assert time.monotonic() < start + 60, self.since(start, "status")[-1:]
            time.sleep(0.1)
        return result

    def until_told(self, words):
        """Return when the status first had these words."""
        return self._until(lambda t: [at for at, s in self.since(t, "status") if words in s])[0]

    def until_spraying(self, *sides):
        self._until(lambda start: all(self.opened_since(start) & side for side in sides))
