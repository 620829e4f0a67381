"""The fixed frames of `/tf_static`, live or from a bag."""

import numpy as np

from weed_perception.classes import Array
from weed_perception.errors import InputError
from weed_perception.formats.messages import Message


def _matrix(transform: Message) -> Array:
    """NaN throughout if the rotation is no unit quaternion."""
    q, t = transform.rotation, transform.translation
    if not abs((size := float(np.linalg.norm([q.x, q.y, q.z, q.w]))) - 1) < 0.01:
        return np.full((4, 4), np.nan)
    cross, matrix = np.cross(np.eye(3), np.array([q.x, q.y, q.z]) / size), np.eye(4)
    matrix[:3, :3] += 2 * (q.w / size * cross + cross @ cross)
    matrix[:3, 3] = t.x, t.y, t.z
    return matrix


class StaticTransforms:
    """As in tf2, a frame's newest transform replaces the last, and a leading slash is ignored."""

    def __init__(self) -> None:
        self._parents: dict[str, tuple[str, Array]] = {}

    def add(self, message: Message) -> None:
        for link in message.transforms:
            parent, child = link.header.frame_id.lstrip("/"), link.child_frame_id.lstrip("/")
            self._parents[child] = parent, _matrix(link.transform)

    def _ancestors(self, frame: str) -> dict[str, Array]:
        """The frame's pose in itself and in each frame above it, nearest first."""
        poses = {frame: np.eye(4)}
        while frame in self._parents:
            parent, pose = self._parents[frame]
            if parent in poses:
                raise InputError(f"/tf_static has a loop through '{parent}'")
            poses[parent], frame = pose @ poses[frame], parent
        return poses

    def between(self, base: str, frame: str) -> tuple[Array, Array]:
        """The rotation and the position of `frame` in `base`."""
        of_base, of_frame = (self._ancestors(name.lstrip("/")) for name in (base, frame))
        shared = next((name for name in of_frame if name in of_base), None)
        if shared is None:
            chain = " < ".join(f"'{name}'" for name in of_frame)
            raise InputError(f"/tf_static has no chain from '{base}' to the image's frame {chain}")
        if not np.isfinite([of_base[shared], of_frame[shared]]).all():
            raise InputError(f"/tf_static holds NaN or a bad quaternion on the way to '{frame}'")
        pose = np.linalg.solve(of_base[shared], of_frame[shared])
        return pose[:3, :3], pose[:3, 3]
