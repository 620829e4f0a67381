"""The list of nodes. The launch files and `simulate` both start exactly this."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from weed_perception.errors import InputError
from weed_perception.settings import Inference, Settings
from weed_perception.spraying.camera import Cameras
from weed_perception.spraying.planner import Planner
from weed_perception.vision.segmenter import Segmenter, check_providers

NODES = "segmentation", "detection", "fractal", "sprayer_planner", "valve_driver"
REPLAY_NAMESPACE = "/replay"


@dataclass(frozen=True)
class NodeSpec:
    name: str
    namespace: str
    parameters: dict[str, Any]
    remappings: list[tuple[str, str]] = field(default_factory=list)


def robot_nodes(
    settings: Settings, namespace: str = "", image_topic: str = "", record: Path | None = None
) -> list[NodeSpec]:
    """Check all that would stop a node, so that a mistake is reported once, then list them."""
    check_providers(settings.inference.providers)
    Planner(settings, Cameras(settings))
    crop = Segmenter(settings.model_copy(update={"inference": Inference()})).crop
    parameters = settings.changed({"crop": crop}).parameters()
    remappings = _camera_remappings(settings, image_topic)
    nodes = [NodeSpec(name, namespace, parameters, remappings) for name in NODES]
    if record:
        if record.exists():
            raise InputError(f"record: {record} already exists")
        options = {"recorder.folder": str(record.absolute())}
        nodes.append(NodeSpec("recorder", namespace, parameters | options, remappings))
    return nodes


def _camera_remappings(settings: Settings, image_topic: str) -> list[tuple[str, str]]:
    if not image_topic:
        return []
    if len(settings.cameras) > 1:
        raise InputError("image_topic: applies to one camera; with several, remap each topic")
    prefix, slash, _ = image_topic.removesuffix("/compressed").rpartition("/")
    camera = settings.cameras[0]
    return [
        (f"{camera}/image_raw", image_topic),
        (f"{camera}/camera_info", f"{prefix}{slash}camera_info"),
    ]


def replay_nodes(settings: Settings, player: dict[str, Any]) -> list[NodeSpec]:
    """The robot's nodes behind a bag player. They get a dry run, and a namespace and a clock of
    their own, so that nothing of theirs can reach a robot on the same network."""
    settings = settings.rehearsal().changed({"use_sim_time": True})
    clock = [("/clock", f"{REPLAY_NAMESPACE}/clock")]
    parameters = robot_nodes(settings)[0].parameters
    options = {f"player.{name}": value for name, value in player.items()} | {"use_sim_time": False}
    nodes = [NodeSpec(name, REPLAY_NAMESPACE, parameters, clock) for name in NODES]
    return [*nodes, NodeSpec("player", REPLAY_NAMESPACE, parameters | options, clock)]
