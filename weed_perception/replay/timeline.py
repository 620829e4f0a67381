"""A recording's events as the planner would have received them."""

import math
from collections import deque
from collections.abc import Iterator

from weed_perception.replay.recording import Event, Picture
from weed_perception.spraying.motion import Odometry

Events = Iterator[tuple[float, Event]]
_ODOMETRY_PERIOD_S = 0.02
_LONGEST_GAP_S = 2.0
_MAX_IN_FLIGHT = 256


def delayed(events: Events, latency: float) -> Events:
    """Hold each picture back by the time that segmentation is taken to need."""
    in_flight: deque[tuple[float, Event]] = deque()
    last = -math.inf
    for now, event in events:
        while in_flight and (
            in_flight[0][0] <= now or now < last or len(in_flight) > _MAX_IN_FLIGHT
        ):
            yield in_flight.popleft()
        last = now
        if isinstance(event, Picture):
            in_flight.append((now + latency, event))
        else:
            yield now, event
    yield from in_flight


def driven_at(events: Events, speed: float) -> Events:
    """Add the odometry of a straight drive."""
    start = tick = math.nan
    for now, event in events:
        if isinstance(event, Picture):
            start = event.stamp if math.isnan(start) else start
            if not abs(now - tick) < _LONGEST_GAP_S:
                tick = min(now, event.stamp)
            while tick <= now:
                yield tick, Odometry(tick, complex(speed * (tick - start)), 0, complex(speed), 0)
                tick += _ODOMETRY_PERIOD_S
        yield now, event
