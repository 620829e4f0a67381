"""Bags as other software writes them."""

from dataclasses import replace

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from weed_perception.formats import messages
from weed_perception.formats.images import jpeg
from weed_perception.formats.lens import lens_message
from weed_perception.spraying.motion import Odometry, odometry_message

START = 1_700_000_000.0


def drive_messages(scenario):
    """(topic, time, message) for a scenario, with JPEG frames."""
    for time, event in scenario.events():
        if isinstance(event, Odometry):
            yield "/odom", START + time, odometry_message(replace(event, stamp=START + event.stamp))
            continue
        camera, header = (
            scenario.cameras[event.camera],
            messages.header(START + event.stamp, "lens"),
        )
        data = np.frombuffer(jpeg(camera.rgb(event.time), 92), np.uint8)
        image = messages.make(messages.COMPRESSED_IMAGE, header=header, format="jpeg", data=data)
        yield f"/{event.camera}/camera_info", START + time, lens_message(camera.lens, header)
        yield f"/{event.camera}/image_raw/compressed", START + time, image


def _write(writer, store, records, encode):
    connections = {}
    with writer:
        for topic, time, message in records:
            if topic not in connections:
                connections[topic] = writer.add_connection(
                    topic, message.__msgtype__, typestore=store
                )
            writer.write(connections[topic], round(time * 1e9), encode(message))


def write_bag(path, records, storage="MCAP", compression=None):
    writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    _write(writer, messages.typestore(), records, messages.serialize)
    return path


def write_ros1_bag(path, records):
    def encode(message):
        return messages.typestore().cdr_to_ros1(messages.serialize(message), message.__msgtype__)

    _write(rosbag1.Writer(path), get_typestore(Stores.ROS1_NOETIC), records, encode)
    return path
