"""The worlds, the route and the true track, none of which needs Gazebo."""

import cmath
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from support.fields import field
from weed_perception.classes import CROP, WEED
from weed_perception.errors import InputError
from weed_perception.formats.description import read_yaml
from weed_perception.scoring.spray import SprayScorer
from weed_perception.settings import Settings
from weed_perception.simulation.gazebo.conditions import GazeboConditions
from weed_perception.simulation.gazebo.route import Route
from weed_perception.simulation.gazebo.server import Step
from weed_perception.simulation.gazebo.trip import Trip
from weed_perception.simulation.gazebo.world import World

ROOT = Path(__file__).parents[2]


def make(folder, ground=1.0, seed=0, **conditions):
    folder.mkdir(exist_ok=True)
    return World(folder, ground, Settings(), GazeboConditions(**conditions), seed)


def follow(route, steer, period):
    """Where an ideal robot goes, at each millisecond."""
    position, yaw, poses = route.points[0], 0.0, []
    while not route.finished:
        speed, turn_rate = steer(position, yaw, len(poses))
        for _ in range(round(1000 * period)):
            position, yaw = position + speed / 1000 * cmath.exp(1j * yaw), yaw + turn_rate / 1000
            poses.append(position)
        assert len(poses) < 2000 * route.duration
    return np.array(poses)


def pose(ms, position, yaw, pitch=0.0):
    turn = Rotation.from_euler("ZYX", [yaw, pitch, 0]).as_quat()
    return ms, position.real, position.imag, 0, *turn, 0, 0


@settings(max_examples=25)
@given(st.floats(0.2, 5), st.integers(1, 4), st.sampled_from([0.5, 1, 3]), st.floats(0.01, 0.25))
def test_steering_keeps_to_every_lane(speed, passes, spacing, period):
    route = Route(3, spacing, passes, speed, 0.7)
    went = follow(route, lambda at, yaw, _: route.steer(at, yaw, period), period)
    over_field = went[np.abs(went.real - route.size[0] / 2) < route.length / 2]
    aside = np.abs(over_field.imag[:, None] - route.lanes)
    assert aside.min(axis=1).max() < 0.02
    assert set(aside.argmin(axis=1)) == set(range(passes))


def test_a_seed_gives_the_same_world_and_another_seed_another(tmp_path):
    def files(name, seed):
        make(tmp_path / name, seed=seed, bumps=0.01)
        return {file.name: file.read_bytes() for file in (tmp_path / name).iterdir()}

    first = files("first", 1)
    assert first == files("again", 1)
    assert first["field.sdf"] != files("other", 2)["field.sdf"]


def test_plants_stand_straight_above_their_labels(tmp_path):
    world = make(tmp_path, crop_height=0.1, weed_height=0.02)
    truth = world.ground.field
    for label, tallest in ((CROP, 0.1), (WEED, 0.02)):
        names = {visual.mesh for visual in world.ground.visuals if visual.label == label}
        lines = [line for name in names for line in (tmp_path / name).read_text().splitlines()]
        x, y, z = np.array([line.split()[1:] for line in lines if line[:2] == "v "], float).T
        column, row, _ = np.rint(truth.px_from_ground @ [x, y, np.ones_like(x)]).astype(int)
        assert np.mean(np.isin(truth.labels[row, column], (label, CROP))) > 0.97
        assert z.min() > 0
        assert 0.7 * tallest < z.max() <= tallest


def test_the_robot_is_the_descriptions_and_the_world_stays_on_this_computer(tmp_path):
    mounts = {"left": [0.6, 0.25, 0.7], "boom": [0.5, -0.25, 0.6]}
    described = Settings(
        cameras=[*mounts],
        mounts={name: {"xyz": xyz, "rpy": [0, 1.3, 0]} for name, xyz in mounts.items()},
        boom={"x": -0.5, "y": [0.4, 0.1, -0.45]},
    )
    world = World(tmp_path, 1.0, described, GazeboConditions(), 0)
    sdf = ElementTree.parse(world.path)

    def numbers(path):
        return [float(word) for word in sdf.find(f".//{path}/pose").text.split()]

    for name, xyz in mounts.items():
        assert numbers(f"sensor[@name='{name}_image']") == [*xyz, 0, 1.3, 0]
    nozzles = [numbers(f"visual[@name='nozzle_{n}']")[:2] for n in range(3)]
    assert nozzles == [[-0.5, 0.4], [-0.5, 0.1], [-0.5, -0.45]]
    names = [part.get("name") for part in sdf.find(".//link[@name='base_link']") if part.attrib]
    assert len(names) == len(set(names))
    files = [e.text for tag in ("uri", "albedo_map") for e in sdf.iter(tag)]
    assert {*files} <= {file.name for file in tmp_path.iterdir()}


def test_the_ros_gz_bridge_configuration_names_the_worlds_topics_and_no_truth(tmp_path):
    sdf = ElementTree.parse(make(tmp_path).path)
    wheels = sdf.find(".//plugin[@name='gz::sim::systems::DiffDrive']")
    topics = {wheels.findtext("topic"), wheels.findtext("odom_topic")}
    topics |= {sdf.findtext(".//sensor/topic"), "camera/camera_info", "clock"}
    bridged = read_yaml(ROOT / "config/ros_gz_bridge.yaml")
    assert {entry["gz_topic_name"] for entry in bridged} == {f"/{topic}" for topic in topics}


@pytest.mark.parametrize("passes", [1, 2, 3])
def test_the_boom_passes_over_each_photograph_once(tmp_path, passes):
    strip = field(length=1.8)
    world = make(tmp_path, strip, passes=passes)
    trip = Trip(world)
    last = [None]

    def steer(at, yaw, ms):
        poses = [pose(ms - 25, (at + last[0]) / 2, yaw)] if ms else []
        last[0] = at
        return trip.steer(Step(ms, [*poses, pose(ms, at, yaw)]))

    follow(world.route, steer, 0.05)
    fine = trip.truth()
    scored = fine.labels[SprayScorer(fine, world.settings).under_boom]
    assert len(fine.passes) == passes
    assert np.bincount(scored) == pytest.approx(np.bincount(strip.labels.ravel()), rel=0.06)


def test_a_pitching_robot_sprays_where_its_nozzles_point(tmp_path):
    world = make(tmp_path)
    trip, start = Trip(world), world.route.points[0]
    trip.steer(Step(1, [pose(0, start, 0), pose(1, start, 0, pitch=0.05)]))
    level, nose_down = trip.track().x
    assert (level, nose_down) == pytest.approx((0, -0.3 / np.cos(0.05) + 0.3), abs=1e-6)


def test_a_robot_that_leaves_its_route_is_an_error(tmp_path):
    with pytest.raises(InputError, match="lost its way"):
        Trip(make(tmp_path)).steer(Step(1, [pose(1, 1j, 0)]))


def test_a_world_that_is_too_large_is_refused(tmp_path):
    with pytest.raises(InputError, match="a world holds 150 m²"):
        make(tmp_path, 200.0, passes=8)
    assert not any(tmp_path.iterdir())


def test_the_manual_lists_every_condition():
    page = (ROOT / "docs/gazebo.md").read_text()
    for name, condition in GazeboConditions.model_fields.items():
        default = "" if condition.default is None else f"`{condition.default}`"
        assert f"| `{name}` | {default} | {condition.description} |" in page
