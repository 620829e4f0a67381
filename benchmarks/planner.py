"""The planner alone."""

import cmath
import itertools
import time
from collections.abc import Iterator

import numpy as np
import psutil
from common import Row, at_most, real_field

from support.fields import wide_rig
from weed_perception.spraying.camera import Cameras, lens_spanning
from weed_perception.spraying.motion import Odometry
from weed_perception.spraying.planner import Planner
from weed_perception.vision.observation import Observation


def drive(nozzles: int, camera_count: int, speed: float, heading: float) -> Iterator[float]:
    """Milliseconds for each frame's odometry, mapping and plan, on true masks at 1 mm a pixel."""
    settings = wide_rig(camera_count, nozzles)
    width, names = settings.boom.width / camera_count, settings.cameras
    settings = settings.changed({"safety.max_weed_share": 1})  # mirrored, weedy runs are long
    cameras, size, field = (
        Cameras(settings),
        (round(1000 * width), round(750 * width)),
        real_field(),
    )
    for name in names:
        cameras.set_lens(name, lens_spanning(settings, name, size, width))
    planner, sure = Planner(settings, cameras), np.full(size[::-1], 255, np.uint8)
    planner.arm(True)
    labels = np.ascontiguousarray(field.labels[::2, ::2])
    for index, name in enumerate(itertools.cycle(names)):
        now = index / 30 / camera_count
        corner = 313 * names.index(name), len(labels) - round(1000 * speed * now)
        seen = Observation(now, "peanut", 0.0, field.window(labels, corner, size), sure, size)
        pose = Odometry(now, speed * now * cmath.exp(1j * heading), heading, complex(speed), 0)
        start = time.perf_counter()
        planner.add_odometry(pose, now)
        planner.observe(name, seen, now)
        planner.plan(now)
        yield 1000 * (time.perf_counter() - start)
        assert index != 100 * camera_count or planner.status.state == "spraying", planner.status


def measure() -> Iterator[Row]:
    for nozzles, cameras, limit in ((12, 1, 1.0), (156, 6, 5.0)):
        for speed, heading in ((1, 0), (5, 0.6)):
            cost = np.median([*itertools.islice(drive(nozzles, cameras, speed, heading), 200, 700)])
            name = (
                f"{nozzles} nozzles, {speed} m/s, "
                + ("across" if heading else "along")
                + " the map's grid"
            )
            yield at_most(name, cost, limit, "{:.2f} ms")
    frames, memory = drive(12, 1, 8, 0.6), []
    for _ in range(10):
        max(itertools.islice(frames, 1000 * 30 // 8))
        memory.append(psutil.Process().memory_info().rss / 1e6)
    yield Row(
        "Memory added from 1 km to 6 km, as the sprayed record fills",
        f"{memory[5] - memory[0]:.1f} MB",
    )
    yield at_most("Memory added from 6 km to 10 km", memory[9] - memory[5], 1, "{:.1f} MB")
