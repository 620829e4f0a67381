import runpy
import time

import pytest
from rclpy.qos import qos_profile_sensor_data

from support.cli import ROOT
from support.encodings import compressed
from support.fields import photo, wide_rig
from support.rig import listen, live_nodes
from weed_perception.errors import InputError
from weed_perception.formats import messages
from weed_perception.formats.bags import Bag
from weed_perception.formats.lens import Lens, lens_message
from weed_perception.nodes.feeding import Feeder
from weed_perception.nodes.graph import NODES, computer_nodes, robot_nodes
from weed_perception.settings import Settings


def test_mistakes_are_caught_before_any_node_starts(tmp_path):
    with pytest.raises(InputError, match="no crop is named"):
        robot_nodes(Settings())
    with pytest.raises(InputError, match="already exists"):
        robot_nodes(Settings(crop="peanut"), record=tmp_path)
    with pytest.raises(InputError, match=r"lens\.yaml"):
        robot_nodes(Settings(crop="peanut", intrinsics={"camera": tmp_path / "lens.yaml"}))


def test_each_camera_is_segmented_on_one_computer():
    settings = wide_rig(3, 36).changed({"computers.box": ["camera0", "camera2"]})
    robot = {node.name: node.parameters["cameras"] for node in robot_nodes(settings)}
    assert (robot["segmentation"], robot["sprayer_planner"]) == (["camera1"], settings.cameras)
    assert computer_nodes(settings, "box")[0].parameters["cameras"] == ["camera0", "camera2"]
    with pytest.raises(InputError, match="computers: box"):
        computer_nodes(settings, "bx")


def test_another_image_topic_is_followed_and_recorded_with_gnss(tmp_path):
    fix = "sensor_msgs/msg/NavSatFix"
    with live_nodes(image_topic="usb/image/compressed", record=tmp_path / "bag") as (graph, node):
        masks = listen(node, {"camera/mask": messages.IMAGE})["camera/mask"]
        sends = {
            node.outlet("usb/image/compressed", messages.COMPRESSED_IMAGE): compressed(
                "jpeg", photo()[0]
            ),
            node.outlet("usb/camera_info", messages.CAMERA_INFO): lens_message(
                Lens.ideal((960, 720), 2000), messages.header(0)
            ),
            node.outlet("/ublox/fix", fix, qos_profile_sensor_data): messages.make(
                fix, latitude=48.0
            ),
        }
        feeder = Feeder(node, {}, graph.check)
        feeder.wait_for("subscribers", lambda: all(outlet.listeners for outlet in sends))
        for outlet, message in [*sends.items()] * 20:
            outlet(message)
            feeder.spin_until(time.monotonic() + 0.04)
    assert masks[-1].width == 240  # that camera info halves the ground in view
    bag = Bag(tmp_path / "bag")
    assert (
        min(
            bag.counts[t]
            for t in ("/camera/image_raw/compressed", "/camera/camera_info", "/ublox/fix")
        )
        > 0
    )
    bag.close()


def test_the_launch_file_starts_the_list_of_nodes():
    pytest.importorskip("launch_ros")
    from launch import LaunchContext

    *arguments, start = runpy.run_path(ROOT / "launch/robot.launch.py")[
        "generate_launch_description"
    ]().entities
    names = {"crop", "model", "config", "namespace", "image_topic", "use_sim_time", "record"}
    names |= {"detector", "species", "products"}
    assert {argument.name for argument in arguments} == names
    context = LaunchContext()
    context.launch_configurations.update(dict.fromkeys(names, ""), crop="peanut")
    assert tuple(node.node_executable for node in start.execute(context)) == NODES
