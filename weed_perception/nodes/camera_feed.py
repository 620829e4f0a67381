"""Subscribes to a camera in whichever way that camera publishes."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy

from weed_perception.formats.messages import COMPRESSED_IMAGE, IMAGE
from weed_perception.nodes.base import Peer

_SILENCE_S = 2.0
_LOOK_S, _SETTLED_LOOK_S = 0.1, 1.0


def image_topic(camera: str, msgtype: str) -> str:
    return f"{camera}/image_raw" + ("/compressed" if msgtype == COMPRESSED_IMAGE else "")


class CameraFeed:
    """Takes raw images if they are offered, or else compressed ones; never both.

    A best-effort subscription would match any publisher, but loses large frames from one that has
    Fast DDS's default buffers. So it is reliable whenever the publishers are, unless `lossy`.
    """

    def __init__(
        self,
        node: Peer,
        camera: str,
        depth: int,
        callback: Callable[[str, bytes], object],
        lossy: bool = False,
    ) -> None:
        self._node, self._depth, self._callback = node, depth, callback
        self._lossy = lossy
        self.topic: str = node.resolve_topic_name(image_topic(camera, IMAGE))
        if self.topic.endswith("/compressed"):
            self._choices = [(self.topic, COMPRESSED_IMAGE)]
        else:
            self._choices = [(self.topic, IMAGE), (f"{self.topic}/compressed", COMPRESSED_IMAGE)]
        self._subscription: Any = None
        self._chosen: tuple[str, str, bool] | None = None
        self._heard = 0.0
        self._subscribe(*self._choices[0], reliable=False)
        self._timer = node.every(_LOOK_S, self._look_around)

    def _look_around(self) -> None:
        offers = []
        for topic, msgtype in self._choices:
            if publishers := self._node.get_publishers_info_by_topic(topic):
                kinds = {publisher.qos_profile.reliability for publisher in publishers}
                offers.append(
                    (topic, msgtype, kinds == {ReliabilityPolicy.RELIABLE} and not self._lossy)
                )
        others = [offer for offer in offers if offer != self._chosen]
        # A topic may be advertised and yet be silent, so after a while the other one gets a turn.
        if others and (others == offers or time.monotonic() - self._heard > _SILENCE_S):
            self._subscribe(*others[0])
        settled = self._chosen in offers
        self._timer.timer_period_ns = round(1e9 * (_SETTLED_LOOK_S if settled else _LOOK_S))

    def _subscribe(self, topic: str, msgtype: str, reliable: bool) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        qos = QoSProfile(depth=self._depth, reliability=policy)
        self._subscription = self._node.listen_raw(
            topic, msgtype, partial(self._receive, msgtype), qos
        )
        self._chosen, self._heard = (topic, msgtype, reliable), time.monotonic()

    def _receive(self, msgtype: str, data: bytes) -> None:
        self._heard = time.monotonic()
        self._callback(msgtype, data)
