"""Spray a field in Gazebo with the robot's nodes, under /sim, and print the score."""

import os
import sys
import tempfile
from pathlib import Path

from launch.actions import (
    ExecuteProcess,
    OpaqueFunction,
    SetEnvironmentVariable,
    SetLaunchConfiguration,
    Shutdown,
)
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.substitutions import FindPackageShare

from launch import LaunchContext, LaunchDescription
from weed_perception.nodes.gazebo_drive import LAUNCH_NAMESPACE, gazebo_nodes
from weed_perception.nodes.graph import NodeSpec
from weed_perception.nodes.launching import MODEL_ARGUMENTS, described, description, optional_path
from weed_perception.simulation.description import for_simulation

ARGUMENTS = MODEL_ARGUMENTS | {
    "gui": "true to open Gazebo's window.",
    "rviz": "true to open RViz.",
    "seed": "Draws the field (default 0).",
    "speed": "Metres a second (default 1).",
    "length": "Metres of drawn field (default 6).",
    "photos": "Labelled photographs to lay on the ground.",
    "classes": "What their labels stand for, where the files do not say.",
    "conditions": "NAME=VALUE pairs, separated by commas.",
    "record": "A new folder in which to record a bag.",
    "export": "A new folder for labelled frames.",
    "out": "The folder for the results (default out/sim).",
    "force": "true to replace an earlier result; it is assumed for the default folder.",
}
if os.environ.get("ROS_DISTRO") == "humble":
    LOCALHOST = "ROS_LOCALHOST_ONLY", "1"
else:
    LOCALHOST = "ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST"


def nodes(record: str, **models: str) -> list[NodeSpec]:
    settings = described(**models)
    return gazebo_nodes(for_simulation(settings), LAUNCH_NAMESPACE, optional_path(record))


def programs(context: LaunchContext) -> list[ExecuteProcess]:
    given = {name: context.launch_configurations[name] for name in ARGUMENTS}

    def is_on(name: str) -> bool:
        return bool(given[name]) and IfCondition(LaunchConfiguration(name)).evaluate(context)

    command = [sys.executable, "-m", "weed_perception.cli", "simulate", "--gazebo", "--launched"]
    command += ["--gui"] * is_on("gui") + ["--force"] * (is_on("force") or not given["out"])
    command += [f"--condition={pair}" for pair in given["conditions"].split(",") if pair]
    given["out"] = given["out"] or "out/sim"
    for name in ("model", "config", "photos", "record", "export", "out"):
        command += [f"--{name}={Path(given[name]).expanduser().absolute()}"] * bool(given[name])
    given["detector"] = described(**given).detector or ""
    for name in ("crop", "detector", "seed", "speed", "length", "classes"):
        command += [f"--{name}={given[name]}"] * bool(given[name])
    # Started in a checkout, Python would find the source tree, which has no messages.
    bridge = ExecuteProcess(
        cmd=command, name="gazebo", cwd=tempfile.gettempdir(), output="screen", on_exit=Shutdown()
    )
    layout = PathJoinSubstitution([FindPackageShare("weed_perception"), "config", "sprayer.rviz"])
    rviz = Node(
        package="rviz2",
        executable="rviz2",
        namespace=LAUNCH_NAMESPACE,
        arguments=["-d", layout],
        parameters=[{"use_sim_time": True}],
        remappings=[("/clock", f"{LAUNCH_NAMESPACE}/clock")],
    )
    return [bridge, rviz] if is_on("rviz") else [bridge]


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            SetEnvironmentVariable(*LOCALHOST),
            # Or a launch that is killed outright would leave its processes running.
            SetLaunchConfiguration("launch-prefix", "setpriv --pdeathsig TERM"),
            *description(ARGUMENTS, nodes).entities,
            OpaqueFunction(function=programs),
        ]
    )
