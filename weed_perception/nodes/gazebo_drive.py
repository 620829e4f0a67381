"""Drives the robot through a Gazebo world with the live nodes spraying, and scores the spray."""

import os
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from weed_perception.errors import InputError
from weed_perception.formats import messages
from weed_perception.formats.results import result_file
from weed_perception.nodes.base import LATCHED, Peer
from weed_perception.nodes.gazebo_bridge import CLOCK_TOPIC, Bridge
from weed_perception.nodes.graph import NodeSpec, robot_nodes
from weed_perception.nodes.local_graph import LocalGraph, launched_ros, private_ros
from weed_perception.replay.outputs import OverlayVideo
from weed_perception.scoring.truth import TRUTH_TOPIC, Truth, truth_message
from weed_perception.settings import Settings
from weed_perception.simulation.field import Field
from weed_perception.simulation.gazebo.conditions import GazeboConditions
from weed_perception.simulation.gazebo.film import TRAIL_S, Film
from weed_perception.simulation.gazebo.labelled_set import LabelledSet
from weed_perception.simulation.gazebo.server import CHASE, Server, Step, find_gazebo
from weed_perception.simulation.gazebo.trip import Trip
from weed_perception.simulation.gazebo.world import World
from weed_perception.simulation.live_log import LiveLog

LAUNCH_NAMESPACE = "/sim"


def gazebo_nodes(settings: Settings, namespace: str, record: Path | None) -> list[NodeSpec]:
    """The robot's nodes, as a dry run on the bridge's clock, by which image stamps are exact."""
    exact = {f"stamp_offset.{camera}": 0.0 for camera in settings.stamp_offset}
    settings = settings.rehearsal().changed(exact | {"use_sim_time": True})
    clock = "/clock", f"{namespace}/{CLOCK_TOPIC}"
    nodes = robot_nodes(settings, namespace, "", record)
    return [replace(node, remappings=[*node.remappings, clock]) for node in nodes]


@dataclass(frozen=True)
class GazeboRequest:
    """`record`, `export` and `world` are new folders. `launched` nodes are sim.launch.py's."""

    settings: Settings
    conditions: GazeboConditions
    seed: int = 0
    record: Path | None = None
    export: Path | None = None
    world: Path | None = None
    gui: bool = False
    launched: bool = False

    def check(self, photos: bool) -> None:
        """Refuse at once what would fail later."""
        for option, folder in (("--export", self.export), ("--world", self.world)):
            if folder and folder.exists():
                raise InputError(f"{option}: {folder} already exists")
        if self.export and photos:
            raise InputError("--export: labels only drawn fields, not photographs")
        if self.gui and not os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}:
            raise InputError("--gui: there is no screen, since DISPLAY is not set")
        find_gazebo()

    def run(
        self, field: float | Field, name: str, folder: Path, progress: Callable[[float], object]
    ) -> dict[str, Any]:
        """Drive over photographs, or over so many metres of drawn field, and write the results
        into `folder`. `progress` is told the share of the drive that is done."""
        with ExitStack() as stack:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            world = World(scratch, field, self.settings, self.conditions, self.seed, self.gui)
            if self.world:
                world.save(stack.enter_context(result_file(self.world, force=False)))
            labelled = None
            if self.export:
                partial_set = stack.enter_context(result_file(self.export, force=False))
                labelled = LabelledSet(partial_set, self.settings.cameras, f"seed{self.seed}")
            with _Drive(self, world, folder, labelled) as drive:
                truth = drive.run(progress)
            figures = {"input": name, "conditions": self.conditions.model_dump()}
            return drive.log.write(folder, figures, truth, world.ground.field.rgb)


class _Drive(ExitStack):
    """Leaving it ends every process that `run` has started."""

    def __init__(
        self, request: GazeboRequest, world: World, folder: Path, labelled: LabelledSet | None
    ) -> None:
        super().__init__()
        self._request, self._world, self._labelled = request, world, labelled
        views = 1000 * world.route.duration / (world.labels_ms or world.period_ms)
        self.log = LiveLog(world.settings, views * len(world.settings.cameras))
        self._trip, self._film = Trip(world), Film(world)
        self._video = OverlayVideo(folder / "overlay.mp4")
        self.callback(self._video.close)
        self._server = Server(world, self._idle)
        self._graph: LocalGraph | None = None

    def _check(self) -> None:
        self._server.check()
        if self._graph:
            self._graph.check()

    def _idle(self) -> None:
        self._check()
        self._bridge.feeder.catch_up()

    def run(self, progress: Callable[[float], object]) -> Truth:
        record, namespace = self._request.record, LAUNCH_NAMESPACE
        self.enter_context(self._server)
        if self._request.launched:
            self.enter_context(launched_ros())
        else:
            namespace = self.enter_context(private_ros())
            nodes = gazebo_nodes(self._world.settings, namespace, record)
            self._graph = self.enter_context(LocalGraph(nodes))
        node = Peer("simulator", namespace=namespace)
        self.callback(node.destroy_node)
        self._bridge = Bridge(node, self.log, self._check, self._film.on_valves)
        feeder, truths = self._bridge.feeder, node.outlet(TRUTH_TOPIC, messages.BYTES, LATCHED)
        self.callback(feeder.close)
        feeder.wait_for("the recorder", lambda: truths.listeners or not record)
        feeder.wait_for_nodes()
        self._drive(progress)
        feeder.arm(False)
        truth = self._trip.truth()
        if record:
            truths(truth_message(truth))
        feeder.spin_until(time.monotonic() + 0.3)
        return truth

    def _drive(self, progress: Callable[[float], object]) -> None:
        """Gazebo works on one step while the nodes are given the step before."""
        server, bridge, route = self._server, self._bridge, self._world.route
        latency_ms = round(1000 * self._world.conditions.latency)
        due: list[tuple[int, Callable[[], None]]] = []
        step = server.first_step()
        bridge.start(step.ms, server.lenses)
        while not route.finished:
            server.start_step(*self._trip.steer(step))
            due += [(round(pose[0]), partial(bridge.send_odometry, pose)) for pose in step.odometry]
            due.append((step.ms + latency_ms, partial(self._show, step)))
            due.sort(key=lambda event: event[0])
            # Odometry of the step's last moment may only come with the next step.
            while due and due[0][0] < step.ms:
                ms, send = due.pop(0)
                bridge.advance(ms)
                send()
            progress(route.progress)
            step = server.finish_step()

    def _show(self, step: Step) -> None:
        world = self._world
        for_report = not world.labels_ms or step.ms % world.labels_ms == 0
        seen = self._bridge.send_frames(step, self._server.lenses, for_report)
        if self._labelled:
            self._labelled.add(step)
        if (chase := step.pictures.get(CHASE)) is not None:
            camera = world.settings.cameras[0]
            track = self._trip.track(round(1000 * (TRAIL_S + 1) / world.period_ms))
            picture = self._film.frame(track, chase, step.image(camera), seen[camera])
            self._video.add(step.ms / 1000, picture)
