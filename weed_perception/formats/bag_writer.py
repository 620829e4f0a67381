"""Writes ROS 2 bags as MCAP, which keeps every whole chunk if the power fails."""

from pathlib import Path

from rosbags.interfaces import (
    Connection,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import StoragePlugin, Writer, WriterError

from weed_perception.errors import InputError
from weed_perception.formats import messages
from weed_perception.formats.messages import Message

_NEVER = QosTime(0, 0)
_LATCHED = Qos(
    QosHistory.KEEP_LAST,
    100,
    QosReliability.RELIABLE,
    QosDurability.TRANSIENT_LOCAL,
    _NEVER,
    _NEVER,
    QosLiveliness.AUTOMATIC,
    _NEVER,
    False,
)


class BagWriter:
    def __init__(self, folder: Path) -> None:
        try:
            # Version 8 is the newest whose metadata Humble reads.
            self._writer = Writer(folder, version=8, storage_plugin=StoragePlugin.MCAP)
            self._writer.open()
        except (WriterError, OSError) as error:
            raise InputError(f"{folder}: cannot write a bag: {error}") from None
        self._connections: dict[str, Connection] = {}

    def write(self, topic: str, time: float, message: Message, latched: bool = False) -> None:
        self.write_raw(topic, message.__msgtype__, time, messages.serialize(message), latched)

    def write_raw(self, topic: str, msgtype: str, time: float, data: bytes, latched: bool) -> None:
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                f"/{topic.lstrip('/')}",
                msgtype,
                typestore=messages.typestore(),
                offered_qos_profiles=[_LATCHED] if latched else [],
            )
        self._writer.write(self._connections[topic], max(round(time * 1e9), 0), data)

    def close(self) -> None:
        self._writer.close()
