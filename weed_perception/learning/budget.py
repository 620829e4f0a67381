"""How long training runs, and how far along it is."""

import math
import statistics
from dataclasses import dataclass, field

TIMED_STEPS = 16
_RUNGS_AN_OCTAVE = 3


@dataclass
class Budget:
    """The schedule follows steps, so that a seed gives the same weights again.

    Given only `seconds`, the first steps are timed, and `steps` is rounded down to a coarse ladder,
    so that one machine usually plans the same number. If the machine then falls behind, the clock
    hurries the schedule to its end.
    """

    seconds: float = math.inf
    steps: int | None = None
    step: int = 0
    spent: float = 0.0
    hurried: bool = False
    _timings: list[float] = field(default_factory=list)

    def count(self, seconds: float) -> None:
        """Record a step that took `seconds`."""
        self.step += 1
        self.spent += seconds
        if self.steps is None:
            self._timings.append(seconds)
            if self.step == TIMED_STEPS:
                pace = 1.05 * statistics.median(self._timings[TIMED_STEPS // 2 :])
                room = max((self.seconds - self.spent) / pace, 1)
                rung = math.floor(_RUNGS_AN_OCTAVE * math.log2(room)) / _RUNGS_AN_OCTAVE
                self.steps = TIMED_STEPS + round(2**rung)
        self.hurried |= self._by_clock > self._by_steps

    @property
    def _by_steps(self) -> float:
        if self.steps is None or self.steps <= TIMED_STEPS:
            return float(self.step == self.steps)
        return max(self.step - TIMED_STEPS, 0) / (self.steps - TIMED_STEPS)

    @property
    def _by_clock(self) -> float:
        return 1 - 3 * (1 - self.spent / self.seconds)

    @property
    def repeatable_steps(self) -> int | None:
        return None if self.hurried else self.step

    @property
    def done(self) -> float:
        return max(self._by_steps, self._by_clock)
