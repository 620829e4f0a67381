import pytest

from support import earth
from support.cli import figures
from support.rig import rig
from weed_perception.formats import messages
from weed_perception.formats.images import files_in, read_photo
from weed_perception.nodes.graph import AS_APPLIED
from weed_perception.settings import Settings
from weed_perception.spraying.valves import pulses_of, valves_from_message


def test_the_record_holds_what_the_driver_switched_even_if_its_node_is_killed(tmp_path):
    wanted = {"as_applied.folder": tmp_path, "as_applied.unsure_frames": 2, "valve.flow": 0.6}
    with rig(Settings(crop="peanut").changed(wanted)) as robot:
        fixes = robot.node.outlet("fix", messages.GNSS)

        def with_fix(odometry):
            place = complex(odometry.pose.pose.position.x)
            fixes(earth.fix_message(messages.seconds(odometry.header.stamp), place))
            return odometry

        robot.tamper["odom"] = with_fix
        robot.drive_until(lambda: fixes.listeners)
        robot.drive(0.5)
        assert robot.feeder.arm() == ""
        robot.drive_until(lambda: robot.spraying)
        robot.drive(2)
        robot.feeder.arm(False)
        robot.drive(2)
        robot.graph.processes[AS_APPLIED].kill()
    pulses = pulses_of(map(valves_from_message, robot.heard["sprayer/valves"]))
    summary = figures("applied", tmp_path, "--out", tmp_path / "map.geojson")
    seconds = sum(max(pulse.close - pulse.open - 0.005, 0) for pulse in pulses)
    assert summary["litres_used"] == pytest.approx(seconds * 0.6 / 60, rel=0.01)
    assert summary["litres_saved"] > 0
    assert summary["weeds"] > 20
    assert '"spray"' in (tmp_path / "map.geojson").read_text()
    assert [read_photo(p).shape for p in files_in(tmp_path / "unsure")] == [(360, 480, 3)] * 2
