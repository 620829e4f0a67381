"""The video's frames: the robot from behind with its spray, and beside it a camera's mask."""

import copy
import math
from collections import deque

import cv2
import numpy as np

from weed_perception.classes import Array
from weed_perception.scoring.spray_picture import LEGEND
from weed_perception.scoring.track import Track
from weed_perception.simulation.gazebo.world import World
from weed_perception.spraying.schedule import Pulse
from weed_perception.spraying.valves import PulseLog, ValveState
from weed_perception.vision.observation import Observation
from weed_perception.vision.overlay import draw_overlay, tint

TRAIL_S = 4.0  # how long wetted ground stays in the picture
_JET_RGB = 190, 230, 255
_SHIFT = 4


class Film:
    def __init__(self, world: World) -> None:
        self._robot, self._shutter = world.robot, world.film_ms / 1000
        self._delays = [world.settings.per_nozzle(name) for name in ("open_delay", "close_delay")]
        self._edges = PulseLog()
        self._pulses: deque[Pulse] = deque()

    def on_valves(self, state: ValveState) -> None:
        self._pulses.extend(self._edges.add(state))
        while self._pulses and self._pulses[0].close < state.stamp - TRAIL_S:
            self._pulses.popleft()

    def frame(self, track: Track, chase: Array, rgb: Array, seen: Observation) -> Array:
        """Gazebo has no liquid, so the spray is drawn from the valves' edges. `chase` and `rgb`
        were taken at the stamp of `seen`, which `track` must reach."""
        now, boom, marks = seen.stamp, self._robot.boom, np.zeros(chase.shape[:2], np.uint8)
        origin, ahead = track.to_world(now, np.array([[0, 0], [1, 0]])) @ (1, 1j)
        corners = np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]]) / 2
        corners = corners * (boom.spray_length, boom.spray_width)
        going = copy.deepcopy(self._edges).add(ValveState(math.inf, frozenset()))
        jets = []
        for nozzle, opened, closed in (*self._pulses, *going):
            start = max(opened + self._delays[0][nozzle], now - TRAIL_S)
            end = min(closed + self._delays[1][nozzle], now)
            if start < end:
                place = boom.x, boom.positions[nozzle]
                swept = track.to_world(np.array([start, end]), corners + place).reshape(-1, 2)
                ground = (swept @ (1, 1j) - origin) / (ahead - origin)
                self._fill(marks, np.column_stack([ground.real, ground.imag, 0 * ground.real]), 1)
                if end > now - self._shutter / 2:
                    footprint = np.column_stack([corners + place, np.zeros(4)])
                    jets.append(np.vstack([footprint, (*place, self._robot.nozzle_height)]))
        for jet in jets:
            self._fill(marks, jet, 2)
        behind = tint(chase, marks, [LEGEND["sprayed"], _JET_RGB])
        size = round(len(chase) * rgb.shape[1] / len(rgb)), len(chase)
        classes = seen.classes if seen.readable else np.zeros((1, 1), np.uint8)
        above = draw_overlay(rgb, cv2.resize(classes, size, interpolation=cv2.INTER_NEAREST))
        if seen.hold_reason:
            text = f"held: {seen.hold_reason.partition(':')[0]}"
            cv2.putText(above, text, (10, 30), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255, 0, 0), 2)
        return np.hstack([behind, above])

    def _fill(self, marks: Array, points: Array, mark: int) -> None:
        pixels = self._robot.chase.pixels(points)
        if np.isfinite(pixels).all():
            hull = cv2.convexHull((pixels * 2**_SHIFT).astype(np.int32))
            cv2.fillConvexPoly(marks, hull, [mark], shift=_SHIFT)
