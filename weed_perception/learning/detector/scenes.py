"""Training tiles for the detector, cut from photographs and varied."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from weed_perception.classes import Array
from weed_perception.learning.network import GREY
from weed_perception.learning.variation import varied

_KEPT_SHARE, _DOUBTFUL_SHARE = 0.45, 0.15  # of a box that a tile's edge cuts
_LEAST_SIDE_PX = 3


class Scene(NamedTuple):
    """`truth` has a row for each box: corners, then its share of crop and of weed."""

    rgb: Array
    truth: Array


def _window(scene: Scene, size: tuple[int, int], zoom: float, rng: Generator) -> Scene:
    """A random part of the scene, flipped and turned by quarters or, now and then, freely."""
    angle = rng.uniform(-0.8, 0.8) * (rng.random() < 0.4)
    tilt = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    turn = tilt @ np.diag(rng.choice([-1.0, 1.0], 2))[:: rng.choice([-1, 1])]
    turn = zoom * turn * np.exp(rng.uniform(-0.1, 0.1, 2))
    extent, wanted = np.array(scene.rgb.shape[1::-1]), np.array(size)
    slack = np.abs(np.sqrt(turn**2 @ extent**2) - wanted) / 2 + 0.05 * wanted
    shift = wanted / 2 + rng.uniform(-1, 1, 2) * slack - turn @ extent / 2
    warp = np.column_stack([turn, shift + (turn.sum(1) - 1) / 2])  # OpenCV counts pixel centres
    rgb = cv2.warpAffine(scene.rgb, warp, size, borderValue=(GREY,) * 3)
    low, high = scene.truth[:, :2], scene.truth[:, 2:4]
    # A plant is taken to fill the ellipse in its box, since turned corners would swell the box.
    middle, reach = (low + high) / 2 @ turn.T + shift, np.sqrt(((high - low) / 2) ** 2 @ turn.T**2)
    corners = np.stack([middle - reach, middle + reach], 1)
    cut = corners.clip(0, wanted)
    whole, left = (np.diff(ends, axis=1)[:, 0] for ends in (corners, cut))
    share = left.prod(1) / (whole.prod(1) + 1e-6)
    truth = np.hstack([cut.reshape(-1, 4), scene.truth[:, 4:] * (share >= _KEPT_SHARE)[:, None]])
    return Scene(rgb, truth[(share >= _DOUBTFUL_SHARE) & (left.min(1) >= _LEAST_SIDE_PX)])


def _mosaic(draw: Callable[[], Scene], side: int, rng: Generator) -> Scene:
    """Four photographs in one tile, so that crop and weed are met side by side."""
    x, y = rng.integers(side // 3, 2 * side // 3, 2).tolist()
    rgb, truths = np.empty((side, side, 3), np.uint8), []
    for x0, y0, x1, y1 in (0, 0, x, y), (x, 0, side, y), (0, y, x, side), (x, y, side, side):
        scene = draw()
        # Shrink large plants to fit their quarter, but small ones no further than they can bear.
        sides = (scene.truth[:, 2:4] - scene.truth[:, :2]).max(1)
        zoom = np.clip(0.4 * side / np.median(sides), 0.5, 1) if len(sides) else 1
        part = _window(scene, (x1 - x0, y1 - y0), zoom * rng.uniform(0.8, 1.25), rng)
        rgb[y0:y1, x0:x1] = part.rgb
        truths.append(part.truth + np.array([x0, y0, x0, y0, 0, 0]))
    return Scene(rgb, np.vstack(truths))


def cut_out(scene: Scene, rng: Generator) -> Scene:
    """Equation 7. Zero is the grey that the network sees as zero."""
    rgb, side = scene.rgb.copy(), len(scene.rgb)
    (x, y), (width, height) = rng.integers(side, size=2), rng.integers(side // 10, side // 4, 2)
    rgb[y : y + height, x : x + width] = GREY
    return scene._replace(rgb=rgb)


def mix_up(one: Scene, other: Scene, rng: Generator) -> Scene:
    """Equations 8 and 9."""
    share = rng.beta(8, 8)
    truths = [s.truth * (1, 1, 1, 1, w, w) for s, w in ((one, share), (other, 1 - share))]
    return Scene(cv2.addWeighted(one.rgb, share, other.rgb, 1 - share, 0), np.vstack(truths))


def grid_mask(scene: Scene, rng: Generator) -> Scene:
    """Equation 10."""
    cells = rng.integers(14, 28)
    hidden = (rng.random((cells, cells)) < 0.12).view(np.uint8)
    hidden = cv2.resize(hidden, scene.rgb.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    return scene._replace(rgb=np.where(hidden[..., None], np.uint8(GREY), scene.rgb))


def tile(draw: Callable[[], Scene], side: int, rng: Generator, harsh: bool) -> Scene:
    """`harsh` allows mosaics, CutOut, MixUp and GridMask."""

    def plain() -> Scene:
        return _window(draw(), (side, side), np.exp(rng.uniform(-0.4, 0.3)), rng)

    scene = _mosaic(draw, side, rng) if harsh and rng.random() < 0.5 else plain()
    hue = rng.normal(0, 0.08) * np.cross(np.eye(3), np.ones(3))  # a small turn about grey
    saturation = rng.uniform(0.65, 1.35)
    rgb = cv2.transform(scene.rgb, saturation * np.eye(3) + (1 - saturation) / 3 + hue)
    scene = scene._replace(rgb=varied(rgb, rng))
    match rng.integers(12) if harsh else None:
        case 0:
            return cut_out(scene, rng)
        case 1:
            return mix_up(scene, plain(), rng)
        case 2:
            return grid_mask(scene, rng)
    return scene


def drawing(scenes: list[Scene], rng: Generator) -> Callable[[], Scene]:
    """Draws scenes at random, favouring those that show the rarer class, or many plants."""
    shows = np.array([scene.truth[:, 4:].any(0) for scene in scenes])
    rarity = (len(scenes) / shows.sum(0).clip(1)) ** 0.75
    odds = (shows * rarity).max(1).clip(1) * [max(len(s.truth), 1) ** 0.3 for s in scenes]
    return lambda: scenes[rng.choice(len(scenes), p=odds / odds.sum())]
