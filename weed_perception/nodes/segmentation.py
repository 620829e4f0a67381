"""Images in; observations, masks and overlays out."""

from weed_perception.formats.messages import Message
from weed_perception.nodes.stage import Stage
from weed_perception.nodes.watching import SprayWatch


class Segmentation(Stage):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._watch = SprayWatch(self, self.settings.model_copy(update={"detector": None}))

    def process(self, camera: str, message: Message) -> None:
        self._watch.look(camera, message)

    def stop(self) -> None:
        super().stop()
        self._watch.close()
