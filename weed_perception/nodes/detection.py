"""Observations in; plant boxes out."""

from weed_perception.formats import messages
from weed_perception.formats.messages import Message
from weed_perception.nodes.stage import Stage
from weed_perception.vision.detection import find_plants, plants_message
from weed_perception.vision.observation import observation_from_message


class Detection(Stage):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        cameras = self.settings.cameras
        self._outlets = {c: self.outlet(f"{c}/detections", messages.PLANTS) for c in cameras}
        self.follow("observation", messages.OBSERVATION, self._outlets)

    def process(self, camera: str, message: Message) -> None:
        plants = find_plants(observation_from_message(message))
        self._outlets[camera](plants_message(plants, message.header))
