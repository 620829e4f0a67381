"""From a cold start: the best of three."""

import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from common import Row, at_most, real_field
from PIL import Image

from support.cli import COMMAND, ROOT
from support.encodings import raw
from support.rig import listen
from weed_perception.formats import messages
from weed_perception.nodes.base import Peer
from weed_perception.nodes.feeding import Feeder
from weed_perception.nodes.graph import robot_nodes
from weed_perception.nodes.local_graph import LocalGraph, private_ros
from weed_perception.settings import Settings


def command(*words: object) -> float:
    start = time.perf_counter()
    subprocess.run([COMMAND, *map(str, words)], check=True, capture_output=True)
    return time.perf_counter() - start


def first_mask() -> float:
    """With a camera that is already running."""
    image = raw("rgb8", real_field().rgb[:720])
    with private_ros() as namespace:
        node = Peer("camera", namespace=namespace)
        feeder = Feeder(node, {"camera": messages.IMAGE})
        [masks] = listen(node, {"camera/mask": messages.IMAGE}).values()
        start = time.perf_counter()
        with LocalGraph(robot_nodes(Settings(crop="peanut"), namespace)) as graph:
            while not masks:
                graph.check()
                feeder.images["camera"](image)
                feeder.spin_until(time.monotonic() + 1 / 30)
            took = time.perf_counter() - start
        feeder.close()
        node.destroy_node()
    return took


def best(timed: Callable[..., float], *words: object) -> float:
    return min(timed(*words) for _ in range(3))


def measure() -> Iterator[Row]:
    yield at_most("`--help`", best(command, "--help"), 0.3, "{:.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        photo, run = Path(folder, "photo.jpg"), Path(folder, "run")
        Image.fromarray(real_field().rgb[:720]).save(photo)
        words = "run", photo, "--out", run, "--force"
        yield at_most(
            "`run` on one image", best(command, *words, "--crop", "peanut"), 1.5, "{:.2f} s"
        )
        table = "--products", ROOT / "config/products.example.csv"
        for name, *more in (
            ("`advise` on that run", "advise", run, "--force", *table),
            ("`run --detector sesame` on one image", *words, "--detector", "sesame"),
            ("`identify` on one image", "identify", photo),
        ):
            yield Row(name, f"{best(command, *more):.2f} s")
    yield at_most("Five nodes, to the first mask", best(first_mask), 3, "{:.2f} s")
