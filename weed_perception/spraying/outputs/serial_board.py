"""A microcontroller on a serial port. firmware/valve_board is the far end."""

import binascii
import math
import struct
import time
from collections.abc import Iterator

import serial

from weed_perception.settings import Serial
from weed_perception.spraying.outputs.output import EXPIRY_MS, REFRESH_S, Answers, Output, bitmap

_END, _ESCAPE, _ESCAPED_END, _ESCAPED_ESCAPE = b"\xc0", b"\xdb", b"\xdb\xdc", b"\xdb\xdd"
_BOOT_S = 3.0  # opening the port resets most Arduinos
_ANSWER = struct.Struct(">BHxx")  # the frame's number, the board's valves, and the checksum


def encode(number: int, nozzles: int, opened: frozenset[int]) -> bytes:
    """A frame with its CRC-16/CCITT-FALSE, in SLIP (RFC 1055)."""
    body = struct.pack(">BHB", number, nozzles, EXPIRY_MS) + bitmap(opened, math.ceil(nozzles / 8))
    body += binascii.crc_hqx(body, 0xFFFF).to_bytes(2, "big")
    return _END + body.replace(_ESCAPE, _ESCAPED_ESCAPE).replace(_END, _ESCAPED_END) + _END


class SerialOutput(Output):
    def __init__(self, settings: Serial, nozzles: int) -> None:
        self._nozzles, self._unread, self._answers = nozzles, b"", Answers("the board")
        self.frame_s = 10 * len(encode(0, nozzles, frozenset())) / settings.baud
        self._port = serial.Serial(
            settings.port, settings.baud, timeout=0, write_timeout=REFRESH_S, exclusive=True
        )
        try:
            self._greet()
        except BaseException:
            self.release()
            raise

    def _greet(self) -> None:
        deadline = time.monotonic() + _BOOT_S
        while not list(self._answered()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"no answer on {self._port.port}; check the sketch and the baud")
            self._port.write(encode(0, self._nozzles, frozenset()))
            time.sleep(0.05)

    def _answered(self) -> Iterator[int]:
        *frames, rest = (self._unread + self._port.read(4096)).split(_END)
        self._unread = rest[-2 * _ANSWER.size :]
        for frame in frames:
            body = frame.replace(_ESCAPED_END, _END).replace(_ESCAPED_ESCAPE, _ESCAPE)
            if len(body) == _ANSWER.size and binascii.crc_hqx(body, 0xFFFF) == 0:
                number, valves = _ANSWER.unpack(body)
                if valves != self._nozzles:
                    raise ValueError(f"the board has {valves} valves, and the boom {self._nozzles}")
                yield number

    def write(self, opened: frozenset[int], speed: float) -> None:
        for number in self._answered():
            self._answers.heard(number)
        self._port.write(encode(self._answers.next_number(), self._nozzles, opened))

    def shut(self) -> None:
        self._port.reset_output_buffer()  # or a frame that was held up could still open a valve
        self._port.write(encode(0, self._nozzles, frozenset()))

    def release(self) -> None:
        self._port.close()
