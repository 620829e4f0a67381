"""Publishes the sprayer's markers, and does no work for them while nobody subscribes."""

from functools import partial
from typing import Any

from weed_perception.formats import messages
from weed_perception.formats.messages import Message
from weed_perception.nodes.base import LOSSLESS, SprayerNode
from weed_perception.spraying.camera import Cameras
from weed_perception.spraying.markers import sprayer_markers
from weed_perception.spraying.planner import Planner
from weed_perception.spraying.valves import valves_from_message

_EVERY_S = 0.1


class MarkerFeed:
    def __init__(self, node: SprayerNode, planner: Planner, cameras: Cameras) -> None:
        self._node, self._planner, self._cameras = node, planner, cameras
        self._outlet = node.outlet("sprayer/markers", messages.MARKERS)
        self._subscription: Any = None
        self._open = self._opened_lately = frozenset[int]()
        node.every(_EVERY_S, self._publish)

    def _on_valves(self, message: Message) -> None:
        self._open = valves_from_message(message).open & set(
            range(self._node.settings.boom.nozzles)
        )
        self._opened_lately |= self._open  # most pulses are over before the next picture

    def _publish(self) -> None:
        node = self._node
        if not self._outlet.listeners:
            if self._subscription:
                node.destroy_subscription(self._subscription)
                self._subscription, self._open, self._opened_lately = None, frozenset(), frozenset()
            return
        self._subscription = self._subscription or node.listen(
            "sprayer/valves", messages.VALVES, self._on_valves, LOSSLESS
        )
        now, views = node.now(), self._cameras.views.values()
        flags_at = partial(self._planner.ground_flags, now=now)
        self._outlet(sprayer_markers(node.settings, views, flags_at, self._opened_lately, now))
        self._opened_lately = self._open
