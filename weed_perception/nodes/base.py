"""What every node shares: settings from parameters, messages as bytes, and diagnostics."""

import copy
import importlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.publisher import PublisherEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import SubscriptionEventCallbacks

from weed_perception.errors import InputError
from weed_perception.formats import messages
from weed_perception.formats.messages import Message
from weed_perception.settings import Settings, described_fields, from_parameters

OK, WARN, ERROR = range(3)
RELIABLE = QoSProfile(depth=5)
LOSSLESS = QoSProfile(depth=500)
ANY_PUBLISHER = QoSProfile(depth=20, reliability=ReliabilityPolicy.BEST_EFFORT)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
EVERY_LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)

# A plain observation overflows Linux's usual UDP buffer, and each loss costs a retransmission.
PACKED_OBSERVATION = "observation/zstd"
OUTPUT_FAULT = "sprayer/output_fault"
CLOCK_QUERY, CLOCK_ANSWER = "sprayer/clock_query", "sprayer/clock_answer"


def ros_type(msgtype: str) -> Any:
    messages.typestore().get_msgdef(msgtype)  # compiles its converters now, not at the first frame
    package, _, name = msgtype.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), name)


class Outlet:
    def __init__(self, publisher: Any) -> None:
        self._publisher = publisher

    def __call__(self, message: Message) -> None:
        self._publisher.publish(messages.serialize(message))

    @property
    def listeners(self) -> int:
        return int(self._publisher.get_subscription_count())


class Peer(Node):  # type: ignore[misc]
    """A node that talks in `formats.messages` types.

    rclpy's default warning of incompatible QoS costs every wait a waitable for each topic.
    So only subscriptions that ask for a latched topic, which is easily got wrong, have it.
    """

    def now(self) -> float:
        return float(self.get_clock().now().nanoseconds / 1e9)

    def every(self, seconds: float, callback: Callable[[], object]) -> Any:
        """A timer that keeps running when simulated time stalls."""
        return self.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def qos_for(
        self, topic: str, end: Literal["publisher", "subscription"], qos: QoSProfile
    ) -> QoSProfile:
        return qos

    def publisher(self, kind: Any, topic: str, qos: QoSProfile) -> Any:
        events = PublisherEventCallbacks(use_default_callbacks=False)
        qos = self.qos_for(topic, "publisher", qos)
        return self.create_publisher(kind, topic, qos, event_callbacks=events)

    def outlet(self, topic: str, msgtype: str, qos: QoSProfile = RELIABLE) -> Outlet:
        return Outlet(self.publisher(ros_type(msgtype), topic, qos))

    def listen_raw(
        self, topic: str, msgtype: str, callback: Callable[[bytes], object], qos: QoSProfile
    ) -> Any:
        qos = self.qos_for(topic, "subscription", qos)
        latched = qos.durability == DurabilityPolicy.TRANSIENT_LOCAL
        events = SubscriptionEventCallbacks(use_default_callbacks=latched)
        return self.create_subscription(
            ros_type(msgtype), topic, callback, qos, event_callbacks=events, raw=True
        )

    def listen(
        self,
        topic: str,
        msgtype: str,
        callback: Callable[[Message], object],
        qos: QoSProfile = RELIABLE,
    ) -> Any:
        def receive(data: bytes) -> None:
            try:
                callback(messages.deserialize(data, msgtype))
            except InputError as error:
                self.get_logger().error(f"{topic}: {error}", throttle_duration_sec=5.0)

        return self.listen_raw(topic, msgtype, receive, qos)


class SprayerNode(Peer):
    """`options` holds the parameters that start with the node's own name; the rest are settings."""

    adjustable: Sequence[str] = ()
    """The settings that may change while running, through `adjust`."""

    def __init__(self, name: str) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True)
        given = {key: p.value for key, p in self.get_parameters_by_prefix("").items()}
        self.options = {key: p.value for key, p in self.get_parameters_by_prefix(name).items()}
        foreign = f"{name}.", "start_type_description_service"
        self.settings = from_parameters(
            {k: v for k, v in given.items() if not k.startswith(foreign)}
        )
        texts = {key: field.description for key, field in described_fields(Settings)}
        for key, value in (dict.fromkeys(self.adjustable) | self.settings.parameters()).items():
            text = texts.get(key) or texts.get(key.split(".")[0], "")
            # Of any type, so that 0 does for 0.0, and [] for no nozzles.
            descriptor = ParameterDescriptor(description=text, dynamic_typing=True)
            if self.has_parameter(key):
                self.set_descriptor(key, descriptor)
            else:
                self.declare_parameter(key, value, descriptor)
        self.add_on_set_parameters_callback(self._on_parameters)
        self.done = False
        self._diagnostics = self.outlet("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray")
        self.every(1.0, self.publish_health)

    def qos_for(
        self, topic: str, end: Literal["publisher", "subscription"], qos: QoSProfile
    ) -> QoSProfile:
        """rclpy's own overriding would declare parameters anew with each change of subscription."""
        if wanted := self.settings.qos_overrides.get(self.resolve_topic_name(topic), {}).get(end):
            qos = copy.copy(qos)
            qos.depth = wanted.depth or qos.depth
            if wanted.reliability:
                qos.reliability = ReliabilityPolicy.get_from_short_key(wanted.reliability)
            if wanted.durability:
                qos.durability = DurabilityPolicy.get_from_short_key(wanted.durability)
        return qos

    def _on_parameters(self, parameters: list[Any]) -> Any:
        try:
            self.adjust({parameter.name: parameter.value for parameter in parameters})
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def adjust(self, changes: dict[str, Any]) -> None:
        raise InputError("settings are read at start-up")

    def follow_observations(self, camera: str, callback: Callable[[Message], object]) -> None:
        def unpack(message: Message) -> None:
            callback(messages.unpacked(message, messages.OBSERVATION))

        if camera in self.settings.remote_cameras:
            self.listen(f"{camera}/{PACKED_OBSERVATION}", messages.BYTES, unpack)
        else:
            self.listen(f"{camera}/observation", messages.OBSERVATION, callback)

    def follow_transforms(self, callback: Callable[[Message], object]) -> None:
        """Listen to `/tf_static` if the mounts come from there."""
        if self.settings.tf.base_frame:
            self.listen("/tf_static", messages.TRANSFORMS, callback, EVERY_LATCHED)

    def health(self) -> tuple[int, str, Mapping[str, object]]:
        """A diagnostic level, its message, and figures to go with it."""
        raise NotImplementedError

    def publish_health(self) -> None:
        level, text, figures = self.health()
        status = messages.make(
            "diagnostic_msgs/msg/DiagnosticStatus",
            level=level,
            name=self.get_fully_qualified_name(),
            message=text,
            hardware_id="weed_perception",
            values=[
                messages.make("diagnostic_msgs/msg/KeyValue", key=key, value=str(value))
                for key, value in figures.items()
            ],
        )
        header = messages.header(self.now(), "")
        self._diagnostics(
            messages.make("diagnostic_msgs/msg/DiagnosticArray", header=header, status=[status])
        )

    def run(self) -> None:
        """Work until `done`."""
        executor = SingleThreadedExecutor()
        executor.add_node(self)
        while not self.done:
            executor.spin_once(timeout_sec=0.03)
        executor.shutdown()

    def stop(self) -> None:
        """Called once before the process ends, while publishing still works."""
