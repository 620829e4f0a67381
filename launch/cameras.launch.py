"""Segment the cameras of one of the description's `computers`, on that computer."""

from launch import LaunchDescription
from weed_perception.nodes.graph import NodeSpec, computer_nodes
from weed_perception.nodes.launching import MODEL_ARGUMENTS, described, description

ARGUMENTS = MODEL_ARGUMENTS | {
    "computer": "This computer's name in the description.",
    "namespace": "The namespace of the robot's nodes.",
}


def nodes(computer: str, namespace: str, **models: str) -> list[NodeSpec]:
    settings = described(**models)
    return computer_nodes(settings, computer, namespace)


def generate_launch_description() -> LaunchDescription:
    return description(ARGUMENTS, nodes)
