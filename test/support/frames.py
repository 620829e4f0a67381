"""Static transforms as a robot's URDF gives them. A link is (parent, child, xyz, rpy)."""

import numpy as np
from scipy.spatial.transform import Rotation

from weed_perception.formats import messages

OPTICAL = -np.pi / 2, 0, -np.pi / 2


def axle_high_robot(mount, axle=0.21):
    """`base_link` and the mast both hang from a chassis, and the mast is turned."""
    mast, turn = np.array([0.2, 0.05, 0.7]), Rotation.from_euler("z", 0.7)
    rpy = turn.inv() * Rotation.from_euler("xyz", mount.rpy)
    return [
        ("chassis", "base_link", (0, 0, axle), (0, 0, 0)),
        ("chassis", "mast", mast, turn),
        ("mast", "camera_link", turn.inv().apply(mount.xyz - mast), rpy),
        ("camera_link", "lens", (0, 0, 0), OPTICAL),
    ]


def transforms_message(links):
    transforms = []
    for parent, child, xyz, rpy in links:
        link = messages.make(
            "geometry_msgs/msg/TransformStamped",
            header=messages.header(0, parent),
            child_frame_id=child,
        )
        rotation = rpy if isinstance(rpy, Rotation) else Rotation.from_euler("xyz", rpy)
        t, q = link.transform.translation, link.transform.rotation
        (t.x, t.y, t.z), (q.x, q.y, q.z, q.w) = xyz, rotation.as_quat()
        transforms.append(link)
    return messages.make(messages.TRANSFORMS, transforms=transforms)
