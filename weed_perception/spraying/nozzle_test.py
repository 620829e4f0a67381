"""Opens nozzles one after another on a robot that stands still, to check wiring and flow."""

from weed_perception.errors import InputError
from weed_perception.settings import Boom
from weed_perception.spraying.motion import Motion
from weed_perception.spraying.schedule import VALID_S, Pulse

USUAL_S, LONGEST_S = 0.5, 60.0
_REST_S = 0.25
_STILL_M_S, _STILL_RAD_S = 0.03, 0.03
_STILL_FOR_S = 0.3


def standstill_objection(motion: Motion | None) -> str:
    if motion is None or motion.last_stamp - motion.first_stamp < _STILL_FOR_S:
        return "odometry has not yet shown a standstill"
    now, before = motion.trend()[0], motion.at(motion.last_stamp - _STILL_FOR_S)
    # The pose has its say too, since some odometry leaves the twist at zero.
    crept = abs(now.position - before.position) > _STILL_M_S * _STILL_FOR_S + 2 * motion.noise
    if crept or abs(now.velocity) > _STILL_M_S or abs(now.yaw_rate) > _STILL_RAD_S:
        return "the robot is moving, and a nozzle test works only at standstill"
    return ""


class NozzleTest:
    def __init__(self, boom: Boom, nozzles: list[int], seconds: float, start: float) -> None:
        """No nozzles means all that are not masked, and 0 seconds means the usual time."""
        seconds, masked = seconds or USUAL_S, boom.masked or []
        if not 0 < seconds <= LONGEST_S:
            raise InputError(f"seconds: {seconds:g} is not from 0 to {LONGEST_S:g}")
        for nozzle in nozzles:
            if nozzle in masked or not 0 <= nozzle < boom.nozzles:
                raise InputError(f"nozzle {nozzle} is masked, or not from 0 to {boom.nozzles - 1}")
        order = [*dict.fromkeys(nozzles)] or [n for n in range(boom.nozzles) if n not in masked]
        if not order:
            raise InputError("every nozzle is masked")
        opens = (start + turn * (seconds + _REST_S) for turn in range(len(order)))
        self._pulses = [Pulse(n, t, t + seconds) for n, t in zip(order, opens, strict=True)]
        self.end = self._pulses[-1].close

    def pulses(self, now: float) -> list[Pulse]:
        return [p for p in self._pulses if p.close > now and p.open < now + VALID_S]

    def notice(self, now: float) -> str:
        return f"nozzle test: nozzle {next(p.nozzle for p in self._pulses if p.close > now)}"
