"""The detector, species and advisor nodes, in their own processes."""

import json
import os
import time

import numpy as np
import pytest
from rcl_interfaces.srv import DescribeParameters
from rclpy.qos import ReliabilityPolicy

from support.cli import ROOT
from support.encodings import raw
from support.fields import photo
from support.rig import listen, live_nodes, rig
from weed_perception.formats import messages
from weed_perception.nodes.feeding import Feeder
from weed_perception.nodes.graph import robot_nodes
from weed_perception.settings import Settings
from weed_perception.srv import Advise
from weed_perception.vision.detection import find_plants
from weed_perception.vision.detector import Detector


def answer(robot, kind, name, **request):
    client = robot.node.create_client(kind, name)
    robot.drive_until(client.service_is_ready)
    robot.drive(0.3)  # DDS drops a reply until the server has discovered the client
    reply = client.call_async(kind.Request(**request))
    robot.drive_until(reply.done)
    return reply.result()


@pytest.mark.parametrize("crop", [None, "peanut"])
def test_the_detection_node_runs_the_detector_and_alone_it_feeds_the_planner(crop):
    settings, rgb = Settings(crop=crop, detector="sesame"), photo()[0][:400, :400].copy()
    assert ("segmentation" in [node.name for node in robot_nodes(settings)]) == bool(crop)
    with live_nodes(settings, without=("sprayer_planner", "valve_driver", "fractal")) as (
        graph,
        node,
    ):
        topics = {"camera/detections": messages.PLANTS, "camera/observation": messages.OBSERVATION}
        boxes, observations = listen(node, topics).values()
        feeder, deadline = Feeder(node, {"camera": messages.IMAGE}), time.monotonic() + 60
        while not (boxes and observations):
            graph.check()
            assert time.monotonic() < deadline
            feeder.images["camera"](raw("rgb8", rgb))
            feeder.spin_until(time.monotonic() + 0.2)
    expected = find_plants(Detector(Settings(detector="sesame")).segment(rgb))
    assert expected
    np.testing.assert_allclose(
        [p.box for p in boxes[0].plants], [p.box for p in expected], atol=0.1
    )
    assert observations[0].crop == (crop or "sesame")


def test_plants_are_identified_once_and_advice_is_given_while_the_robot_sprays():
    settings = Settings(crop="peanut", advice={"products": ROOT / "config/products.example.csv"})
    with rig(
        settings.changed({"qos_overrides./diagnostics.publisher.reliability": "best_effort"})
    ) as robot:
        [heard] = listen(robot.node, {"camera/species": messages.SPECIES}).values()
        assert robot.feeder.arm() == ""
        robot.drive_until(lambda: robot.spraying and sum(len(m.plants) for m in heard) > 15, 90)
        reply = answer(robot, Advise, "advisor/advise", weeds=["charlock"])
        described = answer(
            robot, DescribeParameters, "advisor/describe_parameters", names=["crop", "boom.x"]
        )
        assert os.getpriority(os.PRIO_PROCESS, robot.graph.processes["species"].pid) == 19
        offers = robot.node.get_publishers_info_by_topic("/diagnostics")
    weeds = [complex(*p.place) for m in heard for p in m.plants if p.plant.label == "weed"]
    assert np.sort(np.abs(np.subtract.outer(weeds, weeds)))[:, 1].min() > 0.01
    advice = json.loads(reply.json)
    assert [product["name"] for product in advice["products"]] == ["Mythical Spot", "Examplex"]
    assert advice["species"]["unknown"] > 0 and advice["area_m2"] > 0
    assert "Examplex" in reply.message
    assert "crop to protect" in described.descriptors[0].description
    assert "footprints" in described.descriptors[1].description
    assert {offer.qos_profile.reliability for offer in offers} == {ReliabilityPolicy.BEST_EFFORT}
