"""Where a camera's pixels lie on the ground."""

import math
import threading
from functools import cached_property

import cv2
import numpy as np

from weed_perception.classes import Array
from weed_perception.errors import InputError
from weed_perception.formats.lens import Lens, lens_from_message, read_lens
from weed_perception.formats.messages import Message
from weed_perception.formats.transforms import StaticTransforms
from weed_perception.settings import Mount, Settings, validated

MAX_TOP_VIEW_PIXELS = 16_000_000
_MAX_REACH = 1 / math.tan(math.radians(20))  # of the height: flatter rays place plants too poorly
_BODY_FROM_OPTICAL = np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])


def _rotation(axis: int, angle: float) -> Array:
    return cv2.Rodrigues(np.eye(3)[axis] * angle)[0]


def mount_of(base_from_optical: Array, xyz: Array, source: object) -> Mount:
    """The mount of a camera whose optical frame has this rotation and position."""
    body = base_from_optical @ _BODY_FROM_OPTICAL.T
    level = math.hypot(body[0, 0], body[1, 0])
    # Straight down, roll and yaw are one turn; roll takes whatever the choice of yaw leaves.
    yaw = math.atan2(body[1, 0], body[0, 0]) if level > 1e-9 else 0.0
    pitch = math.atan2(-body[2, 0], level)
    rest = (_rotation(2, yaw) @ _rotation(1, pitch)).T @ body
    rpy = math.atan2(rest[2, 1], rest[1, 1]), pitch, yaw
    return validated(Mount, {"xyz": xyz.tolist(), "rpy": rpy}, source)


def mount_from_tf(settings: Settings, transforms: StaticTransforms, optical_frame: str) -> Mount:
    rotation, xyz = transforms.between(str(settings.tf.base_frame), optical_frame)
    above_ground = xyz + np.array([0, 0, settings.tf.base_height])
    source = f"the mount from /tf_static, with '{optical_frame}' taken as an optical frame"
    return mount_of(rotation, above_ground, source)


class CameraView:
    """A calibrated camera on its mount. Ground points are complex: x + iy in base_link.

    The top view is the ground in sight, as an image at half the map's cell with columns along +x,
    rows along +y and `origin` at the centre of its first pixel.
    """

    def __init__(self, settings: Settings, camera: str, lens: Lens) -> None:
        self.lens = lens
        mount = settings.mounts[camera]
        roll, pitch, yaw = mount.rpy
        body = _rotation(2, yaw) @ _rotation(1, pitch) @ _rotation(0, roll)
        self._base_from_optical = body @ _BODY_FROM_OPTICAL
        self.nadir, self.height = complex(*mount.xyz[:2]), mount.xyz[2]
        self.ignored = settings.ignore.get(camera, {})

        edge = np.linspace(0, 1, 32, endpoint=False)
        rim = np.concatenate([edge, 1 + 1j * edge, 1 + 1j - edge, 1j - 1j * edge])
        top, bottom = settings.inference.band
        self.outline = self.on_ground(rim.real + 1j * (top + (bottom - top) * rim.imag))
        if not np.isfinite(self.outline).all():
            raise InputError("the lens's distortion cannot be undone at the image's edge")
        middle = lens.cy + (top + bottom - 1) / 2 * lens.height
        a, b, c = self._ground(lens.cx + np.array([0, 1, 0]), middle + np.array([0, 0, 1]))
        self._centre_m_per_px = math.sqrt(abs(((b - a).conjugate() * (c - a)).imag))
        # The middles of the image's edges bound the stretch of ground that every lane gets to see.
        self.near_x, *_, self.far_x = sorted(self.outline[16::32].real.tolist())
        self.right_y, *_, self.left_y = sorted(self.outline[16::32].imag.tolist())

        self.pixel = settings.spray.map_cell / 2
        low = complex(self.outline.real.min(), self.outline.imag.min())
        span = (complex(self.outline.real.max(), self.outline.imag.max()) - low) / self.pixel
        self.origin = low - 2.5 * self.pixel * (1 + 1j)
        self.size = round(span.real) + 6, round(span.imag) + 6
        if math.prod(self.size) > MAX_TOP_VIEW_PIXELS:
            area = math.prod(self.size) * self.pixel**2
            raise InputError(f"the view spans {area:.0f} m² of ground; raise spray.map_cell")
        self._lookup: tuple[tuple[int, ...], Array] | None = None

    def m_per_px(self, image_width: int) -> float:
        """Ground scale at the middle of an image of this width."""
        return self._centre_m_per_px * self.lens.width / image_width

    def on_ground(self, shares: Array) -> Array:
        """Where points lie that are given as x + iy in shares of the image's width and height."""
        lens = self.lens
        return self._ground(shares.real * lens.width - 0.5, shares.imag * lens.height - 0.5)

    def _ground(self, u: Array, v: Array) -> Array:
        flat = self.lens.rays(np.column_stack([u, v]))
        x, y, z = self._base_from_optical @ np.vstack([flat.T, np.ones(len(u))])
        outward = x + 1j * y
        fall = np.maximum(-z, np.abs(outward) / _MAX_REACH)
        return np.asarray(self.nadir + self.height * outward / fall)

    @cached_property
    def footprint(self) -> Array:
        """The top view's pixels that are in sight (1), to within one of them."""
        corners = (self.outline - self.origin) / self.pixel * 16
        polygon = np.column_stack([corners.real, corners.imag]).round().astype(np.int32)
        inside = cv2.fillPoly(np.zeros(self.size[::-1], np.uint8), [polygon], [1], shift=4)
        inside = cv2.dilate(inside, np.ones((3, 3), np.uint8))
        if self.ignored:
            shape = self.lens.height, self.lens.width
            hidden = polygon_mask(self.ignored, shape)
            hidden = cv2.remap(hidden, self._pixels(shape), None, cv2.INTER_NEAREST)
            inside[cv2.dilate(hidden, np.ones((7, 7), np.uint8)) > 0] = 0
        return inside

    def _pixels(self, shape: tuple[int, ...]) -> Array:
        """For each pixel of the top view, the (column, row) of an image of this shape."""
        start = self.origin - self.nadir
        rays = self._base_from_optical.T @ np.array(
            [[self.pixel, 0, start.real], [0, self.pixel, start.imag], [0, 0, -self.height]]
        )
        module = cv2.fisheye if self.lens.model == "equidistant" else cv2
        # The "rectification" may be any homography: here, the one from rays to the top view.
        u, v = module.initUndistortRectifyMap(
            self.lens.matrix((shape[1], shape[0])),
            np.array(self.lens.distortion),
            np.linalg.inv(rays),
            np.eye(3),
            self.size,
            cv2.CV_32FC1,
        )
        u, v = u.clip(0, shape[1] - 1, u), v.clip(0, shape[0] - 1, v)
        return cv2.convertMaps(u, v, cv2.CV_16SC2, nninterpolation=True)[0]

    def top_view(self, image: Array) -> Array:
        """Project an image of any resolution. Ground out of sight is 0."""
        if self._lookup is None or self._lookup[0] != image.shape[:2]:
            lookup = self._pixels(image.shape)
            lookup[self.footprint == 0] = -1
            self._lookup = image.shape[:2], lookup
        return cv2.remap(image, self._lookup[1], None, cv2.INTER_NEAREST)


