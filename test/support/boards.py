"""Photographs of the calibration board, traced ray by ray without the product's geometry."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from weed_perception.calibration.board import COLUMNS, PX_PER_MM, SHEETS
from weed_perception.calibration.mount import Placement
from weed_perception.formats.lens import Lens
from weed_perception.settings import Mount

LENSES = (
    Lens.ideal((960, 720), 1000),
    Lens(1280, 720, 1100, 1105, 650, 350, (-0.25, 0.08, 0.001, -0.001, 0.0)),
    Lens(960, 720, 800, 800, 475, 365, (0.03, -0.01, 0.0, 0.0), "equidistant"),
)


def _ground(mount, lens, u, v, height=0.0):
    pixels = np.stack([u, v], -1).reshape(-1, 1, 2).astype(float)
    module = cv2.fisheye if lens.model == "equidistant" else cv2
    x, y = module.undistortPoints(pixels, lens.matrix(), np.array(lens.distortion)).reshape(-1, 2).T
    rays = Rotation.from_euler("xyz", mount.rpy).apply(np.column_stack([x * 0 + 1, -x, -y]))
    hits = mount.xyz + rays * (height - mount.xyz[2]) / rays[:, 2:]
    return (hits[:, 0] + 1j * hits[:, 1]).reshape(u.shape)


def ground_error(found, true, lens):
    """The worst over the whole image."""
    u, v = np.meshgrid(np.linspace(0, lens.width - 1, 9), np.linspace(0, lens.height - 1, 9))
    return float(np.abs(_ground(found, lens, u, v) - _ground(true, lens, u, v)).max())


def shot(mount, lens, placement, paper="a4", seed=0):
    """With blur, uneven light and noise of five grey levels."""
    sheet = SHEETS[paper]
    page = cv2.GaussianBlur(np.asarray(sheet.page()), (0, 0), 2.5)
    u, v = np.meshgrid(np.arange(lens.width), np.arange(lens.height))
    ground = _ground(mount, lens, u, v, placement.height) - complex(placement.x, placement.y)
    printed = (placement.width or 0) / (COLUMNS * sheet.square_mm / 1000) or 1
    px = ground * np.exp(-1j * placement.yaw) * 1000 * PX_PER_MM / printed
    maps = (page.shape[1] - 1) / 2 - px.imag, (page.shape[0] - 1) / 2 - px.real
    grey = cv2.remap(page, *np.float32(maps), cv2.INTER_LINEAR, borderValue=90)
    lit = (25 + 0.75 * cv2.GaussianBlur(grey, (0, 0), 0.7)) * (1 - 0.3 * u / lens.width)
    noise = np.random.default_rng(seed).normal(0, 5, (*grey.shape, 3))
    return (lit[..., None] + noise).clip(0, 255).astype(np.uint8)


def random_shot(seed):
    """Tilted by up to 25°, with the board near the middle of the view."""
    rng, lens = np.random.default_rng(seed), LENSES[seed % len(LENSES)]
    xyz = 0.5, rng.uniform(-0.1, 0.1), rng.uniform(0.45, 0.6)
    mount = Mount(xyz=xyz, rpy=(rng.normal(0, 0.1), rng.uniform(1.13, 1.6), rng.normal(0, 0.2)))
    middle = _ground(mount, lens, np.array([lens.cx]), np.array([lens.cy]))[0]
    x, y = np.array([middle.real, middle.imag]) + rng.uniform(-0.04, 0.04, 2)
    placement = Placement(x, y, rng.uniform(-0.5, 0.5))
    return shot(mount, lens, placement, "a4" if seed % 2 else "a3", seed), lens, mount, placement
