"""A scenario through the pipeline in one process, as fast as it will go and the same every time."""

import heapq
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from weed_perception.observer import Observer
from weed_perception.pipeline import Sprayer
from weed_perception.simulation.scenario import Capture, Scenario
from weed_perception.spraying.camera import Cameras
from weed_perception.spraying.motion import Odometry
from weed_perception.spraying.schedule import Pulse
from weed_perception.spraying.status import Status
from weed_perception.spraying.valves import ValveState, pulses_of
from weed_perception.vision.observation import Observation

Eye = Callable[[Capture], Observation]


@dataclass(frozen=True)
class Outcome:
    pulses: list[Pulse]
    statuses: list[tuple[float, Status]]


def cameras_of(scenario: Scenario) -> Cameras:
    cameras = Cameras(scenario.settings)
    for name, camera in scenario.cameras.items():
        cameras.set_lens(name, camera.lens)
    return cameras


def true_masks(scenario: Scenario) -> Eye:
    """Sees the labels themselves, which tests the planner without any model."""

    def see(capture: Capture) -> Observation:
        labels = scenario.cameras[capture.camera].labels(capture.time)
        sure, size = np.full_like(labels, 255), (labels.shape[1], labels.shape[0])
        return Observation(capture.stamp, scenario.settings.crop or "crop", 0.0, labels, sure, size)

    return see


def model_masks(scenario: Scenario) -> Eye:
    observer = Observer(scenario.settings, cameras_of(scenario))

    def see(capture: Capture) -> Observation:
        rgb = scenario.cameras[capture.camera].rgb(capture.time)
        return observer.observe(capture.camera, rgb, capture.stamp)

    return see


def arrivals(
    scenario: Scenario, eye: Eye, latency: float
) -> Iterator[tuple[float, str, Odometry | Observation]]:
    """What reaches the planner and when, with the camera's name for an observation."""
    odometry = ((t, "", e) for t, e in scenario.events() if isinstance(e, Odometry))
    frames = (
        (t + latency, e.camera, eye(e)) for t, e in scenario.events() if isinstance(e, Capture)
    )
    return heapq.merge(odometry, frames, key=lambda arrival: arrival[0])


def spray(scenario: Scenario, eye: Eye, latency: float = 0.02) -> Outcome:
    sprayer = Sprayer(scenario.settings, cameras_of(scenario))
    states: list[ValveState] = []
    statuses: list[tuple[float, Status]] = []
    sprayer.on_valves = states.append
    sprayer.on_status = lambda status, now: statuses.append((now, status))
    for now, camera, arrival in arrivals(scenario, eye, latency):
        if isinstance(arrival, Odometry):
            sprayer.add_odometry(arrival, now)
        else:
            sprayer.observe(camera, arrival, now)
    sprayer.finish()
    return Outcome(pulses_of(states), statuses)
