"""The boom, its open nozzles and the ground map, as RViz markers."""

import math
from collections.abc import Callable, Collection

import numpy as np

from weed_perception.classes import Array
from weed_perception.formats import messages
from weed_perception.formats.messages import Message
from weed_perception.settings import Settings
from weed_perception.spraying.camera import CameraView
from weed_perception.spraying.ground_map import NEAR_CROP, NEAR_WEED, UNSEEN, VETOED

_LINE_LIST, _CUBE_LIST = 5, 6
_LIFETIME_S = 1
_FINEST_M, _MOST_ROWS = 0.005, 160
_BEHIND_M = 0.3
# Flags to look at, the value that they must have, and a colour.
_GROUND = {
    "soil": (UNSEEN | VETOED | NEAR_CROP | NEAR_WEED, 0, (0.45, 0.36, 0.27)),
    "weed": (UNSEEN | VETOED | NEAR_CROP | NEAR_WEED, NEAR_WEED, (1.0, 0.3, 0.1)),
    "crop": (VETOED | NEAR_CROP, NEAR_CROP, (0.1, 0.8, 0.2)),
    "held": (VETOED, VETOED, (0.5, 0.5, 0.5)),
}


def sprayer_markers(
    settings: Settings,
    views: Collection[CameraView],
    flags_at: Callable[[Array], Array],
    opened: Collection[int],
    stamp: float,
) -> Message:
    """`flags_at` gives the map's flags under points of base_link. Every marker is always there,
    so that each replaces the last of its name."""
    boom, make = settings.boom, messages.make
    header = messages.header(stamp, settings.tf.base_frame or "base_link")
    point, ground = messages.typestore().types["geometry_msgs/msg/Point"], settings.tf.base_height

    def marker(
        name: str, kind: int, xy: Array, z: float, size: tuple[float, ...], rgb: tuple[float, ...]
    ) -> Message:
        result = make(
            "visualization_msgs/msg/Marker",
            header=header,
            ns=name,
            type=kind,
            action=0 if len(xy) else 2,  # add, or delete
            scale=make("geometry_msgs/msg/Vector3", **dict(zip("xyz", size, strict=False))),
            color=make("std_msgs/msg/ColorRGBA", **dict(zip("rgb", rgb, strict=True)), a=1.0),
            lifetime=make("builtin_interfaces/msg/Duration", sec=_LIFETIME_S),
            points=[point(p.real, p.imag, z - (ground or 0)) for p in xy.ravel().tolist()],
        )
        result.pose.orientation.w = 1.0
        return result

    nozzles = boom.x + 1j * np.array(boom.positions)
    tips = nozzles[[0, -1]] + np.array([0.5j, -0.5j]) * boom.spray_width
    footprint = boom.spray_length, 0.9 * boom.spray_width
    markers = [
        marker("boom", _LINE_LIST, tips, 0.13, (0.02,), (0.9, 0.9, 0.9)),
        marker("nozzles", _CUBE_LIST, nozzles, 0.11, (0.012, 0.012, 0.02), (1.0, 0.8, 0.1)),
        marker("open", _CUBE_LIST, nozzles[sorted(opened)], 0.05, (*footprint, 0.1), (0.1, 0.6, 1)),
    ]

    # Runs of equal ground along the robot are lines, which take far fewer points than cells.
    corners = np.concatenate([tips - _BEHIND_M, *(view.outline for view in views)])
    step = max(float(np.ptp(corners.imag)) / _MOST_ROWS, _FINEST_M)
    x, y = (
        part.min() + step * (np.arange(math.ceil(np.ptp(part) / step)) + 0.5)
        for part in (corners.real, corners.imag)
    )
    flags = flags_at(x + 1j * y[:, None])
    for name, (bits, value, rgb) in _GROUND.items():
        row, column = np.nonzero(np.diff(flags & bits == value, prepend=False, append=False))
        ends = x[0] + (column - 0.5) * step + 1j * y[row]
        markers.append(marker(name, _LINE_LIST, ends, 0.0, (step,), rgb))
    return make(messages.MARKERS, markers=markers)
