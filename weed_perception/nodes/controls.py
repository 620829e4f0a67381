"""What the operator, and the valve driver, can tell the planner."""

import time
from collections.abc import Callable
from typing import Any

from std_srvs.srv import SetBool

from weed_perception.errors import InputError
from weed_perception.formats import messages
from weed_perception.formats.messages import Message
from weed_perception.nodes.base import ANY_PUBLISHER, LATCHED, OUTPUT_FAULT, RELIABLE, SprayerNode
from weed_perception.spraying.planner import Planner
from weed_perception.spraying.signals import Signal
from weed_perception.srv import TestNozzles

_DRIVER_TIMEOUT_S = 1.0


class Controls:
    """Call `update` before each plan. `replan` makes a change take effect at once."""

    def __init__(self, node: SprayerNode, planner: Planner, replan: Callable[[], None]) -> None:
        self._node, self._planner, self._replan = node, planner, replan
        self._enable: Signal | None = None
        self._faults: dict[str, Signal] = {}
        controls = node.settings.controls
        if topic := controls.enable_topic:
            self._enable = self._switch(topic, "the enable switch", {False: "off", True: ""})
        if topic := controls.stop_topic:
            meanings = {True: "pressed", False: ""}
            self._faults["stop"] = self._switch(topic, "the emergency stop", meanings)
        if node.settings.valve.is_real:
            driver = self._faults["output"] = Signal("the valve driver", _DRIVER_TIMEOUT_S)
            node.listen(
                OUTPUT_FAULT, messages.STRING, lambda m: self._hear(driver, m.data), RELIABLE
            )
        node.create_service(SetBool, "sprayer/arm", self._on_arm)
        node.create_service(TestNozzles, "sprayer/test_nozzles", self._on_test)

    def _switch(self, topic: str, name: str, meanings: dict[bool, str]) -> Signal:
        node, timeout = self._node, self._node.settings.controls.timeout
        topic = node.resolve_topic_name(topic)
        signal = Signal(f"{name} on {topic}", timeout)

        def on_message(message: Message) -> None:
            meaning = meanings[bool(message.data)]
            self._hear(signal, meaning and f"{name} is {meaning}")

        node.listen(topic, messages.BOOL, on_message, ANY_PUBLISHER if timeout else LATCHED)
        if not timeout:  # then only its publisher's going shows that the switch is dead
            node.every(0.1, lambda: None if node.count_publishers(topic) else signal.forget())
        return signal

    def _hear(self, signal: Signal, objection: str) -> None:
        steady = time.monotonic()
        changed = signal.objection(steady) != objection
        signal.hear(objection, steady)
        if changed:
            self._replan()

    def update(self) -> None:
        steady = time.monotonic()
        self._planner.switched_off = self._enable.objection(steady) if self._enable else ""
        for source, signal in self._faults.items():
            self._planner.set_fault(source, signal.objection(steady))

    def _on_arm(self, request: Any, response: Any) -> Any:
        self.update()
        refusal = self._planner.arm(request.data)
        self._replan()
        response.success = not refusal
        response.message = refusal or ("armed" if request.data else "disarmed")
        return response

    def _on_test(self, request: Any, response: Any) -> Any:
        self.update()
        try:
            self._planner.test_nozzles(list(request.nozzles), request.seconds, self._node.now())
            response.success, response.message = True, "testing"
        except InputError as error:
            response.success, response.message = False, str(error)
        self._replan()
        return response
