"""Six 640×480 cameras at 15 frames a second and 156 nozzles, live, at 1 m/s."""

import gc
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import psutil
from common import Row, at_least, real_field

from support.fields import Pass, wide_rig
from support.rig import listen, live_nodes
from weed_perception.formats import messages
from weed_perception.formats.lens import lens_message
from weed_perception.nodes.feeding import Feeder
from weed_perception.settings import Settings
from weed_perception.simulation import offline
from weed_perception.simulation.drive import Conditions
from weed_perception.simulation.scenario import Scenario
from weed_perception.spraying.motion import Odometry, odometry_message

CONDITIONS = Conditions(image_size=(640, 480), frame_rate=15)
RIGS = {  # a nozzle's spacing, and changes; the first two are at the model's own ground scale
    "3.84 m boom, half of the rows": (0.64 / 26, {"inference.band": [0.25, 0.75]}),
    "3.84 m boom, whole frames": (0.64 / 26, {}),
    "6.24 m boom, 26% of the rows": (
        0.04,
        {"inference.band": [0.37, 0.63], "spray.map_cell": 0.003},
    ),
}


def drive(settings: Settings, seconds: float = 15) -> tuple[float, float, float, float]:
    """The share of frames that reached the planner, their latency's p99 in ms, the share of time
    spent spraying, and the nodes' cores. Frames are rendered beforehand."""
    scenario = Scenario(real_field(), settings, CONDITIONS)
    events = [
        (moment, e, None if isinstance(e, Odometry) else scenario.cameras[e.camera].rgb(e.time))
        for moment, e in scenario.events()
        if moment < seconds
    ]
    with live_nodes(settings) as (graph, node):
        feeder = Feeder(node, dict.fromkeys(settings.cameras, messages.IMAGE), graph.check)
        topics = {"sprayer/command": messages.COMMAND, "sprayer/status": messages.STATUS}
        topics["/diagnostics"] = "diagnostic_msgs/msg/DiagnosticArray"
        commands, statuses, diagnostics = listen(node, topics).values()
        feeder.wait_for_nodes()
        for name, camera in scenario.cameras.items():
            feeder.infos[name](lens_message(camera.lens, messages.header(node.now())))
        assert feeder.arm() == ""
        gc.freeze()
        processes = [psutil.Process(process.pid) for process in graph.processes.values()]
        start, origin, sent = node.now() + 0.5, time.monotonic() + 0.5, []
        for process in processes:
            process.cpu_percent()
        for moment, event, rgb in events:
            feeder.spin_until(origin + moment)
            stamp = round(start + event.stamp, 4)
            if rgb is None:
                feeder.odometry(odometry_message(replace(event, stamp=stamp)))
                continue
            header, lens = messages.header(stamp), scenario.cameras[event.camera].lens
            feeder.infos[event.camera](lens_message(lens, header))
            feeder.images[event.camera](messages.image_message(header, rgb))
            sent.append(stamp)
        cores = sum(process.cpu_percent() for process in processes) / 100
        feeder.spin_until(time.monotonic() + 1.2)
    frames = max(
        int(pair.value)
        for array in diagnostics
        for pair in array.status[0].values
        if pair.key == "frames"
    )
    newest = np.maximum.accumulate([messages.seconds(c.newest_frame) for c in commands])
    first = np.searchsorted(newest, np.subtract(sent, 1e-5)).clip(max=len(commands) - 1)
    delays = 1000 * (np.array([messages.seconds(c.header.stamp) for c in commands])[first] - sent)
    states = [s.state for s in statuses if 1 < messages.seconds(s.header.stamp) - start < seconds]
    spraying = states.count("spraying") / len(states)
    return frames / len(sent), float(np.percentile(delays, 99)), spraying, cores


def measure() -> Iterator[Row]:
    for name, (spacing, changes) in RIGS.items():
        settings = wide_rig(6, 156, spacing).changed(changes | {"inference.threads": 1})
        share, p99, spraying, cores = drive(settings)
        yield at_least(f"{name}: frames processed", share, 0.99)
        figures = f"{p99:.0f} ms, {spraying:.0%}, {cores:.2f}"
        yield Row("The same: capture to command (p99), time spraying, cores", figures)
        scenario = Scenario(real_field(), wide_rig(1, 26, spacing).changed(changes), CONDITIONS)
        score = Pass(scenario, offline.model_masks(scenario)).score(0)
        figures = (
            f"{score.weeds_hit:.3f} hit, {score.crop_wetted:.4f} crop, {score.saving:.3f} saved"
        )
        yield Row("The same: one camera's share, offline", figures)
