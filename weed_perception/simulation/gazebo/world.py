"""A field, a robot and a route, written as an SDF world."""

import cmath
import math
import shutil
from importlib import resources
from pathlib import Path

import jinja2
import numpy as np
from numpy.random import Generator

from weed_perception.settings import Settings
from weed_perception.simulation.drawn import ROW_SPACING_M
from weed_perception.simulation.field import Field
from weed_perception.simulation.gazebo.conditions import GazeboConditions
from weed_perception.simulation.gazebo.ground import drawn_ground, photo_ground
from weed_perception.simulation.gazebo.robot import Robot
from weed_perception.simulation.gazebo.route import ACCELERATION, Route

_FILM_RATE = 10
_CLOD_EVERY_M, _CLOD_RADIUS_M = 0.5, 0.25


class World:
    """Periods are in milliseconds, which are Gazebo's steps; 0 means that there is no such camera.

    `field` is the length in metres of a field to draw, or a strip of photographs.
    """

    def __init__(
        self,
        folder: Path,
        field: float | Field,
        settings: Settings,
        conditions: GazeboConditions,
        seed: int,
        window: bool = False,
    ) -> None:
        self.settings, self.conditions, self.window = settings, conditions, window
        self.path = folder / "field.sdf"
        drawn, passes = not isinstance(field, Field), conditions.passes
        self.robot = robot = Robot(settings, conditions, drawn)
        rng = np.random.default_rng([seed, 2])
        sun, elevation = cmath.exp(2j * math.pi * rng.random()), rng.uniform(0.8, 1.25)
        sunlight = np.array([sun.real, sun.imag, -math.tan(elevation)])
        if isinstance(field, Field):
            spacing = round(2 * max(robot.half_sight, robot.half_width) + 0.2, 2)
            length = field.length / passes
            self.route = Route(length, spacing, passes, conditions.speed, robot.reach)
            self.ground = photo_ground(folder, rng, self.route, sunlight, field)
        else:
            spacing = robot.rows * ROW_SPACING_M
            self.route = Route(field, spacing, passes, conditions.speed, robot.reach)
            self.ground = drawn_ground(folder, rng, self.route, sunlight, conditions)

        self.period_ms = period = round(1000 / conditions.frame_rate)
        self.film_ms = period * max(round(1000 / _FILM_RATE / period), 1) * conditions.video
        fresh_view_ms = 1000 * robot.view_length / conditions.speed
        self.labels_ms = period * math.ceil(fresh_view_ms / period) * drawn
        self._values = vars(self) | {
            "start": self.route.points[0],
            "acceleration": ACCELERATION,
            "shadows": conditions.shadows and drawn,
            "sunlight": sunlight.tolist(),
            "clods": self._clods(rng),
        }
        self._write(self.path, free_running=False)

    def _write(self, path: Path, free_running: bool) -> None:
        source = resources.files(__package__).joinpath("world.xml").read_text()
        template = jinja2.Template(
            source, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
        )
        path.write_text(template.render(self._values, free_running=free_running))

    def save(self, folder: Path) -> None:
        """Copy the world to a new folder, for `gz sim` to run in real time."""
        shutil.copytree(self.path.parent, folder)
        self._write(folder / self.path.name, free_running=True)

    def _clods(self, rng: Generator) -> list[tuple[tuple[float, float, float], float]]:
        """Balls that are buried but for their tops, under the wheels."""
        route, clods = self.route, []
        tracks = np.add.outer(route.lanes, (self.robot.half_track, -self.robot.half_track))
        for y in np.unique(tracks.round(6)).tolist() if self.conditions.bumps else ():
            for x in np.arange(0, route.length, _CLOD_EVERY_M) + route.headland:
                top = self.conditions.bumps * rng.uniform(0.3, 1)
                centre = x + rng.uniform(0, _CLOD_EVERY_M), y, top - _CLOD_RADIUS_M
                clods.append((centre, _CLOD_RADIUS_M))
        return clods
