"""Segment the cameras of one of the description's `computers`, on that computer."""

from launch import LaunchDescription
from weed_perception.nodes.graph import NodeSpec, computer_nodes
from weed_perception.nodes.launching import SEGMENTER_ARGUMENTS, description, optional_path
from weed_perception.settings import load_settings

ARGUMENTS = SEGMENTER_ARGUMENTS | {
    "computer": "This computer's name in the description.",
    "namespace": "The namespace of the robot's nodes.",
}


def nodes(crop: str, model: str, config: str, computer: str, namespace: str) -> list[NodeSpec]:
    settings = load_settings(optional_path(config)).with_segmenter(crop, optional_path(model))
    return computer_nodes(settings, computer, namespace)


def generate_launch_description() -> LaunchDescription:
    return description(ARGUMENTS, nodes)
