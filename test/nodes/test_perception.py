"""The real nodes, in their own processes, fed by a stand-in camera."""

import signal
import time
from dataclasses import replace

import numpy as np
import pytest
from rclpy.qos import qos_profile_sensor_data

from support.encodings import ENCODERS, agreement, raw
from support.fields import photo
from support.rig import listen, live_nodes
from weed_perception.errors import InputError
from weed_perception.formats import messages
from weed_perception.nodes.base import RELIABLE
from weed_perception.nodes.feeding import Feeder
from weed_perception.nodes.graph import NodeSpec
from weed_perception.nodes.local_graph import LocalGraph, private_ros
from weed_perception.settings import Settings
from weed_perception.simulation.drawn import draw_soil

OUTPUTS = {
    "mask": messages.IMAGE,
    "overlay": messages.IMAGE,
    "observation": messages.OBSERVATION,
    "detections": messages.PLANTS,
    "fractal": messages.FRACTAL,
}
DIAGNOSTICS = {"/diagnostics": "diagnostic_msgs/msg/DiagnosticArray"}
MOUNT = {"xyz": [0.5, 0, 0.5], "rpy": [0, 1.5708, 0]}
CAMERAS = "left", "right", "packed", "silent"


class Bench:
    def __init__(self, graph, node):
        self.graph, self.node, self.feeder = graph, node, Feeder(node, {}, graph.check)
        topics = {f"{c}/{name}": kind for c in CAMERAS for name, kind in OUTPUTS.items()}
        self.heard = listen(node, topics | DIAGNOSTICS, keep=200)
        self.outlets = {
            "left": node.outlet("left/image_raw", messages.IMAGE, RELIABLE),
            "right": node.outlet("right/image_raw", messages.IMAGE, qos_profile_sensor_data),
            "packed": node.outlet("packed/image_raw/compressed", messages.COMPRESSED_IMAGE),
        }

    def send(self, camera, image):
        header = messages.header(self.node.now(), f"{camera}_lens")
        self.outlets[camera](replace(image, header=header))
        return header

    def exchange(self, camera, image, wanted=tuple(OUTPUTS)):
        """Publish until every output has answered one frame, with that frame's header."""
        for _ in range(100):
            header = self.send(camera, image)
            self.feeder.spin_until(time.monotonic() + 0.25)
            found = {
                n: m for n in wanted for m in self.heard[f"{camera}/{n}"] if m.header == header
            }
            if len(found) == len(wanted):
                return found
        pytest.fail(f"no answer on {camera}: {self.graph.log('segmentation')}")

    def health(self, node):
        statuses = [
            s for array in self.heard["/diagnostics"] for s in array.status if s.name.endswith(node)
        ]
        return statuses and {
            "": statuses[-1].message,
            **{v.key: v.value for v in statuses[-1].values},
        }


@pytest.fixture(scope="class")
def bench():
    settings = Settings(crop="peanut", cameras=CAMERAS, mounts=dict.fromkeys(CAMERAS, MOUNT))
    with live_nodes(settings) as running:
        yield Bench(*running)


def pixels(image):
    return image.data.reshape(image.height, image.width, -1).squeeze()


class TestLiveNodes:
    def test_reliable_and_best_effort_cameras_each_get_their_own_results(self, bench, segmenter):
        for seed, camera in ((0, "left"), (2, "right")):
            rgb, labels = photo(seed)
            found = bench.exchange(camera, raw("rgb8", rgb))
            np.testing.assert_array_equal(pixels(found["mask"]), segmenter.segment(rgb).classes)
            np.testing.assert_array_equal(found["observation"].mask.data, found["mask"].data)
            assert pixels(found["overlay"]).shape == (360, 480, 3)
            assert found["fractal"].weed_cover == pytest.approx((labels == 2).mean(), rel=0.25)
            assert {plant.label for plant in found["detections"].plants} == {"crop", "weed"}

    @pytest.mark.parametrize("form", ENCODERS)
    def test_every_encoding_arrives(self, bench, segmenter, form):
        image = ENCODERS[form](photo()[0])
        mask = bench.exchange("packed" if hasattr(image, "format") else "left", image, ["mask"])[
            "mask"
        ]
        assert agreement(pixels(mask), segmenter.segment(photo()[0]).classes) > 0.93

    def test_a_bad_frame_is_held_and_counted_and_bare_soil_gives_empty_results(self, bench):
        depth = raw("16UC1", np.zeros((48, 64), np.uint16))
        assert "16UC1" in bench.exchange("left", depth, ["observation"])["observation"].hold_reason
        bench.feeder.wait_for("a count", lambda: bench.health("segmentation")["unreadable"] != "0")
        soil = draw_soil(np.random.default_rng(0), (720, 960), 1j)
        found = bench.exchange("left", raw("rgb8", soil))
        assert found["detections"].plants == []
        assert np.isnan(found["fractal"].weed_dimension)

    def test_a_burst_is_dropped_and_counted_and_the_newest_frame_wins(self, bench):
        image = raw("rgb8", photo()[0][::2, ::2])
        headers = [bench.send("left", image) for _ in range(300)]
        bench.feeder.wait_for(
            "the last frame", lambda: bench.heard["left/mask"][-1].header == headers[-1]
        )
        bench.feeder.wait_for("a count", lambda: bench.health("segmentation")["dropped"] != "0")
        assert sum(mask.header in headers for mask in bench.heard["left/mask"]) < 200

    def test_the_topic_waited_on_is_named(self, bench):
        bench.feeder.wait_for(
            "a complaint", lambda: "silent/image_raw" in bench.health("segmentation")[""]
        )
        assert "silent/image_raw" in bench.graph.log("segmentation")

    def test_ctrl_c_ends_every_node_cleanly(self, bench):
        for name, process in bench.graph.processes.items():
            process.send_signal(signal.SIGINT)
            assert process.wait(20) == 0
            assert "Traceback" not in bench.graph.log(name)


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({}, "no crop is named"),
        ({"crop": "peanut", "spray.crop_bufer": 0.1}, "did you mean spray.crop_buffer"),
    ],
)
def test_a_node_started_by_hand_refuses_bad_parameters(parameters, words):
    node = NodeSpec("segmentation", "/alone", {"use_sim_time": False, **parameters})
    with private_ros(), LocalGraph([node]) as graph:
        assert graph.processes["segmentation"].wait(60) == 2
        with pytest.raises(InputError, match=words):
            graph.check()
