import json
import subprocess
from dataclasses import replace

import pytest

from support.cli import COMMAND, call
from support.rig import Rig, live_nodes, rig
from weed_perception.formats import messages
from weed_perception.formats.description import load_settings
from weed_perception.nodes.graph import computer_nodes
from weed_perception.nodes.local_graph import LocalGraph

LENS = "{image_width: 960, image_height: 720, camera_matrix: {data: [1000,0,480,0,1000,360,0,0,1]}}"


def failures(output):
    """Each failed check's text, all of which must have a remedy."""
    report = json.loads(output)
    failed = [check for check in report["checks"] if check["level"] == "fail"]
    assert all(check["remedy"] for check in failed)
    assert report["ok"] == (not failed)
    return " | ".join(f"{c['check']}: {c['detail']}; {c['remedy']}" for c in failed)


def examine(tmp_path, description):
    (tmp_path / "lens.yaml").write_text(LENS)
    text = f"{{/**: {{ros__parameters: {{intrinsics: {{camera: lens.yaml}}, {description}}}}}}}"
    (tmp_path / "robot.yaml").write_text(text)
    return call("doctor", "--config", tmp_path / "robot.yaml", "--json")


def test_a_sound_description_passes_and_gets_a_speed(tmp_path):
    result = examine(tmp_path, "crop: peanut")
    assert (result.returncode, failures(result.stdout)) == (0, "")
    speed = json.loads(result.stdout)["checks"][-1]
    assert speed["check"] == "highest safe speed"
    assert 1 < float(speed["detail"].split()[0]) < 11  # a view 0.36 m long, 30 times a second


@pytest.mark.parametrize(
    ("description", "cause"),
    [
        ("crop: peanut, boom: {nozles: 3}", "nozzles"),
        ("crop: barley", "no model is shipped for 'barley'"),
        ("crop: peanut, boom: {nozzles: 16}", "nozzles 0-1, 14-15"),
        ("crop: peanut, safety: {max_crop_risk: 0.001}", "over safety.max_crop_risk"),
        ("crop: peanut, valve: {output: serial, serial: {port: /none}}", "plug the board in"),
    ],
)
def test_each_fault_is_named_with_its_remedy(tmp_path, description, cause):
    result = examine(tmp_path, description)
    assert result.returncode == 1
    assert cause in failures(result.stdout)


def test_a_live_graph_is_examined_without_being_armed():
    def examined(robot, *options):
        command = [COMMAND, "doctor", "--crop", "peanut", "--live", "--seconds", "1", "--json"]
        command += ["--namespace", robot.node.get_namespace(), *options]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            robot.drive_until(lambda: process.poll() is not None, 60)
            return process.stdout.read()

    def early(message):
        stamp = messages.time_message(messages.seconds(message.header.stamp) - 7)
        return replace(message, header=replace(message.header, stamp=stamp))

    with rig() as robot:
        report = examined(robot)
        assert failures(report) == ""
        assert "as the masks arrive" in report
        assert robot.status.state == "disarmed"

        robot.tamper["odom"] = early
        found = failures(examined(robot, "--image-topic", "elsewhere/image"))
        assert "7.0" in found
        assert "chrony" in found
        assert "elsewhere/image: nobody publishes it" in found
        assert f"remap it to {robot.node.get_namespace()}/camera/image_raw" in found


def test_another_computer_s_images_are_left_there(tmp_path):
    path = tmp_path / "robot.yaml"
    path.write_text("/**: {ros__parameters: {crop: peanut, computers: {box: [camera]}}}")
    with live_nodes(settings := load_settings(path)) as (graph, node):
        namespace, listeners = node.get_namespace(), set()
        with LocalGraph(computer_nodes(settings, "box", namespace)):
            robot = Rig(graph, node)
            command = [COMMAND, "doctor", "--config", path, "--live", "--seconds", "1", "--json"]
            with subprocess.Popen(
                [*command, "--namespace", namespace], stdout=subprocess.PIPE
            ) as doctor:
                while doctor.poll() is None:
                    robot.step()
                    found = node.get_subscriptions_info_by_topic(f"{namespace}/camera/image_raw")
                    listeners |= {subscription.node_name for subscription in found}
                report = doctor.stdout.read().decode()
    assert failures(report) == ""
    assert "480x360, calibrated" in report
    assert "segmentation_box" in listeners and "doctor" not in listeners
