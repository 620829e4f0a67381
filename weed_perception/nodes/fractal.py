"""Masks in; fractal dimension and cover out."""

from weed_perception.errors import InputError
from weed_perception.formats import messages
from weed_perception.formats.messages import Message
from weed_perception.nodes.stage import Stage
from weed_perception.vision.fractal import fractal_message, measure_fractals


class Fractal(Stage):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        cameras = self.settings.cameras
        self._outlets = {c: self.outlet(f"{c}/fractal", messages.FRACTAL) for c in cameras}
        self.follow("mask", messages.IMAGE, lambda camera: self._outlets[camera].listeners)

    def process(self, camera: str, message: Message) -> None:
        if message.encoding != "mono8":
            raise InputError(f"a mask must be mono8, not {message.encoding}")
        classes = message.data.reshape(message.height, -1)[:, : message.width]
        self._outlets[camera](fractal_message(measure_fractals(classes), message.header))
