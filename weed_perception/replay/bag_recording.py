"""A bag as a recording."""

import json
from collections.abc import Iterator
from functools import partial
from typing import NoReturn

from weed_perception.errors import InputError
from weed_perception.formats import messages
from weed_perception.formats.bags import Bag
from weed_perception.formats.images import decode_message
from weed_perception.formats.messages import Message
from weed_perception.formats.transforms import StaticTransforms
from weed_perception.replay import topics
from weed_perception.replay.recording import Calibration, Event, Picture, Recording, frame_name
from weed_perception.scoring.truth import TRUTH_TOPIC, truth_from_message
from weed_perception.settings import Settings, from_parameters
from weed_perception.spraying.as_applied.logbook import fix_from_message
from weed_perception.spraying.camera import mount_from_tf
from weed_perception.spraying.motion import odometry_from_message
from weed_perception.spraying.status import status_from_message
from weed_perception.spraying.valves import valves_from_message

_ANOTHER_CLOCK_S = 1.0


def _first(bag: Bag, topic: str | None) -> Message | None:
    if topic is None:
        return None
    return messages.deserialize(next(bag.read([topic]))[2], bag.types[topic])


def recorded_settings(bag: Bag) -> Settings | None:
    """The settings of the robot that recorded this, less those that belong to its computer."""
    message = _first(bag, topics.ending_in(bag, "sprayer/settings", messages.STRING))
    if message is None:
        return None
    local = (
        "inference.providers",
        "inference.threads",
        "intrinsics.",
        "use_sim_time",
        "advice.",
        "qos_",
        "species",
    )
    parameters = {k: v for k, v in json.loads(message.data).items() if not k.startswith(local)}
    return from_parameters(parameters, bag.path)


def with_recorded_mounts(bag: Bag, settings: Settings, images: dict[str, str]) -> Settings:
    """Settle the mounts from the bag's `/tf_static`, if the description asks for that."""
    if not settings.tf.base_frame:
        return settings
    transforms, mounts = StaticTransforms(), {}
    found = [t for t in topics.topics_of(bag, messages.TRANSFORMS) if t.endswith("tf_static")]
    if not found:
        raise InputError(f"{bag.path}: has no /tf_static, which tf.base_frame needs")
    for _, _, data in bag.read(found):
        transforms.add(messages.deserialize(data, messages.TRANSFORMS))
    for camera, topic in images.items():
        try:
            image: Message = _first(bag, topic)
            mounts[camera] = mount_from_tf(settings, transforms, image.header.frame_id)
        except InputError as error:
            raise InputError(f"{bag.path}: {camera}: {error}") from None
    return settings.with_mounts(mounts, f"{bag.path}: /tf_static")


def _fail(error: InputError) -> NoReturn:
    raise error


class BagRecording(Recording):
    def __init__(
        self,
        bag: Bag,
        settings: Settings,
        images: dict[str, str],
        infos: dict[str, str],
        odometry: str | None,
    ) -> None:
        """`images` and `infos` give each camera's topics."""
        super().__init__(
            bag.path.name, settings, sum(bag.counts[topic] for topic in images.values())
        )
        self._bag, self._odometry = bag, odometry
        self._cameras = {
            topic: camera for found in (images, infos) for camera, topic in found.items()
        }
        self.has_odometry = odometry is not None
        self.image_types = {camera: bag.types[topic] for camera, topic in images.items()}
        self.notes += bag.notes
        self._gnss = odometry and topics.gnss_topic(bag, settings.as_applied.gnss_topic, self.notes)
        self.has_gnss = bool(self._gnss)
        self._valves = topics.ending_in(bag, "sprayer/valves", messages.VALVES)
        if self._valves:
            robot = recorded_settings(bag)
            self.valve_output = robot.valve.output if robot else "unknown"
        if model := _first(bag, topics.ending_in(bag, "sprayer/model", messages.STRING)):
            self.model = json.loads(model.data)
        for camera in settings.cameras:
            info = _first(bag, infos.get(camera))
            stored = topics.ending_in(bag, f"sprayer/intrinsics/{camera}", messages.CAMERA_INFO)
            if stored and not (info and info.k[0]):
                info = _first(bag, stored)  # the robot's calibration file stood in for its camera's
                self._cameras.pop(infos.get(camera, ""), None)
            if info and info.k[0]:
                self.calibrations.append(Calibration(camera, info))
                self.calibrated.add(camera)

    def events(self) -> Iterator[tuple[float, Event]]:
        bag, valves = self._bag, self._valves
        truth = topics.ending_in(bag, TRUTH_TOPIC, messages.BYTES)
        status = topics.ending_in(bag, "sprayer/status", messages.STATUS) if valves else None
        index, offset, damaged = 0, 0.0, 0
        wanted = [
            *self._cameras,
            *filter(None, (self._odometry, self._gnss, valves, status, truth)),
        ]
        for topic, recorded, data in bag.read(wanted):
            camera, kind = self._cameras.get(topic, ""), bag.types[topic]
            is_picture = kind in (messages.IMAGE, messages.COMPRESSED_IMAGE)
            try:
                message = messages.deserialize(data, kind)
            except InputError as error:
                if is_picture:
                    now = recorded - offset
                    yield now, Picture(frame_name(index), camera, now, partial(_fail, error))
                index, damaged = index + is_picture, damaged + (not is_picture)
                continue
            stamp = messages.seconds(message.header.stamp) if hasattr(message, "header") else 0
            # The recorder's clock may not be the robot's: a simulation, or a bag of a bag.
            sets_clock = topic == self._odometry or (is_picture and not self.has_odometry)
            if sets_clock and stamp and abs(recorded - offset - stamp) > _ANOTHER_CLOCK_S:
                offset = recorded - stamp
            now = recorded - offset
            if is_picture:
                stamp = stamp if stamp or self.has_odometry else now
                yield (
                    now,
                    Picture(
                        frame_name(index), camera, stamp, partial(decode_message, message), message
                    ),
                )
                index += 1
            elif kind == messages.CAMERA_INFO:
                yield now, Calibration(camera, message)
            elif kind == messages.ODOMETRY:
                yield now, odometry_from_message(message)
            elif kind == messages.STATUS:
                yield now, status_from_message(message)
            elif kind == messages.GNSS:
                if fix := fix_from_message(message):
                    yield now, fix
            else:
                yield now, (valves_from_message if topic == valves else truth_from_message)(message)
        if damaged:
            self.notes.append(f"{damaged} damaged messages other than images were skipped")

    def close(self) -> None:
        self._bag.close()
