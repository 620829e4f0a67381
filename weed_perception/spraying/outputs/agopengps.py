"""An AgOpenGPS machine board, spoken to over UDP as AgIO would."""

import socket

from weed_perception.settings import AgOpenGps
from weed_perception.spraying.outputs.output import Output, bitmap

_MACHINE_DATA, _64_SECTIONS = 239, 229


def _sentence(pgn: int, data: bytes) -> bytes:
    body = bytes([0x7F, pgn, len(data)]) + data
    return b"\x80\x81" + body + bytes([sum(body) % 256])


def _tenths(speed: float) -> int:
    return min(round(10 * abs(speed)), 255)


def sentences(opened: frozenset[int], nozzles: int, speed: float) -> list[bytes]:
    """U-turn, lift, tramline and geo-stop are left at zero."""
    sections = bitmap(opened, 8)
    machine = _sentence(_MACHINE_DATA, bytes([0, _tenths(3.6 * speed), 0, 0, 0, 0]) + sections[:2])
    if nozzles <= 16:
        return [machine]
    # This one's speeds, of the boom's left and right ends, are in m/s.
    return [machine, _sentence(_64_SECTIONS, sections + bytes([_tenths(speed)] * 2))]


class AgOpenGpsOutput(Output):
    frame_s = 0.002  # the firmware reads one packet a millisecond

    def __init__(self, settings: AgOpenGps, nozzles: int) -> None:
        self._nozzles, self._socket = nozzles, socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, settings.broadcast)
        try:
            self._socket.connect((str(settings.address), settings.port))
        except OSError as error:
            self.release()
            if isinstance(error, PermissionError) and not settings.broadcast:
                remedy = "name one board, or set valve.agopengps.broadcast"
                raise OSError(f"{settings.address} is a broadcast address; {remedy}") from None
            raise

    def write(self, opened: frozenset[int], speed: float) -> None:
        for sentence in sentences(opened, self._nozzles, speed):
            self._socket.send(sentence)

    def release(self) -> None:
        self._socket.close()
