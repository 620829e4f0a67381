"""ROS 1 and ROS 2 bags as one stream of messages, checked against the bag's own count."""

import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Protocol

import zstandard
from mcap import records
from mcap.stream_reader import StreamReader
from pydantic import BaseModel
from rosbags import rosbag1
from rosbags.rosbag2.storage_mcap import McapReader
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Reader

from weed_perception.errors import InputError
from weed_perception.formats import messages
from weed_perception.formats.description import read_yaml
from weed_perception.formats.images import files_in
from weed_perception.settings import validated

_STORAGE_SUFFIXES = {".mcap", ".db3"}
_MCAP_MAGIC = b"\x89MCAP0\r\n"
_REPAIRS = {
    ".bag": "repair a copy with `rosbag reindex`",
    ".db3": "repair a copy with `sqlite3 FILE .recover`, then `ros2 bag reindex`",
    ".mcap": "repair a copy with `mcap recover`",
    ".zstd": "unpack what is left with `zstd -d`, then `ros2 bag reindex`",
}

Record = tuple[str, int, bytes]  # topic, nanoseconds, data


def is_bag(path: Path) -> bool:
    if path.is_dir():
        return (path / "metadata.yaml").exists() or bool(files_in(path, _STORAGE_SUFFIXES))
    return path.suffix.lower() in _STORAGE_SUFFIXES | {".bag", ".active"}


class _File(Protocol):
    path: Path
    types: dict[str, str]
    counts: Counter[str]

    def read(self, topics: Collection[str]) -> Iterator[Record]: ...


class _IndexedFile:
    """One storage file, opened directly: rosbags' folder reader silently skips each topic whose
    QoS is spelt differently there and in metadata.yaml."""

    def __init__(self, path: Path, reader: Any, stack: ExitStack) -> None:
        reader.open()
        stack.callback(reader.close)
        self.path, self._reader = path, reader
        self.types = {c.topic: c.msgtype for c in reader.connections}
        self.counts: Counter[str] = Counter()
        for connection in reader.connections:
            self.counts[connection.topic] += connection.msgcount

    def read(self, topics: Collection[str]) -> Iterator[Record]:
        if wanted := [c for c in self._reader.connections if c.topic in topics]:
            for connection, time, data in self._reader.messages(wanted):
                yield connection.topic, time, data


class _CutMcap:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.types: dict[str, str] = {}
        self.counts = Counter(topic for topic, _, _ in self._scan())

    def _scan(self) -> Iterator[Record]:
        schemas: dict[int, str] = {}
        topics: dict[int, str] = {}
        with self.path.open("rb") as stream:
            try:
                for record in StreamReader(stream, validate_crcs=True).records:
                    if isinstance(record, records.Schema):
                        schemas[record.id] = record.name
                    elif isinstance(record, records.Channel):
                        topics[record.id] = record.topic
                        self.types[record.topic] = schemas.get(record.schema_id, "")
                    elif isinstance(record, records.Message):
                        yield topics[record.channel_id], record.log_time, record.data
            except Exception:  # the cut falls anywhere, and each decompressor has its own error
                return

    def read(self, topics: Collection[str]) -> Iterator[Record]:
        return (record for record in self._scan() if record[0] in topics)


class _Information(BaseModel):
    relative_file_paths: list[Path]
    message_count: int
    compression_mode: str = ""


class _Metadata(BaseModel):
    rosbag2_bagfile_information: _Information


def _is_cut_mcap(path: Path) -> bool:
    with path.open("rb") as stream:
        start = stream.read(len(_MCAP_MAGIC))
        stream.seek(max(path.stat().st_size - len(_MCAP_MAGIC), len(start)))
        return _MCAP_MAGIC.startswith(start) and stream.read() != _MCAP_MAGIC


def _damaged(path: Path, error: Exception) -> InputError:
    repair = _REPAIRS.get(path.suffix.lower(), _REPAIRS[".bag"])
    cause = " ".join(str(error).split()).rstrip(".") or type(error).__name__
    return InputError(f"{path}: cut short or damaged ({cause}); {repair}")


class Bag:
    """`types` and `counts` are by topic, and `notes` tell what was lost."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.notes: list[str] = []
        self._ros1 = path.is_file() and path.suffix.lower() not in _STORAGE_SUFFIXES
        paths, promised, self._zipped_messages = [path], None, False
        if (path / "metadata.yaml").exists():
            file = path / "metadata.yaml"
            about = validated(_Metadata, read_yaml(file), file).rosbag2_bagfile_information
            paths = [path / relative.name for relative in about.relative_file_paths]
            promised = about.message_count
            self._zipped_messages = about.compression_mode.lower() == "message"
        elif path.is_dir():
            paths = files_in(path, {".mcap"})
            if not paths:
                raise InputError(f"{path}: has no metadata.yaml; repair it with `ros2 bag reindex`")
        with ExitStack() as stack:
            self._files = [self._open(file, stack) for file in paths]
            self.types = {topic: kind for f in self._files for topic, kind in f.types.items()}
            self.counts = sum((file.counts for file in self._files), Counter[str]())
            if promised not in (None, found := self.counts.total()) and not self.notes:
                cause = f"holds {found} messages but its metadata.yaml counts {promised}"
                raise InputError(f"{path}: {cause}; repair it with `ros2 bag reindex`")
            self._stack = stack.pop_all()

    def _open(self, path: Path, stack: ExitStack) -> _File:
        if not path.exists():
            raise InputError(f"{path}: is listed in metadata.yaml but missing")
        try:
            plain = path
            if path.suffix.lower() == ".zstd":
                plain = Path(stack.enter_context(tempfile.TemporaryDirectory()), path.stem)
                with path.open("rb") as source, plain.open("wb") as target:
                    zstandard.ZstdDecompressor().copy_stream(source, target)
            if self._ros1:
                return _IndexedFile(path, rosbag1.Reader(plain), stack)
            if plain.suffix.lower() == ".db3":
                return _IndexedFile(path, Sqlite3Reader(plain), stack)
            if not _is_cut_mcap(plain):
                return _IndexedFile(path, McapReader(plain), stack)
            file = _CutMcap(plain)
        except Exception as error:  # four parsers, each with errors of its own
            raise _damaged(path, error) from None
        self.notes.append(
            f"{path.name} was cut short; {file.counts.total()} whole messages were read"
        )
        return file

    def read(self, topics: Collection[str]) -> Iterator[tuple[str, float, bytes]]:
        """Each message's topic, the time at which it was recorded, and its ROS 2 bytes."""
        for file in self._files:
            count = 0
            try:
                for topic, time, data in file.read(topics):
                    count += 1
                    if self._ros1:
                        data = bytes(messages.typestore().ros1_to_cdr(data, self.types[topic]))
                    elif self._zipped_messages:
                        data = zstandard.ZstdDecompressor().decompressobj().decompress(data)
                    yield topic, time / 1e9, data
            except Exception as error:
                raise _damaged(file.path, error) from None
            if count != (expected := sum(file.counts[topic] for topic in topics)):
                raise _damaged(
                    file.path, ValueError(f"only {count} of {expected} messages were read")
                )

    def close(self) -> None:
        self._stack.close()
