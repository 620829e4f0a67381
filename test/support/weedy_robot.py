"""The planner and valves on simulated time, with made-up masks."""

from dataclasses import replace

import numpy as np

from weed_perception.formats.lens import Lens
from weed_perception.pipeline import Sprayer
from weed_perception.settings import Settings
from weed_perception.spraying.camera import Cameras
from weed_perception.spraying.motion import Odometry
from weed_perception.vision.observation import Observation

LENS = Lens.ideal((160, 120), 160)
MIXED = np.full((120, 160), 2, np.uint8)
MIXED[:, :40] = 1


class Robot:
    """Drives at 1 m/s with crop on the left and weed on the right, so valves stay open."""

    def __init__(self, calibrated=True, **changes):
        settings = Settings(crop="peanut").changed(changes)
        self.cameras = Cameras(settings)
        if calibrated:
            self.cameras.set_lens("camera", LENS)
        self.sprayer, self.now, self.frames = Sprayer(settings, self.cameras), 1000.0, 0
        self.planner, self.states = self.sprayer.planner, []
        self.sprayer.on_valves = self.states.append

    def drive(self, seconds, odometry=lambda o: o, frame=lambda f: f):
        for _ in range(round(seconds * 25)):
            self.now, self.frames = self.now + 0.04, self.frames + 1
            if pose := odometry(Odometry(self.now, complex(0.04 * self.frames), 0, 1 + 0j, 0)):
                self.sprayer.add_odometry(pose, self.now)
            seen = Observation(
                self.now, "peanut", 0.01, MIXED, MIXED * 0 + 255, (160, 120), "", self.frames
            )
            if seen := frame(seen):
                self.sprayer.observe("camera", seen, self.now + 0.01)
            self.sprayer.advance(self.now + 0.02)
        return self

    @property
    def is_open(self):
        return bool(self.states and self.states[-1].open)


def change(**fields):
    return lambda value: replace(value, **fields)
