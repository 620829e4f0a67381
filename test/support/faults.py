"""Faults to inject into the live graph, for the tests and for the benchmark's campaign."""

import math
import re
import signal
from dataclasses import dataclass, replace

import cv2
import numpy as np

from weed_perception.formats import messages


@dataclass(frozen=True)
class Fault:
    """`inject(rig)` returns the time from which the fault can be detected."""

    inject: object
    reason: str


def _stamp(message):
    return messages.seconds(message.header.stamp)


def _tamper(kind, change, silent_for=None):
    def inject(rig):
        last = rig.last_sent[kind]
        rig.tamper[kind] = lambda message: change(message, last)
        return _stamp(last) + silent_for if silent_for else rig.node.now()

    return inject


def _pixels(change):
    def changed(image, _):
        return messages.image_message(image.header, change(image.data.reshape(360, 480, 3)))

    return _tamper("image", changed)


def _restamp(kind, stamp):
    return _tamper(kind, lambda m, last: replace(m, header=messages.header(stamp(m, last))))


def _not_a_number(odometry, _):
    odometry.pose.pose.position.x = math.nan
    return odometry


def _jump(rig):
    rig.position_offset += 0.1j
    return rig.node.now()


def _disarm(rig):
    now = rig.node.now()
    assert rig.feeder.arm(False) == ""
    return now


def _signal(node, number):
    def inject(rig):
        rig.graph.processes[node].send_signal(number)
        # Masks simply stop coming, which shows when the last one goes stale.
        return rig.node.now() + (0.5 if node == "segmentation" else 0)

    return inject


FAULTS = {
    "odometry stops": Fault(_tamper("odom", lambda *_: None, 0.25), "odometry is stale"),
    "odometry is NaN": Fault(_tamper("odom", _not_a_number), "NaN"),
    "odometry jumps": Fault(_jump, "odometry jumped"),
    "odometry on another clock": Fault(
        _restamp("odom", lambda m, _: _stamp(m) + 37), "odometry stamp"
    ),
    "images stop": Fault(_tamper("image", lambda *_: None, 0.5), "images are stale"),
    "picture freezes": Fault(
        _tamper("image", lambda m, last: replace(m, data=last.data)), "frozen"
    ),
    "stamp freezes": Fault(_restamp("image", lambda _, last: _stamp(last)), "frozen"),
    "stamp is zero": Fault(_restamp("image", lambda *_: 0), r"image stamp 0\.000 is \d+"),
    "stamp on another clock": Fault(
        _restamp("image", lambda m, _: _stamp(m) + 37), "ahead of the clock"
    ),
    "image is cut short": Fault(
        _tamper("image", lambda m, _: replace(m, data=m.data[:999])), "unreadable"
    ),
    "image is mono": Fault(_pixels(lambda rgb: rgb[..., 1].copy()), "mono8"),
    "view is dark": Fault(_pixels(lambda rgb: rgb // 10), "dark"),
    "view glares": Fault(_pixels(lambda rgb: cv2.convertScaleAbs(rgb, alpha=4)), "glaring"),
    "view is covered": Fault(_pixels(lambda rgb: np.full_like(rgb, 90)), "covered"),
    "view is smeared": Fault(_pixels(lambda rgb: cv2.blur(rgb, (1, 21))), "blurred|out of focus"),
    "field is unknown": Fault(_pixels(lambda rgb: rgb[..., ::-1].copy()), "unfamiliar"),
    "camera is uncalibrated": Fault(
        _tamper("info", lambda m, _: replace(m, k=np.zeros(9))), "uncalibrated"
    ),
    "operator disarms": Fault(_disarm, "disarmed by the operator"),
    "segmentation is killed": Fault(_signal("segmentation", signal.SIGKILL), "stale|behind"),
    "segmentation is stopped": Fault(_signal("segmentation", signal.SIGSTOP), "stale|behind"),
    "planner is killed": Fault(_signal("sprayer_planner", signal.SIGKILL), "not answering"),
    "planner is stopped": Fault(_signal("sprayer_planner", signal.SIGSTOP), "not answering"),
    "planner gets Ctrl-C": Fault(_signal("sprayer_planner", signal.SIGINT), "shutting down"),
    "driver gets Ctrl-C": Fault(_signal("valve_driver", signal.SIGINT), "driver has stopped"),
}


def recover(rig):
    """Undo any fault, and drive until a valve is open again."""
    rig.tamper.clear()
    for name, process in rig.graph.processes.items():
        process.send_signal(signal.SIGCONT)
        if process.poll() is not None:
            rig.graph.start(name)
            if name == "sprayer_planner":
                rig.drive_until(lambda: "call sprayer/arm" in rig.status.reason)
                assert rig.status.state == "disarmed"
    rig.drive(0.1)
    assert rig.feeder.arm() == ""
    rig.drive_until(lambda: rig.spraying)


def suffer(rig, name):
    """Inject a fault while a valve is open, and return the seconds from its being detectable to
    the closing of the last valve. Fails unless both status and diagnostics give the reason."""
    fault = FAULTS[name]
    rig.drive_until(lambda: rig.spraying)
    for heard in rig.heard.values():
        heard.clear()
    detectable = fault.inject(rig)

    def told():
        statuses = [s.reason for s in rig.heard["sprayer/status"] if s.state != "spraying"]
        diagnostics = [s.message for d in rig.heard["/diagnostics"] for s in d.status if s.level]
        return all(
            any(re.search(fault.reason, t) for t in texts) for texts in (statuses, diagnostics)
        )

    rig.drive_until(told, 10)
    rig.drive(0.3)
    states = list(rig.heard["sprayer/valves"])
    assert states and not states[-1].open.any(), f"{name}: a valve was left open"
    last_open = max((index for index, state in enumerate(states) if state.open.any()), default=-1)
    if name.endswith("Ctrl-C"):
        for node, process in rig.graph.processes.items():
            if name.split()[0] in node:
                assert process.wait(10) == 0
    return _stamp(states[last_open + 1]) - detectable
