"""One of a robot's two computers, with its nodes and its camera: `python -m support.computer NAME`.

"robot" also has the odometry, arms the sprayer, and prints what happens as lines of JSON.
"""

import json
import signal
import sys
import time
from unittest import mock

from support.fields import field, wide_rig
from support.rig import listen
from weed_perception.formats import messages
from weed_perception.formats.lens import lens_message
from weed_perception.nodes import local_graph
from weed_perception.nodes.base import Peer
from weed_perception.nodes.feeding import Feeder
from weed_perception.nodes.graph import computer_nodes, robot_nodes
from weed_perception.nodes.process import start_ros
from weed_perception.nodes.transport import profile
from weed_perception.simulation.drive import Conditions, drive
from weed_perception.simulation.flat_camera import FlatCamera
from weed_perception.spraying.camera import lens_spanning
from weed_perception.spraying.motion import Odometry, odometry_message

SETTINGS = wide_rig(2, 24).changed({"computers.box": ["camera1"], "spray.weed_margin": 0.08})


def _tell(heard):
    statuses, valves = heard["sprayer/status"], heard["sprayer/valves"]
    while statuses:
        status = statuses.popleft()
        print(json.dumps({"at": time.monotonic(), "status": f"{status.state}: {status.reason}"}))
    while valves:
        opened = valves.popleft().open.nonzero()[0].tolist()
        print(json.dumps({"at": time.monotonic(), "open": opened}))
    sys.stdout.flush()


def main(name, start):
    """`start` is on the monotonic clock, which both computers share and nobody skews."""
    stopping = []
    signal.signal(signal.SIGTERM, lambda *_: stopping.append(True))
    is_robot = name == "robot"
    camera = "camera0" if is_robot else "camera1"
    nodes = robot_nodes(SETTINGS) if is_robot else computer_nodes(SETTINGS, name)
    lens, conditions = lens_spanning(SETTINGS, camera, (496, 372), 0.496), Conditions()
    view = FlatCamera(field(), drive(conditions, 0, 600), SETTINGS.mounts[camera], lens, conditions)
    start_ros([])
    with (
        mock.patch.object(local_graph, "profile", lambda node, **_: profile(node)),
        local_graph.LocalGraph(
            [n for n in nodes if n.name not in ("detection", "fractal")]
        ) as graph,
    ):
        node = Peer(name)
        feeder = Feeder(node, {camera: messages.IMAGE}, graph.check)
        topics = {"sprayer/status": messages.STATUS, "sprayer/valves": messages.VALVES}
        heard = listen(node, topics if is_robot else {})
        if is_robot:
            feeder.wait_for("the planner", lambda: heard["sprayer/status"])
            assert feeder.arm() == ""
        while not stopping:
            steady, header = time.monotonic(), messages.header(now := node.now())
            if is_robot:
                feeder.odometry(odometry_message(Odometry(now, steady - start + 0j, 0, 1 + 0j, 0)))
                _tell(heard)
            feeder.infos[camera](lens_message(lens, header))
            feeder.images[camera](messages.image_message(header, view.rgb(steady - start)))
            feeder.spin_until(max(steady + 1 / 15, time.monotonic() + 0.005))
            graph.check()
        for process in graph.processes.values():
            process.terminate()
            process.wait()  # a wait with a timeout would call time.sleep, which libfaketime breaks


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]))
