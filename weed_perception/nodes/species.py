"""Images and their boxes in; each plant's species out, once. It yields to all other work."""

import threading
from collections import deque
from collections.abc import Mapping
from functools import partial

import numpy as np

from weed_perception.formats import messages
from weed_perception.formats.images import decode_message
from weed_perception.formats.messages import Message
from weed_perception.nodes.base import ANY_PUBLISHER, WARN
from weed_perception.nodes.camera_feed import CameraFeed
from weed_perception.nodes.stage import Stage
from weed_perception.species.identifier import Identifier
from weed_perception.species.newcomers import Newcomers
from weed_perception.species.picture import cut_out
from weed_perception.spraying.camera import Cameras
from weed_perception.spraying.interlocks import OdometryWatch
from weed_perception.spraying.motion import Motion, odometry_from_message
from weed_perception.vision.detection import plant_messages, plants_from_message

_FRAMES_KEPT, _PLANTS_A_FRAME = 8, 6


class Species(Stage):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        settings = self.settings
        self._identifier, self._newcomers = Identifier(settings.species, threads=1), Newcomers()
        self._cameras = cameras = Cameras(settings)
        self._odometry = OdometryWatch(2.0, self.resolve_topic_name("odom"))
        self._motion: Motion | None = None
        self._moving, self._unplaced = threading.Lock(), ""
        self._images = {c: deque[tuple[str, bytes]](maxlen=_FRAMES_KEPT) for c in settings.cameras}
        self._outlets = {c: self.outlet(f"{c}/species", messages.SPECIES) for c in settings.cameras}
        self.listen("odom", messages.ODOMETRY, self._on_odometry, ANY_PUBLISHER)
        for camera in settings.cameras:
            set_info, offer = (
                partial(cameras.set_info, camera),
                partial(self.offer, camera, messages.PLANTS),
            )
            self.listen(f"{camera}/camera_info", messages.CAMERA_INFO, set_info, ANY_PUBLISHER)
            # A reliable subscriber that falls behind would hold up the camera's publisher.
            CameraFeed(self, camera, 3, partial(self._on_image, camera), lossy=True)
            self.topics[camera] = self.resolve_topic_name(f"{camera}/detections")
            self.listen_raw(self.topics[camera], messages.PLANTS, offer, ANY_PUBLISHER)
        self.follow_transforms(cameras.add_transforms)

    def _on_odometry(self, message: Message) -> None:
        with self._moving:
            self._odometry.add(odometry_from_message(message), self.now())

    def _on_image(self, camera: str, msgtype: str, data: bytes) -> None:
        self._images[camera].append((msgtype, data))

    def process(self, camera: str, message: Message) -> None:
        header = message.header
        self._cameras.set_frame(camera, header.frame_id)
        images = (messages.deserialize(data, kind) for kind, data in [*self._images[camera]][::-1])
        image = next((image for image in images if image.header.stamp == header.stamp), None)
        view, stamp = self._cameras.views.get(camera), messages.seconds(header.stamp)
        with self._moving:
            motion = self._odometry.motion
            pose = motion and motion.at(stamp + self.settings.stamp_offset.get(camera, 0))
            self._unplaced = self._cameras.faults.get(camera) or self._odometry.objection(stamp)
        if not image:
            self._unplaced = "its image was lost; give the camera driver config/fastdds.xml"
        if self._unplaced or not (image and view and pose):
            return
        if motion is not self._motion:  # after a jump, the places that it knew mean nothing
            self._motion = motion
            self._newcomers.forget()
        rgb, found = decode_message(image), []
        size, plants = (rgb.shape[1], rgb.shape[0]), plants_from_message(message)
        for number, plant, place in self._newcomers.pick(plants, size, view, pose, _PLANTS_A_FRAME):
            identity = self._identifier.identify(cut_out(rgb, plant.box))
            found.append(
                messages.make(
                    "weed_perception/msg/IdentifiedPlant",
                    id=number,
                    plant=plant_messages([plant])[0],
                    place=np.array([place.real, place.imag]),
                    species=identity.species,
                    probability=identity.probability,
                )
            )
        if found:
            self._outlets[camera](messages.make(messages.SPECIES, header=header, plants=found))

    def health(self) -> tuple[int, str, Mapping[str, object]]:
        level, text, figures = super().health()
        if self._unplaced and not level:
            level, text = WARN, f"no plant is being identified: {self._unplaced}"
        return level, text, {**figures, "plants": self._newcomers.count}
