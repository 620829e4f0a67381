"""A stand-in robot in front of the real nodes, whose sensors a test can break."""

import time
from collections import deque
from contextlib import contextmanager

from support.fields import field
from weed_perception.formats import messages
from weed_perception.formats.lens import Lens, lens_message
from weed_perception.nodes.base import LOSSLESS, Peer
from weed_perception.nodes.feeding import Feeder
from weed_perception.nodes.graph import robot_nodes
from weed_perception.nodes.local_graph import LocalGraph, private_ros
from weed_perception.settings import Settings
from weed_perception.simulation.drive import Conditions, drive
from weed_perception.simulation.flat_camera import FlatCamera
from weed_perception.spraying.motion import Odometry, odometry_message

HEARD = {
    "sprayer/valves": messages.VALVES,
    "sprayer/status": messages.STATUS,
    "/diagnostics": "diagnostic_msgs/msg/DiagnosticArray",
}


def listen(node, topics, keep=5000):
    """Lists, by topic, that fill with what the node hears."""
    heard = {topic: deque(maxlen=keep) for topic in topics}
    for topic, msgtype in topics.items():
        node.listen(topic, msgtype, heard[topic].append, LOSSLESS)
    return heard


class Rig:
    """Drives at 1 m/s over an endless weedy field. `tamper` maps "image", "info" or "odom" to a
    function that changes that message, or drops it by returning None."""

    def __init__(self, graph, node):
        self.graph, self.node = graph, node
        self.feeder = Feeder(node, {"camera": messages.IMAGE})
        self.heard = listen(node, HEARD)
        self.tamper, self.last_sent = {}, {}
        self.position_offset = 0j
        lens, conditions = Lens.ideal((480, 360), 500), Conditions()
        track = drive(conditions, 0, 2000)
        self._camera = FlatCamera(field(), track, Settings().mounts["camera"], lens, conditions)
        self._outlets = {
            "odom": self.feeder.odometry,
            "info": self.feeder.infos["camera"],
            "image": self.feeder.images["camera"],
        }
        self.feeder.wait_for_nodes()
        self._start = node.now()

    def _send(self, kind, message):
        if message := self.tamper.get(kind, lambda m: m)(message):
            self._outlets[kind](message)
            self.last_sent[kind] = message

    def step(self):
        """One frame's worth of driving."""
        due, now = time.monotonic() + 1 / 30, self.node.now()
        pose = Odometry(now, now - self._start + self.position_offset, 0, 1 + 0j, 0)
        self._send("odom", odometry_message(pose))
        self._send("info", lens_message(self._camera.lens, messages.header(now)))
        rgb = self._camera.rgb(now - self._start)
        self._send("image", messages.image_message(messages.header(now, "lens"), rgb))
        self.feeder.spin_until(max(due, time.monotonic() + 0.005))

    def drive_until(self, done, seconds=30):
        deadline = time.monotonic() + seconds
        while not done():
            assert time.monotonic() < deadline, f"last status: {self.status}"
            self.step()

    def drive(self, seconds):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self.step()

    @property
    def status(self):
        return self.heard["sprayer/status"][-1] if self.heard["sprayer/status"] else None

    @property
    def spraying(self):
        valves = self.heard["sprayer/valves"]
        return bool(valves and valves[-1].open.any() and self.status.state == "spraying")


@contextmanager
def live_nodes(settings=None, without=(), **options):
    """The real nodes in their own processes, and a node of ours beside them."""
    settings = settings or Settings(crop="peanut")
    with (
        private_ros() as namespace,
        LocalGraph(
            [n for n in robot_nodes(settings, namespace, **options) if n.name not in without]
        ) as graph,
    ):
        node = Peer("test", namespace=namespace)
        try:
            yield graph, node
        finally:
            node.destroy_node()


@contextmanager
def rig(settings=None):
    # With so wide a margin some valve is nearly always open, so a fault has something to close.
    settings = (settings or Settings(crop="peanut")).changed({"spray.weed_margin": 0.08})
    with live_nodes(settings) as (graph, node):
        yield Rig(graph, node)
