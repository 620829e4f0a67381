"""Where the robot really went in Gazebo."""

import numpy as np
from scipy.spatial.transform import Rotation

from weed_perception.classes import Array
from weed_perception.errors import InputError
from weed_perception.scoring.track import Track
from weed_perception.scoring.truth import Truth
from weed_perception.simulation.gazebo.server import Step
from weed_perception.simulation.gazebo.world import World

_LOST_M = 0.25


class Trip:
    def __init__(self, world: World) -> None:
        self._world = world
        self._poses: list[Array] = []

    def steer(self, step: Step) -> tuple[float, float]:
        """Note a step's true poses, and return the speed and turn rate for the next step."""
        world, route, poses = self._world, self._world.route, np.array(step.true_poses)
        self._poses.append(self._levelled(poses))
        time, x, y, yaw = self._poses[-1][-1]
        twist = route.steer(complex(*poses[-1, 1:3]), yaw, world.period_ms / 1000)
        if route.error > _LOST_M or time > 2 * route.duration + 5:
            raise InputError(f"the robot lost its way, or stuck, at x = {x:.2f} m, y = {y:.2f} m")
        return twist

    def _levelled(self, poses: Array) -> Array:
        """(time, x, y, yaw) of a level robot whose nozzles hit the ground where this one's do."""
        robot, turn = self._world.robot, Rotation.from_quat(poses[:, 4:8])
        aim = poses[:, 1:4] + turn.apply([robot.boom.x, 0, 0])
        jet = turn.apply([0, 0, -1])
        hit = aim - jet * aim[:, 2:] / jet[:, 2:]
        yaw = turn.as_euler("ZYX")[:, 0]
        x, y = hit[:, 0] - robot.boom.x * np.cos(yaw), hit[:, 1] - robot.boom.x * np.sin(yaw)
        return np.column_stack([poses[:, 0] / 1000, x, y, yaw])

    def track(self, last_steps: int = 0) -> Track:
        times, x, y, yaw = np.vstack(self._poses[-last_steps:]).T
        return Track(times, x, y, np.unwrap(yaw))

    def truth(self) -> Truth:
        """What counts is the time that the boom spends over the field, between the headlands."""
        world, track = self._world, self.track()
        along = track.x + world.robot.boom.x * np.cos(track.yaw) - world.route.headland
        over_field = (along >= 0) & (along <= world.route.length)
        start, *turns, end = track.times[np.flatnonzero(np.diff(over_field))].tolist()
        headlands = tuple(zip(turns[::2], turns[1::2], strict=True))
        field = world.ground.field
        return Truth(field.labels, field.px_from_ground, track, (start, end), headlands)
