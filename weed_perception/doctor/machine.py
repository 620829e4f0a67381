"""Whether the model may spray, and whether the cameras serve the boom."""

import time
from collections.abc import Mapping

import numpy as np

from weed_perception.doctor.finding import Finding, judged
from weed_perception.observer import Observer
from weed_perception.settings import Settings
from weed_perception.spraying.camera import Cameras
from weed_perception.spraying.coverage import in_words
from weed_perception.spraying.interlocks import model_objection
from weed_perception.spraying.planner import Planner
from weed_perception.vision.field_model import FieldModel
from weed_perception.vision.observation import Observation


def model(opened: FieldModel, settings: Settings) -> Finding:
    objection = model_objection(opened.crop, opened.crop_risk, settings.safety)
    risk = "no crop risk" if opened.crop_risk is None else f"crop risk {opened.crop_risk:.1%}"
    return judged("model", f"{opened.crop}, {risk}", not objection, objection)


def frame_seconds(observer: Observer, cameras: Cameras, camera: str) -> float:
    """The network's time for this camera's frames, on this computer."""
    view = cameras.views[camera]
    frame, times = np.zeros((view.lens.height, view.lens.width, 3), np.uint8), []
    for _ in range(3):
        start = time.perf_counter()
        observer.observe(camera, frame, 0)
        times.append(time.perf_counter() - start)
    return min(times)


def coverage(settings: Settings, cameras: Cameras) -> Finding:
    views, boom = cameras.views.values(), settings.boom
    lanes = np.add.outer(boom.positions, np.linspace(-0.45, 0.45, 10) * boom.spray_width)
    seen = np.any([(view.right_y <= lanes) & (lanes <= view.left_y) for view in views], axis=0)
    if blind := np.flatnonzero(~seen.all(axis=1)).tolist():
        detail = f"no camera sees the whole lane of {in_words(blind)}, so they cannot spray it"
        return Finding("coverage", "fail", detail, "raise or move a camera, or add one")
    return Finding("coverage", "ok", f"the cameras see the lanes of all {boom.nozzles} nozzles")


def highest_speed(
    settings: Settings, cameras: Cameras, timings: Mapping[str, tuple[float, float]]
) -> float:
    """What a planner makes of each camera's time between frames, and from capture to mask."""
    planner, now = Planner(settings, cameras), 0.0
    for camera, (gap, latency) in timings.items():
        for _ in range(2):
            now += gap
            stamp = now - latency - settings.stamp_offset.get(camera, 0)
            planner.observe(camera, Observation(stamp, settings.crop or "", None), now)
    planner.plan(now)
    return planner.status.max_speed


def speed(highest: float, basis: str, settings: Settings, present: float = 0.0) -> Finding:
    remedy = "drive slower, raise the frame rate, or mount the cameras further ahead of the boom"
    sound = highest >= max(present, settings.spray.min_speed)
    moving = f"; the robot moves at {present:.1f} m/s" * (present > 0.05)
    return judged("highest safe speed", f"{highest:.1f} m/s {basis}{moving}", sound, remedy)
