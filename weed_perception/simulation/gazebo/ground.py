"""What grows in a world: drawn plants that stand up, or photographs that lie flat."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from weed_perception.classes import ASSUMED_M_PER_PX, CROP, SOIL, Array
from weed_perception.errors import InputError
from weed_perception.simulation.drawn import (
    ROW_SPACING_M,
    draw_soil,
    paint_plant,
    sow,
)
from weed_perception.simulation.field import Field
from weed_perception.simulation.gazebo import meshes
from weed_perception.simulation.gazebo.conditions import GazeboConditions
from weed_perception.simulation.gazebo.route import Route
from weed_perception.simulation.plants import LEAF_STEPS

MAX_AREA_M2 = 150
_FINE_UP_TO_M2 = 25
_VERGE_M = 0.15  # of truth beside the lanes, for the crop that overhangs them
_SCENERY_M = 2.0  # of field to each side of the lanes, at least
_PATCH_M = 1.0  # Gazebo skips a mesh that is out of sight as a whole
_TILE_PX, _SOIL_PX, _SEAM_PX = 2048, 1500, 40
_SHADE = 150  # of 255


@dataclass(frozen=True)
class Visual:
    """`mesh` and `texture` are files beside the world's. One that `glows` ignores the light."""

    mesh: str
    texture: str
    label: int = SOIL
    y: float = 0.0
    glows: bool = False


@dataclass(frozen=True)
class Ground:
    """`field` is the truth: the world as seen from straight above, headlands included."""

    field: Field
    visuals: list[Visual]


def _seamless_soil(rng: Generator, sun: complex) -> Array:
    tile = draw_soil(rng, (_SOIL_PX + _SEAM_PX,) * 2, sun)
    fade = np.linspace(0, 1, _SEAM_PX)[:, None, None]
    for _ in range(2):
        tile[:_SEAM_PX] = fade * tile[:_SEAM_PX] + (1 - fade) * tile[_SOIL_PX:]
        tile = tile[:_SOIL_PX].swapaxes(0, 1)
    return np.ascontiguousarray(tile)


def _bare(folder: Path, rng: Generator, route: Route, sun: complex) -> Ground:
    length, width = route.size[0], route.size[1] + 2 * _VERGE_M
    if length * width > MAX_AREA_M2:
        raise InputError(
            f"a world holds {MAX_AREA_M2} m², and with its headlands this one is {length:.1f} m by "
            f"{width:.1f} m; choose a shorter field, fewer passes or a lower speed"
        )
    tile = _seamless_soil(rng, sun)
    meshes.write_png(folder / "soil.png", tile)
    around, side = 30 + 30j, _SOIL_PX * ASSUMED_M_PER_PX * (1 + 1j)
    plane = meshes.ground_mesh(-around, complex(*route.size) + around, -0.001, side)
    meshes.write_meshes(folder / "soil.obj", [plane])

    coarseness = 1 if length * width <= _FINE_UP_TO_M2 else 2
    m_per_px = ASSUMED_M_PER_PX * coarseness
    rows, columns = round(length / m_per_px), round(width / m_per_px)
    tile = tile[::coarseness, ::coarseness][:rows, :columns]
    rgb = np.pad(tile, ((0, rows - tile.shape[0]), (0, columns - tile.shape[1]), (0, 0)), "wrap")
    field = Field(rgb, np.zeros((rows, columns), np.uint8), m_per_px)
    return Ground(field, [Visual("soil.obj", "soil.png")])


def _lay(folder: Path, field: Field, glows: bool) -> Iterator[Visual]:
    """The field's present colours, less the verges, as tiles on the ground."""
    verge = round(_VERGE_M / field.m_per_px)
    rgb = field.rgb[:, verge:-verge]
    rows, columns = rgb.shape[:2]
    for top, left in itertools.product(range(0, rows, _TILE_PX), range(0, columns, _TILE_PX)):
        tile, name = rgb[top : top + _TILE_PX, left : left + _TILE_PX], f"ground_{top}_{left}"
        high = complex(rows - top, columns / 2 - left) * field.m_per_px
        low = high - complex(*tile.shape[:2]) * field.m_per_px
        meshes.write_meshes(folder / f"{name}.obj", [meshes.ground_mesh(low, high, 0)])
        meshes.write_png(folder / f"{name}.png", tile)
        yield Visual(f"{name}.obj", f"{name}.png", glows=glows)


