"""Whether this computer has what the description needs. No valve output is ever opened."""

import importlib
import os
import platform
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

from weed_perception.doctor.finding import Finding, judged
from weed_perception.settings import Settings, Valve
from weed_perception.spraying.outputs.devices import cause_of, watchdog_objection

_BUILD = "run `make setup`, or source your workspace, and work outside the source folder"
_LIBRARIES = {
    "gpio": ("gpiozero",) * 2,
    "serial": ("serial", "pyserial"),
    "can": ("can", "python-can"),
}


def _importable(check: str, module: str, remedy: str) -> Finding:
    try:
        importlib.import_module(module)
    except ImportError as error:
        return Finding(check, "fail", f"{module} cannot be imported: {cause_of(error)}", remedy)
    return Finding(check, "ok", f"{module} imports")


def installation(settings: Settings) -> Iterator[Finding]:
    versions = platform.python_version(), np.__version__, cv2.__version__, onnxruntime.__version__
    yield Finding(
        "libraries", "ok", "Python {}, NumPy {}, OpenCV {}, ONNX Runtime {}".format(*versions)
    )
    yield _importable("ROS 2", "rclpy", _BUILD)
    yield _importable("messages", "weed_perception.msg._observation", _BUILD)
    if settings.tf.base_frame:
        yield _importable("tf", "tf2_msgs", "install tf2_msgs, or give `mounts`")
    cores, threads = len(os.sched_getaffinity(0)), settings.inference.threads
    detail, remedy = f"{threads} threads on {cores} cores", f"set inference.threads to {cores}"
    yield judged("cores", detail, threads <= cores, remedy, grave=False)
    if folder := settings.as_applied.folder:
        existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        writable = existing.is_dir() and os.access(existing, os.W_OK)
        yield judged("as-applied record", str(folder), writable, "choose a folder you can write to")
    yield from _output(settings.valve)


def _output(valve: Valve) -> Iterator[Finding]:
    if not valve.is_real:
        yield Finding("valves", "warn", "dry run: no valve is switched", "set valve.output")
        return
    objection = watchdog_objection(valve)
    yield judged("valves", valve.output, not objection, objection)
    if valve.output in _LIBRARIES:
        module, package = _LIBRARIES[valve.output]
        yield _importable("valve library", module, f"pip install {package}")
    if valve.output == "serial":
        usable = os.access(port := str(valve.serial.port), os.R_OK | os.W_OK)
        remedy = "plug the board in, check valve.serial.port, and join the group that owns it"
        yield judged("serial port", port, usable, remedy)
    if valve.output == "can" and valve.can.interface == "socketcan":
        state = Path("/sys/class/net", str(valve.can.channel), "operstate")
        is_up = state.exists() and state.read_text().strip() != "down"
        remedy = f"ip link set {valve.can.channel} up type can bitrate {valve.can.bitrate}"
        yield judged("CAN bus", str(valve.can.channel), is_up, remedy)
