"""What every valve output has in common."""

import time
from collections import deque

REFRESH_S = 0.02  # the state is written again this often, whether or not it has changed
EXPIRY_MS = 80  # and the far end closes everything after this long without it
_PATIENCE_S = 0.1
_LEAST_MISSED = 4  # so that a pause of the whole computer is not blamed on the far end


class Output:
    """By itself this is the dry run. Any exception from a method is a failure of the output."""

    frame_s = 0.0
    """How long one write occupies the wire."""

    def write(self, opened: frozenset[int], speed: float) -> None:
        """Open these nozzles and close the others. `speed` is the robot's, in m/s."""

    def shut(self) -> None:
        """Close every valve, without vouching that the driver is alive."""
        self.write(frozenset(), 0.0)

    def release(self) -> None:
        """Give up the device."""


def bitmap(opened: frozenset[int], size: int) -> bytes:
    """`size` bytes, in which the first byte's lowest bit is nozzle 0."""
    return sum(1 << nozzle for nozzle in opened).to_bytes(size, "little")


class Answers:
    """Numbers the frames to a far end that answers each, and notices when it falls behind."""

    def __init__(self, far_end: str) -> None:
        self._far_end, self._number = far_end, 0
        self._awaited: deque[tuple[int, float]] = deque()

    def heard(self, number: int) -> None:
        while any(number == awaited for awaited, _ in self._awaited):
            self._awaited.popleft()

    def next_number(self) -> int:
        now = time.monotonic()
        if len(self._awaited) >= _LEAST_MISSED and now - self._awaited[0][1] > _PATIENCE_S:
            raise TimeoutError(f"{self._far_end} has not answered for {_PATIENCE_S:g} s")
        self._number = (self._number + 1) % 256
        self._awaited.append((self._number, now))
        return self._number
