"""Turns schedules into valve edges, for the live driver and for replay alike."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from weed_perception.formats import messages
from weed_perception.formats.messages import Message
from weed_perception.spraying.schedule import VALID_S, Pulse, Schedule

_CLOCK_SLACK_S = 0.02


@dataclass(frozen=True)
class ValveState:
    stamp: float
    open: frozenset[int]
    lateness: float = 0.0
    reason: str = ""


class Valves:
    """Follows the newest schedule. `steady` is a monotonic time, which bounds a schedule's life
    even if the stamps' clock stalls."""

    def __init__(self, nozzles: int) -> None:
        self._nozzles = nozzles
        self._schedule = Schedule(0, 0)
        self._received = self._stale_at = -math.inf
        self._refusal = "no schedule has arrived"
        self.state = ValveState(0, frozenset(), reason=self._refusal)

    def load(self, schedule: Schedule, now: float, steady: float) -> None:
        self._schedule, self._received, self._stale_at = schedule, now, steady + VALID_S
        self._refusal = ""
        if schedule.stamp > now + _CLOCK_SLACK_S:
            self._refusal = f"the schedule is stamped {schedule.stamp - now:.3f} s in the future"
        elif any(pulse.nozzle >= self._nozzles for pulse in schedule.pulses):
            self._refusal = f"the schedule is for more than this boom's {self._nozzles} nozzles"

    def refuse(self, reason: str) -> None:
        """Close everything until the next schedule."""
        self._refusal = reason

    def _edges(self) -> Iterator[float]:
        yield self._schedule.valid_until
        for pulse in self._schedule.pulses:
            yield from pulse[1:]

    def next_edge(self, now: float) -> float:
        edges = () if self._refusal else self._edges()
        return min((edge for edge in edges if edge > now), default=math.inf)

    def switch(self, now: float, steady: float) -> bool:
        """Bring `state` up to date, and say whether it changed."""
        if not self._refusal:
            if now >= self._schedule.valid_until or steady >= self._stale_at:
                self._refusal = "the schedule expired: the planner is not answering"
            elif now < self._received - _CLOCK_SLACK_S:
                self._refusal = "the clock went back"
        pulses = () if self._refusal else self._schedule.pulses
        is_open = frozenset(pulse.nozzle for pulse in pulses if pulse.open <= now < pulse.close)
        if (is_open, self._refusal) == (self.state.open, self.state.reason):
            return False
        due = (
            max((t for p in pulses if p.nozzle == nozzle for t in p[1:] if t <= now), default=now)
            for nozzle in is_open ^ self.state.open
        )
        self.state = ValveState(now, is_open, now - min(due, default=now), self._refusal)
        return True


class PulseLog:
    """Rebuilds pulses from a series of valve states."""

    def __init__(self) -> None:
        self._opened: dict[int, float] = {}

    def add(self, state: ValveState) -> list[Pulse]:
        """Return the pulses that this state ends."""
        ended = sorted(self._opened.keys() - state.open)
        for nozzle in state.open:
            self._opened.setdefault(nozzle, state.stamp)
        return [Pulse(nozzle, self._opened.pop(nozzle), state.stamp) for nozzle in ended]


def pulses_of(states: Iterable[ValveState]) -> list[Pulse]:
    log = PulseLog()
    return [pulse for state in states for pulse in log.add(state)]


def valves_message(state: ValveState, nozzles: int) -> Message:
    is_open = np.zeros(nozzles, bool)
    is_open[list(state.open)] = True
    return messages.make(
        messages.VALVES,
        header=messages.header(state.stamp),
        open=is_open,
        lateness=state.lateness,
        reason=state.reason,
    )


def valves_from_message(message: Message) -> ValveState:
    is_open = frozenset(np.flatnonzero(message.open).tolist())
    return ValveState(
        messages.seconds(message.header.stamp), is_open, message.lateness, message.reason
    )