def polygon_mask(polygons: dict[str, list[float]], shape: tuple[int, ...]) -> Array:
    """1 inside any of some polygons that are given in shares of the image's width and height."""
    mask = np.zeros(shape[:2], np.uint8)
    for polygon in polygons.values():
        corners = np.reshape(polygon, (-1, 2)) * (shape[1], shape[0])
        cv2.fillPoly(mask, [corners.round().astype(np.int32)], [1])
    return mask


class Cameras:
    """Each camera's view, once `camera_info` or a calibration file has given its lens, and the
    description or `/tf_static` its mount. `faults` says why the others have none."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._from_files = {name: read_lens(path) for name, path in settings.intrinsics.items()}
        self._lenses: dict[str, Lens] = {}
        self._transforms, self._frames = StaticTransforms(), dict[str, str]()
        self._mounts = dict(settings.mounts)
        self._mounting = threading.Lock()  # frames and transforms may come on different threads
        self.views: dict[str, CameraView] = {}
        self.faults = dict.fromkeys(settings.cameras, "no camera info has arrived")
        for camera, lens in self._from_files.items():
            self.set_lens(camera, lens)

    def set_info(self, camera: str, info: Message) -> None:
        try:
            self.set_lens(camera, lens_from_message(info))
        except InputError as error:
            if camera in self._from_files:
                self.set_lens(camera, self._from_files[camera])
            else:
                self._lenses.pop(camera, None)
                self._lose(camera, f"camera info is unusable: {error}")

    def set_lens(self, camera: str, lens: Lens) -> None:
        if self._lenses.get(camera) == lens:
            return
        if self._settings.tf.base_frame:
            self._lenses[camera] = lens
            self._mount(camera)
        else:
            self.views[camera] = CameraView(self._settings, camera, lens)
            self._lenses[camera] = lens
            self.faults.pop(camera, None)

    def set_frame(self, camera: str, frame_id: str) -> None:
        """Note the frame that a camera's images name."""
        if self._settings.tf.base_frame and self._frames.get(camera) != frame_id:
            self._frames[camera] = frame_id
            self._mount(camera)

    def add_transforms(self, message: Message) -> None:
        self._transforms.add(message)
        for camera in self._settings.cameras:
            self._mount(camera)

    def awaits_lens(self, camera: str) -> bool:
        return camera not in self._lenses

    def _mount(self, camera: str) -> None:
        with self._mounting:
            try:
                if lens := self._lenses.get(camera):
                    self._look_up(camera, lens)
            except InputError as error:
                self._lose(camera, str(error))

    def _look_up(self, camera: str, lens: Lens) -> None:
        if camera not in self._frames:
            raise InputError("no image has named the frame to look up in /tf_static")
        mount = mount_from_tf(self._settings, self._transforms, self._frames[camera])
        view = self.views.get(camera)
        if not view or (view.lens, self._mounts[camera]) != (lens, mount):
            mounted = self._settings.only([camera]).with_mounts({camera: mount}, "/tf_static")
            self.views[camera], self._mounts[camera] = CameraView(mounted, camera, lens), mount
            self.faults.pop(camera, None)

    def _lose(self, camera: str, fault: str) -> None:
        self.views.pop(camera, None)
        self.faults[camera] = fault


def lens_spanning(settings: Settings, camera: str, size: tuple[int, int], width: float) -> Lens:
    """An ideal lens whose image is `width` metres wide where the middle of its view lands."""
    if not (mount := settings.mounts.get(camera)):
        raise InputError(f"mounts.{camera}: is needed here, where there is no /tf_static")
    return Lens.ideal(size, size[0] * mount.xyz[2] / math.sin(mount.rpy[1]) / width)
