"""The list of nodes. The launch files and `simulate` both start exactly this."""

import importlib.util
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from weed_perception.advice.products import read_products
from weed_perception.errors import InputError
from weed_perception.formats import model_file
from weed_perception.formats.journal import Journal
from weed_perception.observer import Observer
from weed_perception.settings import Inference, Settings
from weed_perception.species.identifier import Identifier
from weed_perception.spraying.camera import Cameras
from weed_perception.spraying.planner import Planner
from weed_perception.vision.runtime import check_providers

CAMERA_NODES = "segmentation", "detection", "fractal"
NODES = *CAMERA_NODES, "sprayer_planner", "valve_driver"
AS_APPLIED = "as_applied_record"
RESTARTED = *NODES, AS_APPLIED, "species", "advisor"
REPLAY_NAMESPACE = "/replay"


@dataclass(frozen=True)
class NodeSpec:
    name: str
    namespace: str
    parameters: dict[str, Any]
    remappings: list[tuple[str, str]] = field(default_factory=list)


def _camera_nodes(settings: Settings) -> tuple[str, ...]:
    """Without a segmenter, the detection node gives the observations."""
    names = CAMERA_NODES[1:] if model_file.sprays_by_boxes(settings) else CAMERA_NODES
    if settings.species or settings.advice.products:
        Identifier(settings.species)
        return *names, "species"
    return names


def robot_nodes(
    settings: Settings, namespace: str = "", image_topic: str = "", record: Path | None = None
) -> list[NodeSpec]:
    """Check all that would stop a node, so that a mistake is reported once, then list them."""
    local = [camera for camera in settings.cameras if camera not in settings.remote_cameras]
    settings = _checked(settings, segments=bool(local))
    Planner(settings, Cameras(settings))
    parameters, remappings = settings.parameters(), camera_remappings(settings, image_topic)
    nodes = [
        NodeSpec(name, namespace, settings.only(local).parameters(), remappings)
        for name in (_camera_nodes(settings) if local else ())
    ]
    names = [name for name in NODES if name not in CAMERA_NODES]
    if folder := settings.as_applied.folder:
        Journal(folder, 0).close()
        names.append(AS_APPLIED)
    nodes += [NodeSpec(name, namespace, parameters, remappings) for name in names]
    if settings.advice.products:
        read_products(settings.advice.products)
        nodes.append(NodeSpec("advisor", namespace, parameters, remappings))
    if record:
        if record.exists():
            raise InputError(f"record: {record} already exists")
        options = {"recorder.folder": str(record.absolute())}
        nodes.append(NodeSpec("recorder", namespace, parameters | options, remappings))
    return nodes


def computer_nodes(settings: Settings, computer: str, namespace: str = "") -> list[NodeSpec]:
    """What one of the other computers runs."""
    if computer not in settings.computers:
        known = ", ".join(settings.computers) or "none"
        raise InputError(
            f"computer: '{computer}' is not among the description's computers: {known}"
        )
    settings = _checked(settings.only(settings.computers[computer]), segments=True)
    Cameras(settings)
    names = _camera_nodes(settings)
    options = {names[0]: {f"{names[0]}.computer": computer}}
    return [
        NodeSpec(
            name,
            namespace,
            settings.parameters() | options.get(name, {}),
            [("__node", f"{name}_{computer}")],
        )
        for name in names
    ]


def _checked(settings: Settings, segments: bool) -> Settings:
    """With the segmenter's crop filled in."""
    if settings.tf.base_frame and not importlib.util.find_spec("tf2_msgs"):
        raise InputError("tf.base_frame: this ROS has no tf2_msgs; install it, or give mounts")
    if segments:
        check_providers(settings.inference.providers)
    observer = Observer(settings.model_copy(update={"inference": Inference()}), Cameras(settings))
    for note in observer.notes():
        warnings.warn(note, stacklevel=1)
    if observer.model is observer.detector:
        return settings  # naming the crop could call up its segmenter
    return settings.changed({"crop": observer.model.crop})


def camera_remappings(settings: Settings, image_topic: str) -> list[tuple[str, str]]:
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
    robot = robot_nodes(settings)
    parameters = robot[-1].parameters
    options = {f"player.{name}": value for name, value in player.items()} | {"use_sim_time": False}
    nodes = [NodeSpec(node.name, REPLAY_NAMESPACE, parameters, clock) for node in robot]
    return [*nodes, NodeSpec("player", REPLAY_NAMESPACE, parameters | options, clock)]
