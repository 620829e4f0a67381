"""Peanut rows and weeds on textured soil, drawn from a seed."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.random import Generator

from weed_perception.classes import ASSUMED_M_PER_PX, CROP, WEED, Array
from weed_perception.errors import InputError
from weed_perception.simulation import plants
from weed_perception.simulation.field import MAX_PIXELS, Field

DRAWN_CROP = "peanut"
ROW_SPACING_M = 0.5
_SOIL_TILE_PX = 1500
_SUBPIXEL_BITS = 4


def draw_field(
    seed: int, length: float = 6.0, width: float = 0.48, weeds_per_m2: float = 25.0
) -> Field:
    """Draw a strip with a crop row along y = 0 and more rows beside it if it is wide."""
    rng = np.random.default_rng(seed)
    rows, columns = round(length / ASSUMED_M_PER_PX), round(width / ASSUMED_M_PER_PX)
    if rows * columns > MAX_PIXELS:
        raise InputError(f"a field of {length:g} m by {width:g} m is over {MAX_PIXELS:,} pixels")
    sun = np.exp(2j * np.pi * rng.random())
    tile = draw_soil(rng, (min(rows, _SOIL_TILE_PX), min(columns, _SOIL_TILE_PX)), sun)
    grow = 0, rows - tile.shape[0], 0, columns - tile.shape[1]
    rgb = cv2.copyMakeBorder(tile, *grow, cv2.BORDER_REFLECT)
    field = Field(rgb, np.zeros((rows, columns), np.uint8), ASSUMED_M_PER_PX)

    side_rows = int(width / 2 / ROW_SPACING_M)
    crop_rows = ROW_SPACING_M * np.arange(-side_rows, side_rows + 1)
    for leaves, at, label in sow(rng, length, width, crop_rows, weeds_per_m2):
        paint_plant(field, leaves, at, label, (0.005 if label == CROP else 0.002) * sun)
    return field


def sow(
    rng: Generator, length: float, width: float, crop_rows: Array, weeds_per_m2: float
) -> Iterator[tuple[list[plants.Leaf], complex, int]]:
    """Each plant's leaves, place and class: weeds anywhere, then rows at some y, with gaps."""
    for _ in range(rng.poisson(weeds_per_m2 * length * width)):
        at = complex(rng.uniform(0, length), rng.uniform(-width / 2, width / 2))
        yield plants.weed(rng), at, WEED
    for y in crop_rows:
        for x in np.arange(0.12, length, 0.24):
            if rng.random() > 0.15:
                at = complex(x + rng.normal(0, 0.025), y + rng.normal(0, 0.02))
                yield plants.peanut(rng), at, CROP


def _noise(rng: Generator, shape: tuple[int, int], grain_px: float) -> Array:
    coarse = rng.standard_normal([int(n / grain_px) + 2 for n in shape], np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def draw_soil(rng: Generator, shape: tuple[int, int], sun: complex) -> Array:
    """Shade a height map of crumbs and clods, then scatter straw on it."""
    height = np.zeros(shape, np.float32)
    for grain_px in (4, 9, 20, rng.uniform(35, 70)):
        height += np.abs(_noise(rng, shape, grain_px)) * np.float32(grain_px**0.8)
    slope = sun.real * cv2.Sobel(height, -1, 1, 0) + sun.imag * cv2.Sobel(height, -1, 0, 1)
    hollow = height - cv2.blur(height, (31, 31))
    light = 1 + rng.uniform(0.6, 1.3) * (0.17 * slope / slope.std() + 0.17 * hollow / hollow.std())
    light += 0.05 * _noise(rng, shape, 250) + 0.05 * _noise(rng, shape, 1.5)
    warmth = rng.uniform(0.1, 0.38)
    earth = rng.uniform(115, 165) * np.array([1, 1 - 0.42 * warmth, 1 - warmth])
    rgb = (light[..., None] * earth.astype(np.float32)).clip(0, 255).astype(np.uint8)
    for _ in range(rng.poisson(light.size / 70_000)):
        start = rng.uniform(0, shape[::-1])
        ends = np.array([start, start + rng.normal(0, 35, 2)], np.int32)
        straw = (rng.uniform(0.6, 1.05) * np.array([215, 195, 155])).tolist()
        cv2.polylines(rgb, [ends], False, straw, int(rng.integers(1, 5)), cv2.LINE_AA)
    return np.asarray(rgb)


def paint_plant(
    field: Field, leaves: list[plants.Leaf], at: complex, label: int, shadow: complex
) -> None:
    origin = complex(*field.px_from_ground[:2, 2])

    def pixels(*edges: Array) -> Array:
        ground = at + np.concatenate(edges)
        return np.asarray(origin - (ground.imag + 1j * ground.real) / field.m_per_px)

    outline = pixels(*(leaf.left for leaf in leaves))
    left, top = max(int(outline.real.min()) - 60, 0), max(int(outline.imag.min()) - 60, 0)
    patch = np.s_[top : int(outline.imag.max()) + 60, left : int(outline.real.max()) + 60]
    rgb, labels = field.rgb[patch].copy(), field.labels[patch].copy()

    def polygon(*edges: Array) -> list[Array]:
        points = (pixels(*edges) - complex(left, top)) * 2**_SUBPIXEL_BITS
        return [np.column_stack([points.real, points.imag]).round().astype(np.int32)]

    def fill(canvas: Array, points: list[Array], colour: list[float]) -> None:
        cv2.fillPoly(canvas, points, colour, cv2.LINE_8, _SUBPIXEL_BITS)

    light = np.full_like(rgb, 255)
    for leaf in leaves:
        fill(light, polygon(leaf.left + shadow, leaf.right[::-1] + shadow), [140] * 3)
    rgb = cv2.multiply(rgb, cv2.blur(light, (7, 7)), scale=1 / 255)
    for leaf in leaves:
        rib = (leaf.left + leaf.right) / 2
        whole = polygon(leaf.left, leaf.right[::-1])
        fill(labels, whole, [label])
        fill(rgb, whole, leaf.rgb.tolist())
        fill(rgb, polygon(leaf.left, rib[::-1]), (leaf.rgb * 0.9).tolist())
        for line, shade in ((polygon(rib), 1.15), (whole, 0.75)):
            colour = (leaf.rgb * shade).tolist()
            cv2.polylines(rgb, line, False, colour, 1, cv2.LINE_AA, _SUBPIXEL_BITS)
    field.rgb[patch], field.labels[patch] = rgb, labels
