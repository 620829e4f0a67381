"""Starts Gazebo and speaks gz.transport to it, for a parent that has the other end of two pipes.

It runs in Gazebo's own Python, which has none of this package's dependencies. It reads pickled
(speed, turn rate, steps), and writes pickled (topic, milliseconds, payload).
"""

import ctypes
import fcntl
import importlib
import importlib.util
import json
import os
import pickle
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

_LIBC = ctypes.CDLL(None)
_PR_SET_PDEATHSIG, _NEW_USER, _NEW_NETWORK = 1, 0x10000000, 0x40000000
_SIOCSIFFLAGS, _UP = 0x8914, 1
_BINDINGS = {"gz.transport14": "gz.msgs11", "gz.transport13": "gz.msgs10"}  # Ionic, Harmonic
_CONTROL, _STATS = "/world/field/control", "/world/field/stats"
_WINDOW = "/gui/camera/pose"  # exists once the window draws
_REPLY_MS = 2000


def _die_with_parent() -> None:
    _LIBC.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _leave_the_network() -> None:
    """Move to a network that has only loopback. Where the kernel allows users no namespaces,
    GZ_IP alone keeps Gazebo's sockets and multicasts on loopback."""
    child = os.fork()  # some kernels give the namespace, and then no right to set it up
    if child and os.waitpid(child, 0)[1]:
        return
    try:
        user, group = os.getuid(), os.getgid()
        if _LIBC.unshare(_NEW_USER | _NEW_NETWORK):
            raise PermissionError
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
        with socket.socket() as handle:
            fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _UP))
    finally:
        if not child:
            os._exit(sys.exc_info()[0] is not None)


class _Gazebo:
    """The bindings of whichever release is installed."""

    def __init__(self) -> None:
        found = importlib.util.find_spec("gz") and [*filter(importlib.util.find_spec, _BINDINGS)]
        if not found:
            sys.exit(f"{sys.executable} has neither {' nor '.join(_BINDINGS)}")
        self.transport, self._messages = importlib.import_module(found[0]), _BINDINGS[found[0]]

    def type(self, module: str, name: str = "") -> Any:
        name = name or module.title().replace("_", "")
        return getattr(importlib.import_module(f"{self._messages}.{module}_pb2"), name)


def _payload(kind: str, message: Any) -> Any:
    if kind == "image":
        return message.height, message.width, message.data
    if kind == "camera_info":
        return message.width, message.height, list(message.intrinsics.k)
    at, turn, twist = message.pose.position, message.pose.orientation, message.twist
    return at.x, at.y, at.z, turn.x, turn.y, turn.z, turn.w, twist.linear.x, twist.angular.z


def _listen(gazebo: _Gazebo, topics: dict[str, str], pipe: int, ready: int, window: bool) -> None:
    node, out, lock = gazebo.transport.Node(), os.fdopen(pipe, "wb"), threading.Lock()
    for topic, kind in topics.items():

        def forward(message: Any, topic: str = topic, kind: str = kind) -> None:
            stamp = message.header.stamp
            with lock:
                ms = round(stamp.sec * 1e3 + stamp.nsec / 1e6)
                pickle.dump((topic, ms, _payload(kind, message)), out, protocol=4)
                out.flush()

        node.subscribe(gazebo.type(kind), f"/{topic}", forward)

    # Gazebo deadlocks if time starts during the renders that make its cameras. Its loop stands
    # still during those, so they are over once the topics exist and the loop has run for a while.
    awaited = {f"/{topic}" for topic in topics} | ({_WINDOW} if window else set())
    while not awaited <= set(node.topic_list()):
        time.sleep(0.05)
    beats = threading.Semaphore(0)
    node.subscribe(gazebo.type("world_stats", "WorldStatistics"), _STATS, lambda _: beats.release())
    for _ in range(4):
        beats.acquire()
    os.write(ready, b".")
    threading.Event().wait()


def _command(gazebo: _Gazebo) -> None:
    node = gazebo.transport.Node()
    twist, control, reply = map(gazebo.type, ("twist", "world_control", "boolean"))
    wheels = node.advertise("/cmd_vel", twist)
    while not wheels.has_connections():
        time.sleep(0.05)

    def step(count: int) -> bool:
        request = control(pause=True, multi_step=count)
        return bool(node.request(_CONTROL, request, control, reply, _REPLY_MS)[0])

    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        speed, turn_rate, steps = pickle.load(sys.stdin.buffer)
        wheels.publish(twist(linear={"x": speed}, angular={"z": turn_rate}))
        # An idle round trip lets the twist, which has a socket of its own, arrive first.
        while not step(0):  # a busy Gazebo drops its first reply
            pass
        step(steps)


def _watch(process: "subprocess.Popen[bytes]", needed: bool) -> None:
    """End as `process` ends, which tells the parent the cause. Only a window may just close."""
    if (status := process.wait()) < 0:
        _LIBC.signal(-status, None)
        os.kill(os.getpid(), -status)
    if status or needed:
        os._exit(status)


def main(pipe: int, topics: dict[str, str], server: list[str], window: list[str]) -> None:
    _leave_the_network()
    _die_with_parent()
    gazebo = _Gazebo()
    # A request blocks the thread that also serves subscriptions, so each has its own process.
    ready, tell_ready = os.pipe()
    if not os.fork():
        _die_with_parent()
        _listen(gazebo, topics, pipe, tell_ready, bool(window))
    os.close(pipe)
    for command in filter(None, (server, window)):
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, preexec_fn=_die_with_parent)
        threading.Thread(target=_watch, args=[process, command is server], daemon=True).start()
    os.read(ready, 1)
    _command(gazebo)
    os._exit(0)


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))
