"""What the sprayer is doing, and why."""

import math
from dataclasses import dataclass

from weed_perception.formats import messages
from weed_perception.formats.messages import Message

DISARMED, HOLDING, SPRAYING = "disarmed", "holding", "spraying"


@dataclass(frozen=True)
class Status:
    state: str
    reason: str = ""
    speed: float = math.nan
    max_speed: float = math.nan
    weeds_late: int = 0

    @property
    def gist(self) -> tuple[str, str]:
        """The state and reason without its figures, which change from one plan to the next."""
        return self.state, "".join(letter for letter in self.reason if not letter.isdigit())


def status_message(status: Status, stamp: float) -> Message:
    return messages.make(messages.STATUS, header=messages.header(stamp), **vars(status))


def status_from_message(message: Message) -> Status:
    return Status(
        message.state, message.reason, message.speed, message.max_speed, message.weeds_late
    )
