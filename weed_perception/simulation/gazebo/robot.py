"""A wheeled robot built around the cameras and the boom of a robot description."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from weed_perception.classes import Array
from weed_perception.formats.lens import Lens, read_lens
from weed_perception.settings import Settings
from weed_perception.simulation.drawn import ROW_SPACING_M
from weed_perception.simulation.drive import Conditions
from weed_perception.simulation.gazebo.conditions import GazeboConditions
from weed_perception.spraying.camera import CameraView, lens_spanning

_FILM_SIZE = 640, 480


@dataclass(frozen=True)
class Camera:
    """A pinhole on a mount like the description's: x along the view, z to the image's top."""

    xyz: tuple[float, ...]
    rpy: tuple[float, ...]
    lens: Lens

    @property
    def horizontal_fov(self) -> float:
        return 2 * math.atan(self.lens.width / 2 / self.lens.fx)

    def pixels(self, points: Array) -> Array:
        """(column, row) of (..., 3) points of base_link; NaN behind the camera."""
        body = (points - self.xyz) @ Rotation.from_euler("xyz", self.rpy).as_matrix()
        depth = np.where(body[..., :1] > 0.05, body[..., :1], np.nan)
        return np.asarray((self.lens.cx, self.lens.cy) - self.lens.fx * body[..., 1:] / depth)


class Robot:
    """Two driven wheels at base_link and two casters behind, all running between the rows."""

    wheel_radius, caster_radius = 0.12, 0.07

    def __init__(self, settings: Settings, conditions: GazeboConditions, drawn: bool) -> None:
        self.boom = boom = settings.boom
        self.cameras = {
            name: Camera(mount.xyz, mount.rpy, _lens(settings, name, conditions, drawn))
            for name, mount in ((name, settings.mounts[name]) for name in settings.cameras)
        }
        views = [CameraView(settings, name, camera.lens) for name, camera in self.cameras.items()]
        sight = np.concatenate([view.outline for view in views])
        self.reach = max(float(sight.real.max()), abs(boom.x) + 0.15)
        self.half_sight = float(np.abs(sight.imag).max())
        self.view_length = min(view.far_x - view.near_x for view in views)
        self.half_width = max(map(abs, boom.positions)) + boom.spray_width / 2
        self.rows = math.ceil(2 * self.half_width / ROW_SPACING_M - 1e-6)
        self.half_track = ROW_SPACING_M * (0.5 if self.rows == 1 else 1.5 if self.rows % 2 else 1)
        self.caster_x = -0.2 - self.half_track / 2
        self.nozzle_height = max(0.22, conditions.crop_height + 0.1)

        size = max(1.0, 0.3 + 1.1 * self.half_width)
        eye = np.array([boom.x - 1.05 * size, 0.65 * size, 0.8 * size])
        x, y, z = (np.array([boom.x + 0.05, 0, 0.1]) - eye).tolist()
        rpy = 0.0, math.atan2(-z, math.hypot(x, y)), math.atan2(y, x)
        self.chase = Camera(tuple(eye.tolist()), rpy, Lens.ideal(_FILM_SIZE, 560))


def _lens(settings: Settings, camera: str, conditions: GazeboConditions, drawn: bool) -> Lens:
    if camera in settings.intrinsics:
        calibrated = read_lens(settings.intrinsics[camera])
        return Lens.ideal((calibrated.width, calibrated.height), calibrated.fx)
    # Leaves that stand up lean out of a view that only just covers the boom.
    width = settings.boom.width / len(settings.cameras) * (1.25 if drawn else 1)
    size = conditions.image_size or ((640, 480) if drawn else Conditions().image_size)
    return lens_spanning(settings, camera, size, conditions.view_width or width)
