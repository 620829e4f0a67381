"""Faults injected into the live nodes while a valve is open."""

import math
import random
from collections.abc import Iterator

from common import Row, at_least, at_most

from support.faults import FAULTS, recover, suffer
from support.rig import rig


def measure() -> Iterator[Row]:
    chance = random.Random(1)
    order = [*FAULTS] * math.ceil(200 / len(FAULTS))
    chance.shuffle(order)
    delays, failures = [], []
    with rig() as robot:
        for name in order:
            recover(robot)
            robot.drive(chance.uniform(0, 0.2))
            try:
                delays.append((1000 * suffer(robot, name), name))
            except AssertionError as failure:
                failures.append(f"{name}: {str(failure)[:80]}")
    yield at_least(f"Faults, of {len(FAULTS)} kinds", len(order), 200, "{}")
    yield at_most("Left a valve open, or gave no reason", len(failures), 0, "{}")
    yield from (Row("Failure", failure, met=False) for failure in failures)
    yield Row("Closing once detectable, median", f"{sorted(delays)[len(delays) // 2][0]:.0f} ms")
    yield at_most("Closings that took over 100 ms", sum(ms > 100 for ms, _ in delays), 0, "{}")
    slowest, name = max(delays)
    yield at_most(f"Slowest closing once detectable ({name})", slowest, 100, "{:.0f} ms")
