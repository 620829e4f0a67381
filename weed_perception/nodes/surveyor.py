"""Listens to a live graph for `doctor`. It publishes nothing and calls no service."""

import time
from collections.abc import Callable
from functools import partial

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import ReliabilityPolicy

from weed_perception.doctor.survey import Heard, Survey
from weed_perception.errors import InputError
from weed_perception.formats import messages
from weed_perception.formats.messages import Message
from weed_perception.nodes.base import ANY_PUBLISHER, EVERY_LATCHED, PACKED_OBSERVATION, Peer
from weed_perception.nodes.camera_feed import CameraFeed
from weed_perception.nodes.graph import camera_remappings
from weed_perception.nodes.process import start_ros
from weed_perception.settings import Settings
from weed_perception.spraying.camera import Cameras

_DISCOVERY_S = 5.0


class _Surveyor(Peer):
    def __init__(self, settings: Settings, namespace: str) -> None:
        clock = Parameter("use_sim_time", value=settings.use_sim_time)
        super().__init__("doctor", namespace=namespace or None, parameter_overrides=[clock])
        self._topics: list[tuple[Heard, tuple[str, ...]]] = []
        controls, names = settings.controls, settings.cameras
        switches = filter(None, (controls.enable_topic, controls.stop_topic))
        self.survey = Survey(
            Cameras(settings),
            self._follow("odom", messages.ODOMETRY),
            self._follow("sprayer/status", messages.STATUS),
            self._follow("sprayer/valves", messages.VALVES),
            {name: self._watch(name) for name in names if name not in settings.remote_cameras},
            {name: self._follow(f"{name}/camera_info", messages.CAMERA_INFO) for name in names},
            {name: self._observe(name, name in settings.remote_cameras) for name in names},
            [
                self._follow(topic, messages.BOOL, latched=not controls.timeout)
                for topic in switches
            ],
        )
        if settings.tf.base_frame:
            add = self.survey.cameras.add_transforms
            self.listen("/tf_static", messages.TRANSFORMS, add, EVERY_LATCHED)

    def _note(self, heard: Heard, message: Message) -> None:
        if message.__msgtype__ == messages.BYTES:
            message = messages.unpacked(message, messages.OBSERVATION)
        heard.last = message
        heard.arrivals.append(self.now())
        if hasattr(message, "header"):
            heard.stamps.append(messages.seconds(message.header.stamp))

    def _follow(self, topic: str, msgtype: str, latched: bool = False) -> Heard:
        heard = Heard(self.resolve_topic_name(topic))
        self._topics.append((heard, (msgtype,)))
        qos = EVERY_LATCHED if latched else ANY_PUBLISHER
        self.listen(topic, msgtype, partial(self._note, heard), qos)
        return heard

    def _observe(self, camera: str, is_remote: bool) -> Heard:
        """Only packed masks may cross a link: images could choke it, and close its nozzles."""
        if is_remote:
            return self._follow(f"{camera}/{PACKED_OBSERVATION}", messages.BYTES)
        return self._follow(f"{camera}/observation", messages.OBSERVATION)

    def _watch(self, camera: str) -> Heard:
        def receive(msgtype: str, data: bytes) -> None:
            try:
                self._note(heard, messages.deserialize(data, msgtype))
            except InputError as error:
                self.get_logger().error(f"{raw}: {error}", throttle_duration_sec=5.0)
            heard.topic = raw.removesuffix("/compressed") + "/compressed" * (
                msgtype == messages.COMPRESSED_IMAGE
            )

        heard = Heard(raw := CameraFeed(self, camera, 5, receive).topic)
        self._topics.append((heard, (messages.IMAGE, messages.COMPRESSED_IMAGE)))
        return heard

    def hears_all(self) -> bool:
        return all(heard.last is not None for heard, _ in self._topics)

    def forget_times(self) -> None:
        for heard, _ in self._topics:
            heard.arrivals, heard.stamps = [], []

    def conclude(self) -> Survey:
        offered = [t for t in self.get_topic_names_and_types() if self.count_publishers(t[0])]
        for heard, kinds in self._topics:
            publishers = self.get_publishers_info_by_topic(heard.topic)
            heard.publishers = len(publishers)
            heard.best_effort = any(
                p.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT for p in publishers
            )
            alike = (name for name, types in offered if {*kinds} & {*types})
            heard.alike = [name for name in alike if not name.endswith(("/mask", "/overlay"))][:4]
        cameras = self.survey.cameras
        for name, image in (self.survey.observations | self.survey.images).items():
            if not image.arrivals:
                image.last = None
            if image.last is not None:
                cameras.set_frame(name, image.last.header.frame_id)
            if (info := self.survey.infos[name].last) is not None:
                cameras.set_info(name, info)
        if not self.survey.odometry.arrivals:
            self.survey.odometry.last = None
        return self.survey


def listen(settings: Settings, namespace: str, image_topic: str, seconds: float) -> Survey:
    remappings = camera_remappings(settings, image_topic)
    start_ros(["--ros-args", *(w for old, new in remappings for w in ("-r", f"{old}:={new}"))])
    try:
        node, executor = _Surveyor(settings, namespace), SingleThreadedExecutor()
        executor.add_node(node)

        def spin(span: float, done: Callable[[], bool] = lambda: False) -> None:
            end = time.monotonic() + span
            while time.monotonic() < end and not done():
                executor.spin_once(timeout_sec=0.05)

        spin(_DISCOVERY_S, node.hears_all)
        node.forget_times()
        spin(seconds)
        survey = node.conclude()
        node.destroy_node()  # or the robot's nodes would go on sending to it until its lease ends
        return survey
    finally:
        rclpy.shutdown()
