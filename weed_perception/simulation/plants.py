"""Plants as outlines seen from above, in metres around the stem."""

import colorsys
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from weed_perception.classes import Array

LEAF_STEPS = 17
_ALONG = (1 - np.cos(np.linspace(0, np.pi, LEAF_STEPS))) / 2


@dataclass(frozen=True)
class Leaf:
    """A blade or a stalk. Both edges run from base to tip, as complex numbers x + iy."""

    left: Array
    right: Array
    rgb: Array


def _leaf(
    base: complex,
    angle: float,
    size: tuple[float, float],
    rgb: Array,
    profile: Array,
    bend: float = 0.0,
) -> Leaf:
    length, width = size
    heading = np.exp(1j * (angle + bend * _ALONG))
    rib = base + np.cumsum(heading * np.diff(_ALONG, prepend=0)) * length
    side = 1j * heading * profile * width / 2
    return Leaf(rib + side, rib - side, rgb)


def _oval(widest_at: float, bluntness: float) -> Array:
    phase = _ALONG ** (np.log(0.5) / np.log(widest_at))
    return np.asarray(np.abs(4 * phase * (1 - phase)) ** bluntness)


def _stalk(base: complex, angle: float, length: float, width: float, rgb: Array) -> Leaf:
    return _leaf(base, angle, (length, width), rgb, np.ones_like(_ALONG))


def _colour(rng: Generator, hue: tuple[float, float], saturation: tuple[float, float]) -> Array:
    hsv = rng.uniform(*hue), rng.uniform(*saturation), rng.uniform(0.55, 0.85)
    return 255 * np.array(colorsys.hsv_to_rgb(*hsv))


def _around(rng: Generator, count: int) -> Array:
    turns = (np.arange(count) + rng.normal(0, 0.15, count)) / count + rng.random()
    return np.asarray(2 * np.pi * turns)


def peanut(rng: Generator) -> list[Leaf]:
    """Stalks that each end in two pairs of blunt leaflets, the young ones on top."""
    green, vigour = _colour(rng, (0.27, 0.40), (0.35, 0.6)), rng.uniform(0.7, 1.35)
    leaves = []
    for reach, count in ((1.0, rng.integers(3, 6)), (0.55, rng.integers(1, 4))):
        for angle in _around(rng, int(count)):
            stalk = vigour * reach * rng.uniform(0.035, 0.06)
            blade = vigour * reach**0.6 * rng.uniform(0.026, 0.036)
            leaves.append(_stalk(0, angle, stalk, 0.0028, green * (1.05, 1, 0.8)))
            for back, spread in ((0.3 * blade, 1.55), (0, 0.5)):
                base = (stalk - back) * np.exp(1j * angle)
                for side in (-1, 1):
                    turn = angle + side * spread + rng.normal(0, 0.1)
                    size = blade, blade * rng.uniform(0.52, 0.68)
                    shade = green * rng.uniform(0.88, 1.12)
                    leaves.append(_leaf(base, turn, size, shade, _oval(0.56, 0.52)))
    return leaves


def weed(rng: Generator) -> list[Leaf]:
    """A grass, a rosette, a creeper or a seedling."""
    green = _colour(rng, (0.2, 0.38), (0.35, 0.75))
    kind = (_grass, _rosette, _creeper, _seedling)[rng.integers(4)]
    return kind(rng, green, rng.uniform(0.6, 1.4))


def _grass(rng: Generator, green: Array, vigour: float) -> list[Leaf]:
    blades = []
    for angle in _around(rng, int(rng.integers(3, 8))):
        size = vigour * rng.uniform(0.018, 0.045), rng.uniform(0.0025, 0.0045)
        shade = green * rng.uniform(0.85, 1.15)
        blades.append(_leaf(0, angle, size, shade, _oval(0.35, 0.5), rng.normal(0, 0.6)))
    return blades


def _rosette(rng: Generator, green: Array, vigour: float) -> list[Leaf]:
    teeth = 1 + rng.uniform(0, 0.3) * (-1.0) ** np.arange(len(_ALONG))
    profile = _oval(rng.uniform(0.35, 0.65), 0.9) * teeth
    leaves = []
    for angle in _around(rng, int(rng.integers(5, 10))):
        length = vigour * rng.uniform(0.012, 0.024)
        size = length, length * rng.uniform(0.28, 0.42)
        shade = green * rng.uniform(0.85, 1.15)
        leaves.append(_leaf(0, angle, size, shade, profile, rng.normal(0, 0.3)))
    return leaves


def _creeper(rng: Generator, green: Array, vigour: float) -> list[Leaf]:
    leaves = []
    for angle in _around(rng, int(rng.integers(2, 5))):
        length = vigour * rng.uniform(0.01, 0.026)
        leaves.append(_stalk(0, angle, length, 0.002, np.array([150.0, 85, 75])))
        for share, turn in ((0.55, 1.3), (0.55, -1.3), (1, 0.8), (1, -0.8), (1, 0)):
            base, blade = share * length * np.exp(1j * angle), rng.uniform(0.006, 0.01)
            leaves.append(_leaf(base, angle + turn, (blade, blade / 2), green, _oval(0.65, 0.55)))
    return leaves


def _seedling(rng: Generator, green: Array, vigour: float) -> list[Leaf]:
    first, length = rng.uniform(0, np.pi), vigour * 0.012
    profile = _oval(0.5, 0.7)
    return [
        _leaf(0, first + quarter * np.pi / 2, (length * k, length * k / 2), green, profile)
        for quarter, k in ((0, 1), (2, 1), (1, 0.65), (3, 0.65))
    ]
