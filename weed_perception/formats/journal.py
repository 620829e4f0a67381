"""Lines of text in a folder of numbered files, safe against power loss and bounded in size."""

import fcntl
import os
from collections import deque
from pathlib import Path
from typing import BinaryIO

from weed_perception.errors import InputError

_LARGEST_FILE = 4_000_000


def journal_files(folder: Path) -> list[Path]:
    """Oldest first. They are numbered, since a robot without a battery clock starts in 1970."""
    return sorted(folder.glob("applied-" + "[0-9]" * 8 + ".jsonl"))


class Journal:
    """A line is on the disk when `append` returns. Files are only ever appended to, and each start
    begins a new one, so a power cut can damage no more than the last line."""

    def __init__(self, folder: Path, max_bytes: float) -> None:
        self._folder, self._max_bytes = folder, max_bytes
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._handle = os.open(folder, os.O_RDONLY)
        except OSError as error:
            raise InputError(f"{folder}: cannot write there: {error.strerror}") from None
        try:
            fcntl.flock(self._handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(self._handle)
            raise InputError(f"{folder}: another sprayer is recording there") from None
        self._files = deque(journal_files(folder))
        self._file: BinaryIO | None = None
        self.size = sum(file.stat().st_size for file in self._files)

    def append(self, line: str) -> None:
        data = f"{line}\n".encode()
        if self._file and self._file.tell() > min(self._max_bytes / 20, _LARGEST_FILE):
            self._end_file()
        self._file = file = self._file or self._begin_file()
        while self.size + len(data) > self._max_bytes and len(self._files) > 1:
            self._files.popleft().unlink(missing_ok=True)
            self._files = deque(kept for kept in self._files if kept.exists())
            self.size = sum(kept.stat().st_size for kept in self._files)
        try:
            self.size += len(data)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        except OSError:
            self._end_file()  # or the next line would join half of this one
            raise

    def _begin_file(self) -> BinaryIO:
        number = int(self._files[-1].stem.removeprefix("applied-")) + 1 if self._files else 1
        path = self._folder / f"applied-{number:08d}.jsonl"
        file = path.open("xb")
        self._files.append(path)
        os.fsync(self._handle)
        return file

    def _end_file(self) -> None:
        file, self._file = self._file, None
        if file:
            file.close()

    def close(self) -> None:
        self._end_file()
        os.close(self._handle)
