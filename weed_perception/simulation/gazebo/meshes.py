"""Plants and ground as Wavefront meshes, with their textures."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from weed_perception.classes import Array
from weed_perception.simulation.plants import Leaf

_LEVELS, _CELLS, _CELL_PX = 16, 64, 16  # 16³ colours, in a square of 64² cells
_ACROSS_A_LEAF = [0.8, 0.8, 0.8, 0.9, 0.9, 0.9, 0.9, 1.05, 1.1, 1, 1, 1, 1, 0.85, 0.85, 0.85]
_FOLD = 0.25  # a blade's edges rise by this share of their distance from the rib


@dataclass(frozen=True)
class Mesh:
    """A row of `vertices` is x, y, z, a normal, and u, v. `triangles` run anticlockwise."""

    vertices: Array
    triangles: Array


def leaf_texture() -> Array:
    """A cell for each colour, shaded from one edge of a leaf over its rib to the other."""
    levels = np.stack(np.unravel_index(np.arange(_LEVELS**3), (_LEVELS,) * 3), axis=-1)
    cells = (levels * 255 / (_LEVELS - 1)).reshape(_CELLS, _CELLS, 3)
    pixels = cells.repeat(_CELL_PX, axis=0).repeat(_CELL_PX, axis=1)
    return np.asarray((pixels * np.tile(_ACROSS_A_LEAF, _CELLS)[:, None]).clip(0, 255), np.uint8)


def plant_mesh(rng: Generator, leaves: list[Leaf], at: complex, height: float) -> Mesh:
    """Lift outlines straight up, so that from above they stay the truth. Leaves arch up from the
    stem, and later ones lie higher."""
    flat = np.array([[leaf.left, (leaf.left + leaf.right) / 2, leaf.right] for leaf in leaves])
    count, _, steps = flat.shape
    rib = flat[:, 1:2]
    tier = np.linspace(0.6, 1, count)[:, None, None]
    tilt = np.multiply.outer(rng.normal(0, 0.12, (count, 2)) @ (1, 1j), np.ones((1, 1)))
    z = height * tier * np.tanh(3 * np.abs(rib) / np.abs(flat).max())
    z = z + _FOLD * np.abs(flat - rib) + (tilt * (flat - rib[..., :1])).real
    z = np.maximum(z * height / z.max(), 0.001)
    points = np.stack([flat.real + at.real, flat.imag + at.imag, z], axis=-1)

    normals = np.cross(np.gradient(points, axis=1), np.gradient(points, axis=2))
    normals[..., 2] = np.abs(normals[..., 2]) + 1e-8  # a leaf's tip has no width
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True)

    levels = np.rint([leaf.rgb / 255 * (_LEVELS - 1) for leaf in leaves]).clip(0, _LEVELS - 1)
    row, column = np.divmod(np.ravel_multi_index(levels.astype(int).T, (_LEVELS,) * 3), _CELLS)
    u = (column[:, None, None] + np.array([0.125, 0.5, 0.875])[:, None]) / _CELLS
    v = 1 - (row[:, None, None] + 0.5) / _CELLS
    uv = np.stack([np.broadcast_to(part, z.shape) for part in (u, v)], axis=-1)

    corners = np.arange(z.size).reshape(z.shape)[:, :-1, :-1].reshape(-1, 1, 1)
    triangles = corners + np.array([[0, steps, steps + 1], [0, steps + 1, 1]])
    return Mesh(np.concatenate([points, normals, uv], -1).reshape(-1, 8), triangles.reshape(-1, 3))


def ground_mesh(low: complex, high: complex, z: float, tile: complex | None = None) -> Mesh:
    """A rectangle that shows its texture once, or once in each `tile`, with the top towards +x."""
    tile = tile or high - low
    corners = np.array([low, complex(high.real, low.imag), high, complex(low.real, high.imag)])
    u, v = (high - corners).imag / tile.imag, (corners - low).real / tile.real
    rest = np.tile([z, 0, 0, 1], (4, 1))
    return Mesh(
        np.column_stack([corners.real, corners.imag, rest, u, v]), np.array([[0, 1, 2], [0, 2, 3]])
    )


def write_meshes(path: Path, meshes: Iterable[Mesh]) -> None:
    count = 1
    with path.open("w") as file:
        for mesh in meshes:
            vertex = "v %.5f %.5f %.5f\nvn %.3f %.3f %.3f\nvt %.5f %.5f\n"
            file.write(vertex * len(mesh.vertices) % tuple(mesh.vertices.ravel().tolist()))
            indices = tuple((mesh.triangles + count).repeat(3).tolist())
            file.write("f %d/%d/%d %d/%d/%d %d/%d/%d\n" * len(mesh.triangles) % indices)
            count += len(mesh.vertices)


def write_png(path: Path, rgb: Array) -> None:
    path.write_bytes(cv2.imencode(".png", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1])