def _shade(field: Field, plants: Iterable[meshes.Mesh], sunlight: Array, width: float) -> None:
    """Paint the plants' shadows on the soil. Gazebo's own shadow maps are too coarse for a
    seedling, and make a frame ten times as slow."""
    light, to_px = np.full_like(field.labels, 255), field.px_from_ground
    for plant in plants:
        points = plant.vertices[:, :3]
        cast = (points - points[:, 2:] / sunlight[2] * sunlight)[:, :2]
        for shift in (-width, 0, width):
            if np.abs(cast[:, 1] + shift).min() < width / 2:
                pixels = (np.add(cast, (0, shift)) @ to_px[:2, :2].T + to_px[:2, 2]).round()
                leaves = pixels.astype(np.int32).reshape(-1, 3, LEAF_STEPS, 2)
                for left, _, right in leaves:
                    cv2.fillPoly(light, [np.vstack([left, right[::-1]])], [_SHADE])
    light = cv2.cvtColor(cv2.blur(light, (5, 5)), cv2.COLOR_GRAY2RGB)
    cv2.multiply(field.rgb, light, field.rgb, 1 / 255)


def drawn_ground(
    folder: Path, rng: Generator, route: Route, sunlight: Array, conditions: GazeboConditions
) -> Ground:
    """The lanes stand again to either side, so that the field goes on at little cost."""
    bare, width = _bare(folder, rng, route, _azimuth(sunlight)), route.size[1]
    rows = np.arange((ROW_SPACING_M - width) / 2, width / 2, ROW_SPACING_M)
    sown = list(sow(rng, route.length, width, rows, conditions.weeds_per_m2))
    patches: dict[tuple[int, int, int], list[meshes.Mesh]] = defaultdict(list)
    for leaves, at, label in sown:
        tallest = conditions.crop_height if label == CROP else conditions.weed_height
        patches[label, int(at.real / _PATCH_M), int(at.imag // _PATCH_M)].append(
            meshes.plant_mesh(rng, leaves, at + route.headland, tallest * rng.uniform(0.5, 1))
        )
    if conditions.shadows:
        _shade(bare.field, itertools.chain(*patches.values()), sunlight, width)
    lanes = list(_lay(folder, bare.field, glows=False))
    meshes.write_png(folder / "leaves.png", meshes.leaf_texture())
    for index, ((label, *_), patch) in enumerate(patches.items()):
        meshes.write_meshes(folder / f"plants_{index}.obj", patch)
        lanes.append(Visual(f"plants_{index}.obj", "leaves.png", label))
    for (leaves, at, label), shift in itertools.product(sown, (-width, 0, width)):
        if abs(at.imag + shift) < width / 2 + _VERGE_M:
            paint_plant(bare.field, leaves, at + complex(route.headland, shift), label, 0j)
    copies = math.ceil(_SCENERY_M / width)
    scenery = itertools.product(range(-copies, copies + 1), lanes)
    return Ground(bare.field, [*bare.visuals, *(replace(v, y=n * width) for n, v in scenery)])


def photo_ground(
    folder: Path, rng: Generator, route: Route, sunlight: Array, strip: Field
) -> Ground:
    """Each lane takes the next part of the `strip`, which runs the way that lane is driven."""
    bare = _bare(folder, rng, route, _azimuth(sunlight))
    field = bare.field
    rows, columns = field.labels.shape
    lane_px = round(route.spacing / field.m_per_px)
    size = [round(side * field.m_per_px / strip.m_per_px) for side in (lane_px, rows)]
    for lane in range(len(route.lanes)):
        beyond = strip.length - (lane + 1) * route.length - route.headland
        corner = (strip.labels.shape[1] - size[0]) // 2, round(beyond / strip.m_per_px)
        right = columns - round(_VERGE_M / field.m_per_px) - lane * lane_px
        for layer, source, sampling in (
            (field.rgb, strip.rgb, cv2.INTER_AREA),
            (field.labels, strip.labels, cv2.INTER_NEAREST_EXACT),
        ):
            part = strip.window(source, corner, size)
            part = cv2.resize(part, (lane_px, rows), interpolation=sampling)
            layer[:, right - lane_px : right] = np.rot90(part, 2 * lane)
    return Ground(field, [*bare.visuals, *_lay(folder, field, glows=True)])


def _azimuth(sunlight: Array) -> complex:
    """Which way shadows fall, in a field's pixels: column + i·row."""
    fall = -complex(sunlight[1], sunlight[0])
    return fall / abs(fall)
