"""Thirty minutes live, at 10 frames a second and 1 m/s, with the network on one thread."""

import itertools
from collections.abc import Iterator

import numpy as np
import psutil
from common import Row, at_most

from support.rig import listen, rig
from weed_perception.formats import messages
from weed_perception.settings import Settings

SPELLS, SPELL_S = 6, 300


def measure() -> Iterator[Row]:
    with rig(Settings(crop="peanut", inference={"threads": 1})) as robot:
        turns, latencies, spells = itertools.count(), {}, []
        robot.tamper["image"] = lambda image: None if next(turns) % 3 else image
        listen(
            robot.node,
            {"camera/detections": messages.PLANTS, "camera/fractal": messages.FRACTAL},
            1,
        )

        def on_command(command: messages.Message) -> None:
            stamp = messages.seconds(command.newest_frame)
            latencies.setdefault(stamp, 1000 * (robot.node.now() - stamp))

        robot.node.listen("sprayer/command", messages.COMMAND, on_command)
        assert robot.feeder.arm() == ""
        nodes = [psutil.Process(process.pid) for process in robot.graph.processes.values()]
        for _ in range(SPELLS):
            latencies.clear()
            robot.drive(SPELL_S)
            spells.append(
                (
                    sum(node.memory_info().rss for node in nodes) / 1e6,
                    np.median([*latencies.values()]),
                )
            )
        robot.drive_until(lambda: robot.spraying)
    memory, latency = np.transpose(spells)
    yield Row("Resident memory after each five minutes, MB", ", ".join(f"{m:.0f}" for m in memory))
    yield Row("Median capture to command in each, ms", ", ".join(f"{ms:.0f}" for ms in latency))
    yield at_most("Memory, last over first", memory[-1] / memory[0], 1.02)
    yield at_most("Latency, last over first", latency[-1] / latency[0], 1.1, "{:.2f}")
