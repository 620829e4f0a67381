import numpy as np

from support.cli import ROOT
from support.rig import listen, rig
from weed_perception.formats import messages
from weed_perception.formats.description import read_yaml


def test_the_rviz_view_gets_the_boom_the_open_nozzles_and_the_ground():
    displays = read_yaml(ROOT / "config/sprayer.rviz")["Visualization Manager"]["Displays"]
    topics = {d["Class"].split("/")[1]: d["Topic"]["Value"] for d in displays if "Topic" in d}
    with rig() as robot:
        assert all(robot.node.count_publishers(topic) for topic in topics.values())
        heard = listen(robot.node, {topics["MarkerArray"]: messages.MARKERS}, 1)[
            topics["MarkerArray"]
        ]
        (commands,) = listen(robot.node, {"sprayer/command": messages.COMMAND}).values()
        robot.drive(0.3)
        assert robot.feeder.arm() == ""

        def drawn():
            markers = heard[-1].markers if heard else []
            return {m.ns: np.array([[p.x, p.y] for p in m.points]) for m in markers if m.points}

        robot.drive_until(lambda: {"open", "weed", "crop", "soil"} <= drawn().keys())
        shapes = drawn()
        robot.drive(0.3)
    assert np.allclose(shapes["boom"], [[-0.3, 0.24], [-0.3, -0.24]])
    opened = {pulse.nozzle for command in commands for pulse in command.pulses}
    assert {round((0.22 - y) / 0.04) for _, y in shapes["open"]} <= opened
    ground = np.vstack([shapes[name] for name in ("weed", "crop", "soil")])
    assert 0 < ground[:, 0].max() < 0.7  # the view ended 0.68 m ahead, when it was taken
