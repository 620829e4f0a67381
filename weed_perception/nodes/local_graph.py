"""The nodes as child processes that talk only to each other and to their parent."""

import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import rclpy

from weed_perception.errors import InputError
from weed_perception.nodes.graph import NodeSpec
from weed_perception.nodes.process import LIBC, start_ros
from weed_perception.nodes.transport import PROFILE_VARIABLE, profile

_PR_SET_PDEATHSIG = 1
_OVERRIDES = (
    "ROS_LOCALHOST_ONLY",
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "FASTDDS_DEFAULT_PROFILES_FILE",
)


@contextmanager
def private_ros() -> Iterator[str]:
    """Start ROS on loopback in a domain of its own, for this process and its children.

    Yields a namespace, which keeps even a robot that happens to share the domain out of reach.
    """
    before = dict(os.environ)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "loopback.xml")
        file.write_text(profile("simulator", loopback=True))
        for name in _OVERRIDES:
            os.environ.pop(name, None)
        os.environ.update(
            RMW_IMPLEMENTATION="rmw_fastrtps_cpp",
            FASTRTPS_DEFAULT_PROFILES_FILE=str(file),
            ROS_AUTOMATIC_DISCOVERY_RANGE="SYSTEM_DEFAULT",
            ROS_DOMAIN_ID=str(1 + secrets.randbelow(100)),
            ROS_LOG_DIR=folder,
        )
        start_ros([])
        try:
            yield f"/local_{secrets.token_hex(4)}"
        finally:
            rclpy.shutdown()
            os.environ.clear()
            os.environ.update(before)


@contextmanager
def launched_ros() -> Iterator[None]:
    """Start ROS beside nodes that a launch file has started, with room for camera frames."""
    with tempfile.NamedTemporaryFile("w", suffix=".xml") as file:
        print(profile("simulator"), file=file, flush=True)
        os.environ.setdefault(PROFILE_VARIABLE, file.name)
        start_ros([])
        try:
            yield
        finally:
            rclpy.shutdown()


class LocalGraph:
    """Use it inside `private_ros`."""

    def __init__(self, nodes: list[NodeSpec]) -> None:
        self._nodes = {node.name: node for node in nodes}
        self._folder = tempfile.TemporaryDirectory()
        self.processes: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> "LocalGraph":
        for name in self._nodes:
            self.start(name)
        return self

    def start(self, name: str) -> None:
        node, folder = self._nodes[name], Path(self._folder.name)
        # JSON is YAML in which no string can be taken for a number.
        parameters = json.dumps({"/**": {"ros__parameters": node.parameters}}, ensure_ascii=False)
        (folder / f"{name}.yaml").write_text(parameters, "utf-8")
        command = [sys.executable, "-m", "weed_perception.nodes.process", name, "--ros-args"]
        command += ["--params-file", f"{name}.yaml"]
        for old, new in [("__ns", node.namespace or "/"), *node.remappings]:
            command += ["-r", f"{old}:={new}"]
        (folder / f"{name}.xml").write_text(profile(name, loopback=True))
        with (folder / f"{name}.log").open("ab") as log:
            # Started in a checkout, Python would find the source tree, which has no messages.
            self.processes[name] = subprocess.Popen(
                command,
                cwd=folder,
                env=os.environ | {PROFILE_VARIABLE: f"{name}.xml"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                preexec_fn=lambda: LIBC.prctl(_PR_SET_PDEATHSIG, signal.SIGTERM),
            )

    def log(self, name: str) -> str:
        return Path(self._folder.name, f"{name}.log").read_text(errors="replace")

    def check(self) -> None:
        for name, process in self.processes.items():
            if process.poll() is not None:
                last_words = "".join(self.log(name).strip().splitlines()[-1:])
                raise InputError(f"the {name} node stopped ({process.returncode}): {last_words}")

    def __exit__(self, *_: object) -> None:
        for process in self.processes.values():
            process.terminate()
            process.send_signal(signal.SIGCONT)
        for process in self.processes.values():
            try:
                process.wait(15)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
        self._folder.cleanup()
