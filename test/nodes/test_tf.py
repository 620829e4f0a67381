import importlib.util

import pytest

from support.frames import axle_high_robot, transforms_message
from support.rig import rig
from weed_perception.errors import InputError
from weed_perception.formats import messages
from weed_perception.nodes.base import LATCHED
from weed_perception.nodes.graph import robot_nodes
from weed_perception.settings import Settings


def test_the_live_mount_comes_from_tf_static():
    settings = Settings(crop="peanut", tf={"base_frame": "base_link", "base_height": 0.21})
    if not importlib.util.find_spec("tf2_msgs"):
        with pytest.raises(InputError, match="has no tf2_msgs"):
            robot_nodes(settings)
        pytest.skip("this ROS has no tf2_msgs")
    with rig(settings) as robot:
        assert robot.feeder.arm() == ""
        robot.drive_until(lambda: robot.status and "no chain from" in robot.status.reason)
        links = axle_high_robot(Settings().mounts["camera"])
        robot.node.outlet("/tf_static", messages.TRANSFORMS, LATCHED)(transforms_message(links))
        robot.drive_until(lambda: robot.spraying)
        assert robot.status.max_speed > 1
