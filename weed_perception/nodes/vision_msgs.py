"""Boxes and class names in `vision_msgs` types, where that package is installed."""

import importlib.util

from weed_perception.classes import CLASS_NAMES
from weed_perception.formats.messages import Message
from weed_perception.nodes.base import LATCHED, RELIABLE, SprayerNode
from weed_perception.vision.observation import Plant


class VisionMsgs:
    """rosbags does not know these types, so they go through rclpy's own classes."""

    def __init__(self, node: SprayerNode) -> None:
        self._publishers = {}
        if not importlib.util.find_spec("vision_msgs"):
            return
        from vision_msgs import msg

        names = [msg.VisionClass(class_id=i, class_name=n) for i, n in enumerate(CLASS_NAMES)]
        for camera in node.settings.cameras:
            topic = f"{camera}/detections_2d"
            self._publishers[camera] = node.publisher(msg.Detection2DArray, topic, RELIABLE)
            labels = node.publisher(msg.LabelInfo, f"{camera}/label_info", LATCHED)
            labels.publish(msg.LabelInfo(class_map=names))

    def listeners(self, camera: str) -> int:
        return self._publishers[camera].get_subscription_count() if self._publishers else 0

    def publish(self, camera: str, plants: list[Plant], header: Message) -> None:
        if not self.listeners(camera):
            return
        from vision_msgs import msg

        array = msg.Detection2DArray()
        array.header.frame_id = header.frame_id
        array.header.stamp.sec, array.header.stamp.nanosec = header.stamp.sec, header.stamp.nanosec
        for plant in plants:
            x0, y0, x1, y1 = map(float, plant.box)
            hypothesis = msg.ObjectHypothesis(class_id=plant.label, score=plant.score)
            result = msg.ObjectHypothesisWithPose(hypothesis=hypothesis)
            detection = msg.Detection2D(header=array.header, results=[result])
            box = detection.bbox
            box.center.position.x, box.center.position.y = (x0 + x1) / 2, (y0 + y1) / 2
            box.size_x, box.size_y = x1 - x0, y1 - y0
            array.detections.append(detection)
        self._publishers[camera].publish(array)
