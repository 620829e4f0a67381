"""Drives the live nodes over a simulated field in real time, and listens to what they do."""

import gc
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from weed_perception.errors import InputError
from weed_perception.formats import messages
from weed_perception.formats.lens import lens_message
from weed_perception.nodes.base import LATCHED, LOSSLESS, Peer
from weed_perception.nodes.feeding import Feeder
from weed_perception.nodes.graph import robot_nodes
from weed_perception.nodes.local_graph import LocalGraph, private_ros
from weed_perception.scoring.truth import TRUTH_TOPIC, truth_message
from weed_perception.simulation.live_log import LiveLog
from weed_perception.simulation.scenario import Capture, Scenario
from weed_perception.spraying.motion import Odometry, odometry_message


def listen(node: Peer, log: LiveLog, now: Callable[[], float]) -> None:
    """Have `log` hear what the nodes publish. Latency is measured by `now`."""
    node.listen("sprayer/command", messages.COMMAND, lambda m: log.on_command(m, now()), LOSSLESS)
    node.listen("sprayer/valves", messages.VALVES, log.on_valves, LOSSLESS)
    node.listen("sprayer/status", messages.STATUS, log.on_status, LOSSLESS)
    node.listen("sprayer/model", messages.STRING, log.on_model, LATCHED)
    for camera in log.settings.cameras:
        for topic, msgtype, callback in (
            ("observation", messages.OBSERVATION, log.on_observation),
            ("detections", messages.PLANTS, log.on_plants),
            ("fractal", messages.FRACTAL, log.on_fractal),
        ):
            node.listen(f"{camera}/{topic}", msgtype, partial(callback, camera), LOSSLESS)


def _sends(
    feeder: Feeder, log: LiveLog, scenario: Scenario, moment: float, event: Odometry | Capture
) -> list[Callable[[], None]]:
    """Render an event ahead of its time, as calls that publish it."""
    if isinstance(event, Odometry):
        log.on_odometry(event, log.start + moment)
        shifted = replace(event, stamp=log.start + event.stamp)
        return [partial(feeder.odometry, odometry_message(shifted))]
    camera = scenario.cameras[event.camera]
    stamp = log.on_capture(event, lambda: (camera.rgb(event.time), camera.labels(event.time)))
    header = messages.header(stamp, f"{event.camera}_optical_frame")
    return [
        partial(feeder.infos[event.camera], lens_message(camera.lens, header)),
        partial(
            feeder.images[event.camera], messages.image_message(header, camera.rgb(event.time))
        ),
    ]


def simulate(
    scenario: Scenario, record: Path | None = None, progress: Callable[[float], object] = float
) -> LiveLog:
    """`progress` is told the share of the drive that is done."""
    settings = scenario.settings.rehearsal().changed({"use_sim_time": False})
    with (
        private_ros() as namespace,
        LocalGraph(robot_nodes(settings, namespace, "", record)) as graph,
    ):
        node = Peer("simulator", namespace=namespace)
        feeder = Feeder(node, dict.fromkeys(settings.cameras, messages.IMAGE), graph.check)
        try:
            rate = scenario.conditions.frame_rate * len(settings.cameras)
            log = LiveLog(scenario.settings, scenario.duration * rate)
            listen(node, log, node.now)
            truth = node.outlet(TRUTH_TOPIC, messages.BYTES, LATCHED)
            feeder.wait_for("the recorder", lambda: truth.listeners or not record)
            feeder.wait_for_nodes()
            for name, camera in scenario.cameras.items():
                camera.rgb(0)  # OpenCV's first call is slow, and is no part of the nodes' latency
                feeder.infos[name](lens_message(camera.lens, messages.header(node.now(), name)))
            if refusal := feeder.arm():
                raise InputError(f"the sprayer will not arm: {refusal}")
            gc.freeze()
            log.start, origin = node.now() + 0.1, time.monotonic() + 0.1
            for moment, event in scenario.events():
                sends = _sends(feeder, log, scenario, moment, event)
                feeder.spin_until(origin + moment)
                for send in sends:
                    send()
                graph.check()
                progress(moment / scenario.duration)
            feeder.spin_until(time.monotonic() + 0.05)
            feeder.arm(False)
            if record:
                truth(truth_message(scenario.truth.shifted(log.start)))
            feeder.spin_until(time.monotonic() + 0.3)
        finally:
            feeder.close()
            node.destroy_node()
    return log
