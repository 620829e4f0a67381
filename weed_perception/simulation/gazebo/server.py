"""A Gazebo server that stands still between the steps that are asked of it."""

import json
import os
import pickle
import queue
import re
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from weed_perception.classes import Array
from weed_perception.errors import InputError
from weed_perception.formats.lens import Lens
from weed_perception.simulation.gazebo.world import World
from weed_perception.simulation.live_log import View

PREFIX_VARIABLE = "WEED_PERCEPTION_GAZEBO"
CHASE = "robot/chase/view"
_PATIENCE_S = 60.0


def find_gazebo() -> Path:
    """The `gz` command: where the user says, where `make gazebo` puts it, or on the PATH."""
    if prefix := os.environ.get(PREFIX_VARIABLE):
        if found := shutil.which("gz", path=Path(prefix, "bin").absolute()):
            return Path(found)
        raise InputError(f"{PREFIX_VARIABLE}: Gazebo is missing: there is no {prefix}/bin/gz")
    if found := shutil.which("gz", path=Path(sys.prefix, "gazebo/bin")) or shutil.which("gz"):
        return Path(found).absolute()
    raise InputError(f"Gazebo is missing: run `make gazebo`, or point {PREFIX_VARIABLE} at one")


def _environment(gz: Path, world: Path) -> dict[str, str]:
    environment = {k: v for k, v in os.environ.items() if k != "GZ_RELAY"}
    if (ogre := gz.parents[1] / "lib/OGRE-Next").is_dir():  # what activating conda would do
        for name in ("LD_LIBRARY_PATH", "PYTHONPATH", "PYTHONHOME", "GZ_CONFIG_PATH"):
            environment.pop(name, None)
        environment["OGRE2_RESOURCE_PATH"] = str(ogre)
    return environment | {
        "PATH": f"{gz.parent}{os.pathsep}{os.environ.get('PATH', '')}",
        "GZ_IP": "127.0.0.1",
        "GZ_PARTITION": f"weed_perception_{secrets.token_hex(8)}",
        "GZ_SIM_RESOURCE_PATH": str(world.parent),
        "_ROS_WHEELS_BOOTSTRAP_COMPLETE": "1",  # Gazebo embeds Python, which must not restart it
    }


@dataclass
class Step:
    """What Gazebo reported up to `ms`, at which every picture was taken.

    A pose is milliseconds, x, y, z, a quaternion (x, y, z, w), speed and turn rate.
    """

    ms: int
    true_poses: list[tuple[float, ...]] = field(default_factory=list)
    odometry: list[tuple[float, ...]] = field(default_factory=list)
    pictures: dict[str, Array] = field(default_factory=dict)

    def image(self, camera: str) -> Array:
        return self.pictures[f"{camera}/image"]

    def labels(self, camera: str) -> Array | None:
        picture = self.pictures.get(f"{camera}/truth/labels/labels_map")
        return None if picture is None else np.ascontiguousarray(picture[..., 0])

    def view(self, camera: str) -> View:
        """It keeps only this camera's pictures alive."""
        pictures = self.image(camera), self.labels(camera)
        return lambda: pictures


class Server:
    """`idle` is called while waiting, and may raise to give up."""

    def __init__(self, world: World, idle: Callable[[], object] = lambda: None) -> None:
        self._world, self._idle, self._ms = world, idle, 0
        self._periods = {CHASE: world.film_ms}
        topics = {"odom": "odometry", "true_pose": "odometry"}
        for camera in world.robot.cameras:
            self._periods[f"{camera}/image"] = world.period_ms
            self._periods[f"{camera}/truth/labels/labels_map"] = world.labels_ms
            topics[f"{camera}/camera_info"] = "camera_info"
        self._periods = {topic: period for topic, period in self._periods.items() if period}
        self._topics = topics | dict.fromkeys(self._periods, "image")
        self._inbox: queue.SimpleQueue[tuple[str, int, Any]] = queue.SimpleQueue()
        self.lenses: dict[str, Lens] = {}

    def __enter__(self) -> "Server":
        gz, world = find_gazebo(), self._world
        python = shutil.which("python3", path=gz.parent) or sys.executable
        server = [str(gz), "sim", "-s", "--headless-rendering", world.path.name]
        window = [str(gz), "sim", "-g"] if world.window else []
        ours, theirs = os.pipe()
        self._log = tempfile.TemporaryFile()
        relay = str(Path(__file__).with_name("relay.py"))
        self._process = subprocess.Popen(
            [python, relay, json.dumps([theirs, self._topics, server, window])],
            cwd=world.path.parent,
            env=_environment(gz, world.path.absolute()),
            stdin=subprocess.PIPE,
            stdout=self._log,
            stderr=self._log,
            pass_fds=[theirs],
            preexec_fn=os.setpgrp,
        )
        os.close(theirs)
        self._reader = threading.Thread(target=self._read, args=[ours], daemon=True)
        self._reader.start()
        return self

    def _read(self, pipe: int) -> None:
        with os.fdopen(pipe, "rb") as stream, suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._inbox.put(pickle.load(stream))

    def check(self) -> None:
        if (status := self._process.poll()) is not None:
            cause = signal.Signals(-status).name if status < 0 else f"status {status}"
            raise InputError(f"Gazebo stopped ({cause}): {self._last_words()}")
        if not self._reader.is_alive():
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(1)  # it may only be ending as a whole
                self.check()
            raise InputError(f"Gazebo's relay stopped listening: {self._last_words()}")

    def _last_words(self) -> str:
        text = os.pread(self._log.fileno(), 1 << 20, 0).decode(errors="replace")
        lines = re.sub(r"\x1b\[[\d;]*m", "", text).strip().splitlines()
        errors = [line for line in lines if re.search(r"\[(Err|error)\]", line)]
        return " ".join(errors[:1] or lines[-1:]) or "it gave no reason"

    def start_step(self, speed: float, turn_rate: float) -> None:
        """Drive on for one frame's time, while the caller does something else."""
        assert self._process.stdin
        self._ms += self._world.period_ms
        with suppress(BrokenPipeError):  # `finish_step` says why
            order = speed, turn_rate, self._world.period_ms
            os.write(self._process.stdin.fileno(), pickle.dumps(order, protocol=4))

    def first_step(self) -> Step:
        """Wait for Gazebo to start, and stand still for a step."""
        self.start_step(0, 0)
        return self.finish_step()

    def finish_step(self) -> Step:
        step, deadline = Step(self._ms), time.monotonic() + _PATIENCE_S
        due = {topic for topic, period in self._periods.items() if self._ms % period == 0}
        due |= {"true_pose", *(f"{camera}/camera_info" for camera in self._world.robot.cameras)}
        while due:
            try:
                topic, ms, payload = self._inbox.get(timeout=0.02)
            except queue.Empty:
                self.check()
                self._idle()
                if time.monotonic() > deadline:
                    silence = f"Gazebo sent no {min(due)} for {_PATIENCE_S:g} s"
                    raise InputError(f"{silence}: {self._last_words()}") from None
                continue
            if ms == self._ms:
                due.discard(topic)
            if topic in ("odom", "true_pose"):
                (step.odometry if topic == "odom" else step.true_poses).append((ms, *payload))
            elif topic not in self._periods:
                width, height, k = payload
                self.lenses[topic.split("/")[0]] = Lens(width, height, k[0], k[4], k[2], k[5])
            elif ms == self._ms:
                rows, columns, data = payload
                step.pictures[topic] = np.frombuffer(data, np.uint8).reshape(rows, columns, 3)
        return step

    def __exit__(self, *_: object) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()
        self._log.close()
