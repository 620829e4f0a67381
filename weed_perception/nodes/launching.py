"""What the launch files share. Only they import this, since it needs `launch_ros`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchDescription
from weed_perception.errors import InputError
from weed_perception.formats.description import load_settings
from weed_perception.nodes.graph import RESTARTED, NodeSpec
from weed_perception.settings import Settings

MODEL_ARGUMENTS = {
    "crop": "The crop to protect, which picks the shipped model.",
    "model": "A model file, in place of the shipped one.",
    "detector": "A shipped detector or a file. With no crop or model, its boxes guide the spray.",
    "config": "The robot description.",
}


def optional_path(text: str) -> Path | None:
    return Path(text).expanduser() if text else None


def described(crop: str, model: str, detector: str, config: str, **_: str) -> Settings:
    settings = load_settings(optional_path(config)).with_segmenter(crop, optional_path(model))
    return settings.with_named(detector=detector)


def _action(node: NodeSpec) -> Any:
    # launch_ros would read a string as YAML, and turn a folder named 2024 into a number.
    parameters = {
        name: ParameterValue(value, value_type=str) if isinstance(value, str) else value
        for name, value in node.parameters.items()
    }
    return Node(
        package="weed_perception",
        executable=node.name,
        namespace=node.namespace or None,
        parameters=[parameters],
        remappings=node.remappings,
        output="screen",
        respawn=node.name in RESTARTED,
        respawn_delay=1.0,
        on_exit=Shutdown() if node.name == "player" else None,
    )


def description(arguments: dict[str, str], nodes: Callable[..., list[NodeSpec]]) -> Any:
    """Declare `arguments`, and start what `nodes` makes of their values."""

    def start(context: Any) -> list[Any]:
        try:
            specs = nodes(**{name: context.launch_configurations[name] for name in arguments})
        except InputError as error:
            raise RuntimeError(str(error)) from None
        return [_action(node) for node in specs]

    declared = [
        DeclareLaunchArgument(n, default_value="", description=d) for n, d in arguments.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])
