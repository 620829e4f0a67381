"""One simulated pass: a field, a drive over it, and what the robot's sensors report."""

import cmath
import heapq
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from weed_perception.classes import Array
from weed_perception.errors import InputError
from weed_perception.formats.lens import Lens, read_lens
from weed_perception.scoring.truth import Truth
from weed_perception.settings import Settings
from weed_perception.simulation.drive import Conditions, drive
from weed_perception.simulation.field import MAX_PIXELS, Field
from weed_perception.simulation.flat_camera import FlatCamera
from weed_perception.spraying.camera import lens_spanning
from weed_perception.spraying.motion import Odometry

RTK_NOISE = {"position": 0.008, "yaw": 0.003, "speed": 0.015, "yaw_rate": 0.005}
_UTM_ORIGIN, _UTM_HEADING = 683_412.0 + 5_271_934.0j, 2.2


@dataclass(frozen=True)
class Capture:
    camera: str
    time: float
    stamp: float


class Scenario:
    """The boom's pass over the whole length of the field is scored. The robot comes in rolling,
    over the field's mirror image. Times start at 0."""

    def __init__(
        self, field: Field, settings: Settings, conditions: Conditions | None = None, seed: int = 0
    ) -> None:
        self.field, self.settings, self._seed = field, settings, seed
        self.conditions = conditions = conditions or Conditions()
        boom = settings.boom
        if conditions.radius and field.length > 5 * abs(conditions.radius):
            raise InputError(f"radius: a {field.length:.1f} m field would come round onto itself")
        sight = max(mount.aim_x + mount.xyz[2] for mount in settings.mounts.values())
        warm_up = max(0.3, conditions.speed * (0.8 if conditions.rtk else 0.3))
        self._start = -sight - warm_up
        self._scored = -boom.x, field.length - boom.x
        self.track = drive(conditions, self._start, self._scored[1] + 0.1)
        self.duration = float(self._reaching(self._scored[1] + 0.1)) + 0.05
        self.cameras = {
            name: FlatCamera(
                field,
                self.track,
                settings.mounts[name],
                self._lens(name),
                conditions,
                settings.ignore.get(name, {}).values(),
            )
            for name in settings.cameras
        }

    def _reaching(self, along: float) -> float:
        return float(self.track.first_reaching(np.array(along - self._start)))

    def _lens(self, camera: str) -> Lens:
        settings, conditions = self.settings, self.conditions
        if camera in settings.intrinsics:
            return read_lens(settings.intrinsics[camera])
        width = settings.boom.width / len(settings.cameras)
        plain = not (conditions.radius or conditions.plant_height or conditions.rtk)
        width = conditions.view_width or width * (1 if plain else 1.25)
        lens = lens_spanning(settings, camera, conditions.image_size, width)
        return replace(lens, distortion=(conditions.distortion, 0.0, 0.0, 0.0, 0.0))

    @cached_property
    def truth(self) -> Truth:
        boom, to_px = self.settings.boom, self.field.px_from_ground.copy()
        span = self._reaching(self._scored[0]), self._reaching(self._scored[1])
        half = np.array([0.06, 0.06 + boom.spray_width / 2]) + self.settings.spray.crop_buffer
        tips = np.array([[boom.x, boom.positions[0]], [boom.x, boom.positions[-1]]])
        around = (tips[:, None] + half * [[1, 1], [1, -1], [-1, 1], [-1, -1]]).reshape(-1, 2)
        world = self.track.to_world(np.linspace(*span, 200), around).reshape(-1, 2)
        pixels = world @ to_px[:2, :2].T + to_px[:2, 2]
        low = pixels.min(axis=0).astype(int)
        size = pixels.max(axis=0).astype(int) - low
        if size.prod() > MAX_PIXELS:
            raise InputError(f"the ground under this drive is over {MAX_PIXELS:,} pixels")
        to_px[:2, 2] -= low
        labels = np.ascontiguousarray(self.field.window(self.field.labels, low, size))
        return Truth(labels, to_px, self.track, span)

    def ground_photo(self) -> Array:
        """The field's colours, pixel for pixel with the truth's labels."""
        corner = (self.field.px_from_ground - self.truth.px_from_world)[:2, 2].round().astype(int)
        return self.field.window(self.field.rgb, corner, self.truth.labels.shape[::-1])

    def events(self) -> Iterator[tuple[float, Odometry | Capture]]:
        """What the sensors report, in order, each with the time at which it is sent."""
        return heapq.merge(self._odometry(), self._captures(), key=lambda event: event[0])

    def _captures(self) -> Iterator[tuple[float, Capture]]:
        conditions, rng = self.conditions, np.random.default_rng([self._seed, 0])
        period = 1 / conditions.frame_rate / len(self.cameras)
        times = np.arange(0.03, self.duration, period).tolist()
        for time, camera in zip(times, itertools.cycle(self.cameras)):
            stamp = time + conditions.stamp_lag + rng.normal(0, conditions.stamp_jitter)
            sent = time + conditions.stamp_lag + (conditions.exposure + conditions.readout) / 2
            yield sent, Capture(camera, time, stamp)

    def _odometry(self) -> Iterator[tuple[float, Odometry]]:
        conditions, track = self.conditions, self.track
        rng = np.random.default_rng([self._seed, 1])
        period, delay = (0.1, 0.1) if conditions.rtk else (0.02, 0.0)
        times = np.arange(0.004, self.duration, period)
        series = (
            track.x,
            track.y,
            track.yaw,
            *(np.gradient(v, track.times) for v in (track.distance, track.yaw)),
        )
        samples = np.array([times, *(np.interp(times, track.times, v) for v in series)]).T
        for time, x, y, yaw, speed, yaw_rate in samples.tolist():
            position = complex(x, y + conditions.fix_step * (time > self.duration / 2))
            if conditions.rtk:
                noise = {name: rng.normal(0, sigma, 2) for name, sigma in RTK_NOISE.items()}
                position += complex(*noise["position"])
                position = _UTM_ORIGIN + position * cmath.exp(1j * _UTM_HEADING)
                yaw += _UTM_HEADING + float(noise["yaw"][0])
                speed += float(noise["speed"][0])
                yaw_rate += float(noise["yaw_rate"][0])
            yield time + delay, Odometry(time, position, yaw, complex(speed), yaw_rate)
