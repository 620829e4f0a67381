"""What the simulator and the bag player both need in order to stand in for a robot."""

import time
from collections.abc import Callable

from rclpy.executors import SingleThreadedExecutor
from std_srvs.srv import SetBool

from weed_perception.errors import InputError
from weed_perception.formats import messages
from weed_perception.formats.messages import Message
from weed_perception.nodes.base import LATCHED, Outlet, Peer
from weed_perception.nodes.camera_feed import image_topic

_PATIENCE_S = 60.0


class Feeder:
    """Publishes a robot's inputs from `node`, and arms the sprayer as an operator would.

    `check` is called while waiting, and may raise to give up.
    """

    def __init__(
        self, node: Peer, image_types: dict[str, str], check: Callable[[], object] = lambda: None
    ) -> None:
        self._node, self._check = node, check
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self.odometry = node.outlet("odom", messages.ODOMETRY)
        self.images: dict[str, Outlet] = {}
        self.infos: dict[str, Outlet] = {}
        for camera, msgtype in image_types.items():
            self.images[camera] = node.outlet(image_topic(camera, msgtype), msgtype)
            self.infos[camera] = node.outlet(f"{camera}/camera_info", messages.CAMERA_INFO)
        self._arming = node.create_client(SetBool, "sprayer/arm")
        self._models: list[Message] = []
        node.listen("sprayer/model", messages.STRING, self._models.append, LATCHED)

    def spin_until(self, moment: float) -> None:
        """Serve callbacks until a moment of the monotonic clock."""
        while (left := moment - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=left)

    def catch_up(self) -> None:
        """Serve the callbacks that are waiting now."""
        for _ in self._node.subscriptions:
            self._executor.spin_once(timeout_sec=0)

    def wait_for(
        self, what: str, ready: Callable[[], object], patience: float = _PATIENCE_S
    ) -> None:
        deadline = time.monotonic() + patience
        while not ready():
            self._check()
            if time.monotonic() > deadline:
                raise InputError(f"gave up waiting for {what} after {patience:g} s")
            self._executor.spin_once(timeout_sec=0.01)

    def wait_for_nodes(self) -> None:
        node = self._node
        topics = ["sprayer/valves"]
        topics += [
            f"{camera}/{name}" for camera in self.images for name in ("detections", "fractal")
        ]
        self.wait_for("the nodes", lambda: all(node.count_publishers(topic) for topic in topics))
        self.wait_for("the model", lambda: self._models and self._arming.service_is_ready())
        outlets = [self.odometry, *self.images.values(), *self.infos.values()]
        self.wait_for("subscribers", lambda: all(outlet.listeners for outlet in outlets))
        self.spin_until(time.monotonic() + 0.4)  # the nodes also have to find each other

    def arm(self, armed: bool = True) -> str:
        """Return the reason if the planner refuses."""
        for _ in range(10):
            # DDS drops a reply if the server has not yet discovered the client.
            reply = self._arming.call_async(SetBool.Request(data=armed))
            self._executor.spin_until_future_complete(reply, timeout_sec=1.0)
            if reply.done():
                return "" if reply.result().success else str(reply.result().message)
            self._check()
        return "sprayer/arm does not answer"

    def close(self) -> None:
        self._executor.shutdown()
