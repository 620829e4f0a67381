"""The main job, end to end on the live nodes."""

import subprocess
import time

import numpy as np
import psutil
import pytest

from support.cli import COMMAND, figures, refusal
from support.rig import listen
from weed_perception.formats import messages
from weed_perception.formats.bags import Bag
from weed_perception.nodes.base import Peer
from weed_perception.nodes.feeding import Feeder
from weed_perception.nodes.graph import replay_nodes
from weed_perception.nodes.local_graph import LocalGraph, private_ros
from weed_perception.replay.request import Request
from weed_perception.spraying.valves import pulses_of, valves_from_message


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("live")
    (folder / "robot.yaml").write_text("/**: {ros__parameters: {spray: {weed_margin: 0.015}}}")
    options = "--config", folder / "robot.yaml", "--record", folder / "bag", "--seed", 5
    return folder, figures(
        "simulate", "--out", folder / "out", "--condition", "frame_rate=20", *options
    )


def test_the_nodes_spray_a_drawn_field(recorded):
    folder, live = recorded
    assert live["weeds_reachable"] > 30
    assert live["weeds_hit"] >= 0.85
    assert live["crop_wetted"] <= 0.005
    assert live["saving"] >= 0.75
    assert 0 < live["frames_processed"] <= live["frames_sent"]
    assert live["latency_ms"]["p99"] >= live["latency_ms"]["p50"] > 0
    assert "Where the spray landed" in (folder / "out/report.html").read_text()


def test_the_recording_replays_with_its_own_settings_to_the_live_score(recorded):
    folder, live = recorded
    replayed = figures("run", folder / "bag", "--out", folder / "again")
    assert replayed["settings"]["spray.weed_margin"] == 0.015
    assert (replayed["model"], replayed["notes"]) == (live["model"], [])
    # One weed is two points of so short a field; `make bench` compares a long one.
    assert replayed["weeds_hit"] == pytest.approx(
        live["weeds_hit"], abs=1.01 / live["weeds_reachable"]
    )
    for name in ("crop_wetted", "saving"):
        assert replayed[name] == pytest.approx(live[name], abs=0.01)
    assert replayed["recorded"]["edges_within_5_ms"] > 0.8
    assert "Recorded against replanned" in (folder / "again/report.html").read_text()


def test_a_bag_plays_into_the_live_nodes_and_reaches_no_robot(recorded):
    folder, live = recorded
    with Request().open([folder / "bag"]) as recording:
        nodes = replay_nodes(recording.settings, {"bag": str(folder / "bag")})
    with private_ros(), LocalGraph(nodes) as graph:
        node = Peer("test")
        heard = listen(node, {"/replay/sprayer/valves": messages.VALVES})["/replay/sprayer/valves"]
        feeder, topics = Feeder(node, {}), set()

        def finished():
            topics.update(
                t for t, _ in node.get_topic_names_and_types() if node.count_publishers(t)
            )
            feeder.spin_until(time.monotonic() + 0.2)
            return graph.processes["player"].poll() is not None

        feeder.wait_for("the end of the bag", finished, 120)
        assert graph.processes["player"].returncode == 0, graph.log("player")
        node.destroy_node()
    ours = {"/odom", "/rosout", "/parameter_events", "/diagnostics"}
    assert {topic for topic in topics if not topic.startswith("/replay/")} <= ours
    played = np.array(pulses_of(map(valves_from_message, heard)))
    original = np.loadtxt(folder / "out/spray.csv", delimiter=",", skiprows=1)
    assert len(played) == pytest.approx(live["pulses"], rel=0.2)
    assert np.median([np.abs(original - pulse).max(axis=1).min() for pulse in played]) < 0.02


def test_the_recording_holds_the_inputs_and_what_the_sprayer_did(recorded):
    bag = Bag(recorded[0] / "bag")
    sprayer = {f"/sprayer/{name}" for name in ("command", "valves", "status", "settings", "model")}
    assert bag.counts.keys() >= {"/camera/image_raw", "/camera/camera_info", "/odom", *sprayer}
    bag.close()


def test_the_photo_field(tmp_path, data):
    live = figures("simulate", "--photos", data / "peanut/test", "--out", tmp_path)
    assert live["weeds_hit"] >= 0.85
    assert live["crop_wetted"] <= 0.005
    assert live["saving"] >= 0.75


def test_bad_conditions_are_named(tmp_path):
    assert "speed" in refusal("simulate", "--speed", 0, "--out", tmp_path)
    assert "radios" in refusal("simulate", "--condition", "radios=3", "--out", tmp_path)


def test_a_killed_simulation_leaves_no_node_behind(tmp_path):
    with subprocess.Popen(
        [COMMAND, "simulate", "--out", tmp_path], stderr=subprocess.PIPE
    ) as process:
        assert b"driving" in process.stderr.readline()
        nodes = psutil.Process(process.pid).children()
        process.kill()
    assert len(nodes) == 5
    _, alive = psutil.wait_procs(nodes, 20)
    assert all(node.status() == psutil.STATUS_ZOMBIE for node in alive)
