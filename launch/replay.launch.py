"""Play a bag into the live nodes, under /replay, on simulated time and as a dry run."""

from dataclasses import replace
from pathlib import Path

from launch import LaunchDescription
from weed_perception.errors import InputError
from weed_perception.nodes.graph import NodeSpec, replay_nodes
from weed_perception.nodes.launching import MODEL_ARGUMENTS, description, optional_path
from weed_perception.replay.request import Request

ARGUMENTS = MODEL_ARGUMENTS | {
    "bag": "The bag to play.",
    "image_topic": "Its image topic, if it has several.",
    "odom_topic": "Its odometry topic, if it has several.",
    "rate": "Seconds of the bag played in a second (default 1).",
}


def nodes(
    crop: str,
    model: str,
    detector: str,
    config: str,
    bag: str,
    image_topic: str,
    odom_topic: str,
    rate: str,
) -> list[NodeSpec]:
    if not bag:
        raise InputError("bag: name the bag to play")
    path = Path(bag).expanduser().absolute()
    request = Request.of(optional_path(config), crop, optional_path(model), image_topic, odom_topic)
    with replace(request, detector=detector).open([path]) as recording:
        player = {"bag": str(path), "image_topic": image_topic, "odom_topic": odom_topic}
        return replay_nodes(recording.settings, player | {"rate": rate or "1"})


def generate_launch_description() -> LaunchDescription:
    return description(ARGUMENTS, nodes)
