"""Which nozzles depend on which cameras."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np

from weed_perception.classes import Array
from weed_perception.settings import Settings
from weed_perception.spraying.camera import CameraView


def blind_nozzles(
    settings: Settings, views: Mapping[str, CameraView], faulty: Collection[str]
) -> frozenset[int]:
    """The nozzles that reach within the crop buffer of a lane that only faulty cameras watch."""
    boom, cell = settings.boom, settings.spray.map_cell
    if len(faulty) == len(settings.cameras):
        return frozenset(range(boom.nozzles))
    y = boom.positions[-1] - boom.spray_width / 2 + np.arange(cell / 2, boom.width, cell)

    def watched_by(cameras: Iterable[str]) -> Array:
        lanes = np.zeros(len(y), bool)
        for view in (views[camera] for camera in cameras):
            lanes |= (view.right_y - cell <= y) & (y <= view.left_y + cell)
        return lanes

    blind = ~watched_by(views.keys() - set(faulty))
    if all(camera in views for camera in faulty):  # or else any unwatched lane may be theirs
        blind &= watched_by(faulty)
    reach = boom.spray_width / 2 + settings.spray.crop_buffer
    first, last = (np.searchsorted(y[blind], np.add(boom.positions, r)) for r in (-reach, reach))
    return frozenset(np.flatnonzero(last > first).tolist())


def in_words(nozzles: Collection[int]) -> str:
    """Such as "nozzles 0-25, 31"."""
    ordered = np.array(sorted(nozzles))
    runs = np.split(ordered, np.flatnonzero(np.diff(ordered) > 1) + 1)
    listed = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs)
    return f"nozzle{'s' * (len(nozzles) > 1)} {listed}"
