"""Picks each plant once, although many frames and maybe two cameras see it."""

import cmath
import math

import numpy as np

from weed_perception.species.picture import is_identifiable
from weed_perception.spraying.camera import CameraView
from weed_perception.spraying.motion import Odometry
from weed_perception.vision.observation import Plant

_MEMORY = 4000  # plants
_SAME_PLANT_M = 0.015


class Newcomers:
    """A plant is known by its place on the ground."""

    def __init__(self) -> None:
        self._places, self._radii = np.full(_MEMORY, math.inf, complex), np.zeros(_MEMORY)
        self._labels = np.zeros(_MEMORY, "U4")
        self.count = 0

    def forget(self) -> None:
        self._places[:] = math.inf

    def pick(
        self,
        plants: list[Plant],
        size: tuple[int, int],
        view: CameraView,
        pose: Odometry,
        most: int,
    ) -> list[tuple[int, Plant, complex]]:
        """Up to `most` that are new and wholly in view, weeds and large ones first. Each comes with
        its number and its place in the odometry frame. The rest stay new."""
        whole = [p for p in plants if is_identifiable(p.box) and _is_inside(p.box, size)]
        whole.sort(key=lambda p: (p.label != "weed", p.box[0] - p.box[2] + p.box[1] - p.box[3]))
        if not whole:
            return []
        corners = (np.reshape([plant.box for plant in whole], (-1, 2)) / size) @ (1, 1j)
        first, second = view.on_ground(corners).reshape(-1, 2).T
        places = pose.position + (first + second) / 2 * cmath.exp(1j * pose.yaw)
        picked = []
        for plant, place, radius in zip(whole, places, np.abs(second - first) / 3, strict=True):
            reach = np.maximum(self._radii, max(radius, _SAME_PLANT_M))
            near = np.flatnonzero(np.abs(self._places - place) < reach)
            if plant.label in self._labels[near]:
                continue
            slot = self.count % _MEMORY
            self._places[slot], self._radii[slot], self._labels[slot] = place, radius, plant.label
            picked.append((self.count, plant, complex(place)))
            self.count += 1
            if len(picked) == most:
                break
        return picked


def _is_inside(box: tuple[float, ...], size: tuple[int, int]) -> bool:
    return min(box[0], box[1], size[0] - box[2], size[1] - box[3]) >= 1
