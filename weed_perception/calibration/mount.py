"""A camera's mount, from one photograph of the board at a known place on the ground."""

import cmath
from dataclasses import dataclass

import cv2
import numpy as np

from weed_perception.calibration.board import COLUMNS, find_board
from weed_perception.classes import Array
from weed_perception.errors import InputError
from weed_perception.formats.lens import Lens
from weed_perception.settings import Mount, Settings
from weed_perception.spraying.camera import CameraView, mount_of

MAX_MISFIT = 0.015  # of a square: more means a wrong lens, or a bent board
_TRIALS = 20


@dataclass(frozen=True)
class Placement:
    """Of the board's centre in base_link. `width` is that of its seven squares, if measured."""

    x: float
    y: float
    yaw: float = 0.0
    height: float = 0.0
    width: float | None = None


@dataclass(frozen=True)
class MountFit:
    mount: Mount
    corners: int
    misfit_px: float
    ground_error: float
    """At the view's worst edge, from the corners' scatter alone."""


def _pose(points: Array, rays: Array) -> tuple[Mount, Array]:
    """The mount, and where it would show the points."""
    _, turn, shift = cv2.solvePnP(points, rays, np.eye(3), None, flags=cv2.SOLVEPNP_SQPNP)
    turn, shift = cv2.solvePnPRefineLM(points, rays, np.eye(3), None, turn, shift)
    base_from_optical = cv2.Rodrigues(turn)[0].T
    mount = mount_of(base_from_optical, -base_from_optical @ shift.ravel(), "the mount found")
    return mount, cv2.projectPoints(points, turn, shift, np.eye(3), None)[0].reshape(-1, 2)


def _outline(mount: Mount, lens: Lens) -> Array:
    alone = Settings().model_copy(update={"mounts": {"camera": mount}})
    coarse = alone.spray.model_copy(update={"map_cell": 1.0})  # no map is made
    return CameraView(alone.model_copy(update={"spray": coarse}), "camera", lens).outline


def fit_mount(rgb: Array, lens: Lens, placement: Placement) -> MountFit:
    size = rgb.shape[1], rgb.shape[0]
    if not lens.fits(size):
        sizes = *size, lens.width, lens.height
        raise InputError("is {}x{} but the calibration is for {}x{}".format(*sizes))
    sheet, pixels, places = find_board(rgb)
    square = sheet.square_mm / 1000
    if placement.width:
        if not 0.5 < placement.width / (COLUMNS * square) < 2:
            printed = f"this board is {COLUMNS * square:g} m wide at 100%"
            raise InputError(f"--width {placement.width:g} is not in metres: {printed}")
        square = placement.width / COLUMNS
    ground = complex(placement.x, placement.y) + places @ (1, 1j) * cmath.rect(
        square, placement.yaw
    )
    points = np.column_stack([ground.real, ground.imag, np.full(len(ground), placement.height)])
    rays = lens.rays((pixels + 0.5) * lens.width / size[0] - 0.5)
    mount, expected = _pose(points, rays)

    scatter = float(np.sqrt(np.mean((rays - expected) ** 2)))
    misfit_px = scatter * lens.fx * size[0] / lens.width
    if scatter > MAX_MISFIT * rays.std(axis=0).mean() / places.std(axis=0).mean():
        raise InputError(
            f"the corners lie {misfit_px:.1f} pixels from any flat board; flatten the board, and "
            "check that the lens calibration is this camera's"
        )
    rng, outline = np.random.default_rng(0), _outline(mount, lens)
    trials = [_pose(points, rng.normal(expected, scatter))[0] for _ in range(_TRIALS)]
    errors = np.abs([_outline(trial, lens) - outline for trial in trials])
    return MountFit(mount, len(pixels), misfit_px, float(np.sqrt((errors**2).mean(axis=0)).max()))
