"""Timed pulses: what the planner sends and the valve driver executes."""

from dataclasses import dataclass
from typing import NamedTuple

from weed_perception.formats import messages
from weed_perception.formats.messages import Message

VALID_S = 0.09  # valves are then closed within 100 ms of a planner's death


class Pulse(NamedTuple):
    """Times of the electrical signal."""

    nozzle: int
    open: float
    close: float


@dataclass(frozen=True)
class Schedule:
    stamp: float
    valid_until: float
    pulses: tuple[Pulse, ...] = ()
    newest_frame: float = 0.0


def schedule_message(schedule: Schedule) -> Message:
    pulse, time = messages.typestore().types["weed_perception/msg/Pulse"], messages.time_message
    return messages.make(
        messages.COMMAND,
        header=messages.header(schedule.stamp),
        valid_until=time(schedule.valid_until),
        newest_frame=time(schedule.newest_frame),
        pulses=[pulse(p.nozzle, time(p.open), time(p.close)) for p in schedule.pulses],
    )


def schedule_from_message(message: Message) -> Schedule:
    seconds = messages.seconds
    return Schedule(
        seconds(message.header.stamp),
        seconds(message.valid_until),
        tuple(Pulse(p.nozzle, seconds(p.open), seconds(p.close)) for p in message.pulses),
        seconds(message.newest_frame),
    )
