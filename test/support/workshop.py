"""The real planner and valve driver on a robot without cameras, as a builder first tries them."""

import time
from contextlib import contextmanager

from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter

from support.rig import HEARD, listen, live_nodes
from weed_perception import srv
from weed_perception.nodes.feeding import Feeder
from weed_perception.settings import Settings
from weed_perception.spraying.motion import Odometry, odometry_message


class Workshop:
    """Odometry flows whenever this waits."""

    def __init__(self, graph, node):
        self.graph, self.node, self.feeder = graph, node, Feeder(node, {})
        self.heard = listen(node, HEARD)
        self._tests = node.create_client(srv.TestNozzles, "sprayer/test_nozzles")
        self._parameters = node.create_client(SetParameters, "sprayer_planner/set_parameters")
        self.speed, self._pose = 0.0, Odometry(node.now(), 0j, 0, 0j, 0)
        node.every(0.02, self._send_odometry)
        self.until(lambda: self.heard["sprayer/status"] and self.heard["sprayer/valves"])

    def _send_odometry(self):
        now = self.node.now()
        position = self._pose.position + self.speed * (now - self._pose.stamp)
        self._pose = Odometry(now, position, 0, complex(self.speed), 0)
        self.feeder.odometry(odometry_message(self._pose))

    def wait(self, seconds):
        self.feeder.spin_until(time.monotonic() + seconds)

    def until(self, done, seconds=30):
        deadline = time.monotonic() + seconds
        while not done():
            assert time.monotonic() < deadline, [*self.heard["sprayer/status"]][-1:]
            self.wait(0.01)

    @property
    def status(self):
        return ": ".join(getattr(self.heard["sprayer/status"][-1], f) for f in ("state", "reason"))

    @property
    def opened(self):
        return set(self.heard["sprayer/valves"][-1].open.nonzero()[0].tolist())

    def _call(self, client, request):
        self.until(client.service_is_ready)
        reply = client.call_async(request)
        self.until(reply.done)
        return reply.result()

    def test_nozzles(self, nozzles, seconds=60.0):
        """Return the reason if it is refused."""
        reply = self._call(self._tests, srv.TestNozzles.Request(nozzles=nozzles, seconds=seconds))
        return "" if reply.success else reply.message

    def set_parameter(self, name, value):
        request = SetParameters.Request(
            parameters=[Parameter(name, value=value).to_parameter_msg()]
        )
        return self._call(self._parameters, request).results[0].reason

    def open(self, nozzle, is_open):
        """Arm, and keep a nozzle test going until `is_open()`."""

        def opens():
            if self.feeder.arm() or self.test_nozzles([nozzle]):
                return False
            self.wait(0.15)
            return is_open()

        self.until(opens)


@contextmanager
def workshop(changes):
    settings = Settings(crop="peanut").changed(changes)
    with live_nodes(settings, without=("segmentation", "detection", "fractal")) as (graph, node):
        yield Workshop(graph, node)
