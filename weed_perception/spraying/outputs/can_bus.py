"""Valve modules on a CAN bus."""

import math

import can

from weed_perception.settings import Can
from weed_perception.spraying.outputs.output import EXPIRY_MS, REFRESH_S, Output, bitmap

_BANK_BYTES = 6
_LAST_STANDARD_ID = 0x7FF
_FRAME_BITS = 160  # with an extended identifier and the worst bit stuffing


class CanOutput(Output):
    def __init__(self, settings: Can, nozzles: int) -> None:
        banks = math.ceil(nozzles / 8 / _BANK_BYTES)
        self._ids, self._counter = range(settings.first_id, settings.first_id + banks), 0
        self.frame_s = 2 * banks * _FRAME_BITS / settings.bitrate  # leaves others half the bus
        self._bus = can.Bus(
            settings.channel, settings.interface, ignore_config=True, bitrate=settings.bitrate
        )

    def write(self, opened: frozenset[int], speed: float) -> None:
        bits = bitmap(opened, len(self._ids) * _BANK_BYTES)
        self._counter, extended = (self._counter + 1) % 256, self._ids[-1] > _LAST_STANDARD_ID
        for bank, identifier in enumerate(self._ids):
            data = bytes([self._counter, EXPIRY_MS]) + bits[bank * _BANK_BYTES :][:_BANK_BYTES]
            frame = can.Message(arbitration_id=identifier, is_extended_id=extended, data=data)
            self._bus.send(frame, timeout=REFRESH_S)

    def release(self) -> None:
        self._bus.shutdown()
