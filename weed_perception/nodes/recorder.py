"""Records a pass: its inputs, what the sprayer did, the settings and the model's hash."""

import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from rclpy.qos import QoSProfile, ReliabilityPolicy

from weed_perception.formats import messages
from weed_perception.formats.background import Background
from weed_perception.formats.bag_writer import BagWriter
from weed_perception.formats.lens import lens_message, read_lens
from weed_perception.formats.messages import GNSS, TRANSFORMS
from weed_perception.nodes.base import EVERY_LATCHED, LOSSLESS, OK, SprayerNode
from weed_perception.nodes.camera_feed import CameraFeed, image_topic
from weed_perception.scoring.truth import TRUTH_TOPIC

_SENSOR = QoSProfile(depth=200, reliability=ReliabilityPolicy.BEST_EFFORT)


class Recorder(SprayerNode):
    """Topics are stored under their plain names, whatever the namespace and remappings."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._bag = BagWriter(Path(self.options["folder"]))
        self._writing = Background(100)  # so that a slow disk does not delay the times of arrival
        self._count = 0
        self._found: set[str] = set()
        settings = messages.make(messages.STRING, data=json.dumps(self.settings.parameters()))
        self._bag.write("sprayer/settings", self.now(), settings, latched=True)
        for camera, path in self.settings.intrinsics.items():
            info = lens_message(read_lens(path), messages.header(self.now(), camera))
            self._bag.write(f"sprayer/intrinsics/{camera}", self.now(), info, latched=True)

        self._keep("odom", messages.ODOMETRY, _SENSOR)
        self._keep("sprayer/command", messages.COMMAND, LOSSLESS)
        self._keep("sprayer/valves", messages.VALVES, LOSSLESS)
        self._keep("sprayer/status", messages.STATUS, LOSSLESS)
        self._keep("sprayer/model", messages.STRING, EVERY_LATCHED)
        self._keep(TRUTH_TOPIC, messages.BYTES, EVERY_LATCHED)
        for camera in self.settings.cameras:
            self._keep(f"{camera}/camera_info", messages.CAMERA_INFO, _SENSOR)
            CameraFeed(self, camera, 30, partial(self._on_image, camera))
        self.every(0.5, self._discover)

    def _keep(self, topic: str, msgtype: str, qos: QoSProfile) -> None:
        self.listen_raw(
            topic, msgtype, partial(self._write, topic, msgtype, qos is EVERY_LATCHED), qos
        )

    def _discover(self) -> None:
        """GNSS topics have no usual name, so they are found by their type."""
        for topic, types in self.get_topic_names_and_types():
            if topic not in self._found and (GNSS in types or topic == "/tf_static"):
                self._found.add(topic)
                try:
                    self._keep(
                        topic, *((GNSS, _SENSOR) if GNSS in types else (TRANSFORMS, EVERY_LATCHED))
                    )
                except ModuleNotFoundError as error:
                    self.get_logger().error(f"{topic} is not recorded: {error}")

    def _on_image(self, camera: str, msgtype: str, data: bytes) -> None:
        self._write(image_topic(camera, msgtype), msgtype, False, data)

    def _write(self, topic: str, msgtype: str, latched: bool, data: bytes) -> None:
        self._writing.submit(self._bag.write_raw, topic, msgtype, self.now(), data, latched)
        self._count += 1

    def health(self) -> tuple[int, str, Mapping[str, object]]:
        return OK, f"recording to {self.options['folder']}", {"messages": self._count}

    def stop(self) -> None:
        self._writing.close()
        self._bag.close()
