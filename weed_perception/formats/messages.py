"""ROS messages as CDR bytes, without ROS.

Nodes, bags and the simulator all go through these types. Besides being written once, this is
faster than rclpy's own conversion, because arrays stay views of the bytes received.
"""

import math
from collections.abc import Callable
from functools import cache
from importlib import resources
from typing import Any, TypeAlias

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from weed_perception.classes import Array
from weed_perception.errors import InputError

Message: TypeAlias = Any

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
ODOMETRY = "nav_msgs/msg/Odometry"
GNSS = "sensor_msgs/msg/NavSatFix"
TIME_REFERENCE = "sensor_msgs/msg/TimeReference"
TRANSFORMS = "tf2_msgs/msg/TFMessage"
MARKERS = "visualization_msgs/msg/MarkerArray"
BOOL = "std_msgs/msg/Bool"
STRING = "std_msgs/msg/String"
BYTES = "std_msgs/msg/UInt8MultiArray"
OBSERVATION = "weed_perception/msg/Observation"
PLANTS = "weed_perception/msg/PlantArray"
SPECIES = "weed_perception/msg/IdentifiedPlantArray"
FRACTAL = "weed_perception/msg/FractalMetrics"
COMMAND = "weed_perception/msg/SprayCommand"
VALVES = "weed_perception/msg/ValveState"
STATUS = "weed_perception/msg/SprayerStatus"

_MAX_UNPACKED = 130_000_000  # an observation of the largest image


@cache
def typestore() -> Typestore:
    store = get_typestore(Stores.ROS2_JAZZY)
    types: dict[str, Any] = {}
    for file in resources.files("weed_perception.definitions").iterdir():
        if file.name.endswith(".msg"):
            types |= get_types_from_msg(file.read_text(), f"weed_perception/msg/{file.name[:-4]}")
    store.register(types)
    return store


def _zero(kind: Nodetype, detail: Any) -> Callable[[], Any]:
    if kind == Nodetype.BASE:
        return str if detail[0] == "string" else int
    if kind == Nodetype.NAME:
        return lambda: make(detail)
    (item_kind, item), length = detail
    if item_kind == Nodetype.BASE and item[0] != "string":
        return lambda: np.zeros(length if kind == Nodetype.ARRAY else 0, item[0])
    return list


@cache
def _zeros(msgtype: str) -> dict[str, Callable[[], Any]]:
    return {name: _zero(*field) for name, field in typestore().fielddefs[msgtype][1]}


def make(msgtype: str, /, **fields: Any) -> Message:
    """Build a message; fields that are left out are zero or empty."""
    rest = {name: zero() for name, zero in _zeros(msgtype).items() if name not in fields}
    return typestore().types[msgtype](**fields, **rest)


def serialize(message: Message) -> bytes:
    return bytes(typestore().serialize_cdr(message, message.__msgtype__))


def deserialize(data: bytes, msgtype: str) -> Message:
    try:
        return typestore().deserialize_cdr(memoryview(data), msgtype)
    except Exception as error:  # the generated readers fail in as many ways as bytes can be wrong
        raise InputError(f"not a valid {msgtype} message ({error})") from None


def packed(message: Message) -> Message:
    """A `BYTES` message that holds another, compressed."""
    import zstandard

    return make(BYTES, data=np.frombuffer(zstandard.compress(serialize(message), 1), np.uint8))


def unpacked(message: Message, msgtype: str) -> Message:
    import zstandard

    try:
        if zstandard.frame_content_size(message.data) > _MAX_UNPACKED:
            raise InputError(f"a packed message is over {_MAX_UNPACKED // 10**6} MB")
        return deserialize(zstandard.decompress(message.data), msgtype)
    except zstandard.ZstdError as error:
        raise InputError(f"not a packed {msgtype} message ({error})") from None


def seconds(stamp: Message) -> float:
    return float(stamp.sec + stamp.nanosec * 1e-9)


def time_message(time: float) -> Message:
    whole = math.floor(time)
    nanosec = min(round((time - whole) * 1e9), 999_999_999)
    return make("builtin_interfaces/msg/Time", sec=whole, nanosec=nanosec)


def header(time: float, frame_id: str = "base_link") -> Message:
    return make("std_msgs/msg/Header", stamp=time_message(time), frame_id=frame_id)


def image_message(source_header: Message, pixels: Array) -> Message:
    """A `mono8` image of (rows, columns) bytes, or an `rgb8` one of (rows, columns, 3)."""
    rows, columns = pixels.shape[:2]
    encoding, channels = ("mono8", 1) if pixels.ndim == 2 else ("rgb8", 3)
    return make(
        IMAGE,
        header=source_header,
        height=rows,
        width=columns,
        encoding=encoding,
        step=columns * channels,
        data=pixels.ravel(),
    )
