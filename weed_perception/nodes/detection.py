"""Plant boxes out: from observations, or with a detector from images."""

from weed_perception.formats import messages, model_file
from weed_perception.formats.messages import Message
from weed_perception.nodes.stage import Stage
from weed_perception.nodes.vision_msgs import VisionMsgs
from weed_perception.vision.detection import find_plants, plants_message
from weed_perception.vision.observation import observation_from_message


class Detection(Stage):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        settings = self.settings
        self._outlets = {
            camera: self.outlet(f"{camera}/detections", messages.PLANTS)
            for camera in settings.cameras
        }
        self._standard, self._watch = VisionMsgs(self), None
        self._sprays = model_file.sprays_by_boxes(settings)
        if model_file.detector_path(settings):
            from weed_perception.nodes.watching import SprayWatch, Watch  # costs 40 MB

            self._watch = (SprayWatch if self._sprays else Watch)(
                self, settings if self._sprays else settings.detector_alone()
            )
        else:
            self.follow("observation", messages.OBSERVATION, self._is_wanted)

    def _is_wanted(self, camera: str) -> bool:
        return bool(self._outlets[camera].listeners or self._standard.listeners(camera))

    def process(self, camera: str, message: Message) -> None:
        if not self._watch:
            plants = find_plants(observation_from_message(message))
        elif self._sprays or self._is_wanted(camera):
            plants = find_plants(self._watch.look(camera, message)[1])
        else:
            return
        self._outlets[camera](plants_message(plants, message.header))
        self._standard.publish(camera, plants, message.header)

    def stop(self) -> None:
        super().stop()
        if self._watch:
            self._watch.close()
