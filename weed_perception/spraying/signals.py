"""Inputs that must keep arriving, and whose silence is an objection too."""

import math
from collections import deque

QUERY_EVERY_S = 0.1
_ANSWERS_KEPT = 30
_ANSWER_TIMEOUT_S = 1.0


class Signal:
    """The newest objection that a topic has made. Times are monotonic."""

    def __init__(self, name: str, timeout: float) -> None:
        self._name, self._timeout = name, timeout or math.inf
        self.forget()

    def forget(self) -> None:
        self._objection, self._heard_at = f"waiting for {self._name}", math.inf

    def hear(self, objection: str, steady: float) -> None:
        self._objection, self._heard_at = objection, steady

    def objection(self, steady: float) -> str:
        if steady - self._heard_at > self._timeout:
            return f"{self._name} has been silent for over {self._timeout:g} s"
        return self._objection


class ClockWatch:
    """Bounds the offset of another computer's clock, from its answers to queries.

    A stamp from a clock that is 0.1 s slow looks like ordinary latency, and would put the spray
    0.1 s of travel away from the weed. But an answer is made after its query was sent and before
    it is received, which bounds the offset on both sides.
    """

    def __init__(self, computer: str, limit: float) -> None:
        self._computer, self._limit = computer, limit
        self._bounds: deque[tuple[float, float]] = deque(maxlen=_ANSWERS_KEPT)
        self._signal = Signal(f"the computer {computer}", _ANSWER_TIMEOUT_S)

    def add(self, asked: float, answered: float, now: float, steady: float) -> None:
        """`answered` is on the other computer's clock."""
        self._bounds.append((answered - now, answered - asked))
        least, most = max(b[0] for b in self._bounds), min(b[1] for b in self._bounds)
        objection, clock = "", f"the clock of {self._computer} is"
        if least > self._limit or most < -self._limit:
            offset = f"{least:.3f} s ahead" if least > self._limit else f"{-most:.3f} s behind"
            objection = f"{clock} {offset}; synchronise it with chrony or PTP"
        elif max(most, -least) > self._limit:
            objection = f"{clock} unproven: its answers take {most - least:.3f} s"
        self._signal.hear(objection, steady)

    def objection(self, steady: float) -> str:
        return self._signal.objection(steady)
