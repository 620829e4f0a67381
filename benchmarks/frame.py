"""One frame, from message to spray plan.

Each frame is deserialised, decoded and segmented; its mask, boxes, fractal dimension and schedule
are computed and serialised. The opponent's rounds alternate with ours, so both meet the same noise.
"""

import itertools
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
from common import DATA, OUT, PEER, PEER_ENVIRONMENT, Row, at_least, at_most, real_field

from support.cli import figures
from support.encodings import ENCODERS
from weed_perception.classes import WEED
from weed_perception.formats import messages
from weed_perception.pipeline import Pipeline
from weed_perception.settings import Settings
from weed_perception.simulation.drawn import draw_field, draw_soil
from weed_perception.simulation.drive import Conditions
from weed_perception.simulation.field import Field
from weed_perception.simulation.scenario import Scenario
from weed_perception.spraying.motion import Odometry
from weed_perception.spraying.schedule import schedule_message
from weed_perception.vision.detection import plants_message
from weed_perception.vision.fractal import fractal_message
from weed_perception.vision.observation import observation_message

ROUNDS, FRAMES = 6, 25
FORMS = {"rgb8": "rgb8", "bayer_rggb8": "Bayer", "jpeg": "JPEG"}


def ours(
    field: Field, size: tuple[int, int], encoding: str, **instead: object
) -> Iterator[list[float]]:
    """Rounds of milliseconds, on frames that are rendered beforehand. `instead` replaces parts
    of what the network saw."""
    scenario = Scenario(field, Settings(crop="peanut"), Conditions(image_size=size))
    camera, pipeline = scenario.cameras["camera"], Pipeline(scenario.settings)
    pipeline.cameras.set_lens("camera", camera.lens)
    kind = ENCODERS[encoding](camera.rgb(0)).__msgtype__
    for first in itertools.count(0, FRAMES):
        stamps, times = [1.3 + index / 30 for index in range(first, first + FRAMES)], []
        images = (
            replace(ENCODERS[encoding](camera.rgb(t)), header=messages.header(t)) for t in stamps
        )
        for stamp, data in zip(
            stamps, [messages.serialize(image) for image in images], strict=True
        ):
            start = time.perf_counter()
            pipeline.sprayer.add_odometry(Odometry(stamp, complex(stamp), 0, 1 + 0j, 0), stamp)
            image = messages.deserialize(data, kind)
            rgb, whole = pipeline.observer.decode("camera", image)
            observation = pipeline.observer.observe("camera", rgb, stamp, whole)
            frame = pipeline.conclude("camera", replace(observation, **instead), stamp + 0.005)
            for message in (
                observation_message(frame.observation, image.header),
                plants_message(frame.plants, image.header),
                fractal_message(frame.fractals, image.header),
                schedule_message(frame.schedule),
            ):
                messages.serialize(message)
            times.append(1000 * (time.perf_counter() - start))
        yield times


def carpet() -> Field:
    """Five thousand seedlings in every view."""
    rng, field = np.random.default_rng(0), draw_field(7, 0.72, weeds_per_m2=0)
    for y, x in itertools.product(np.arange(6, 1440, 11.75), np.arange(6, 960, 11.75)):
        shade = (np.array([90, 150, 60]) * rng.uniform(0.8, 1.2)).tolist()
        cv2.ellipse(field.rgb, (int(x), int(y)), (5, 3), rng.uniform(0, 180), 0, 360, shade, -1)
    return field


def opponent(name: str = "yolo26n-seg", shape: tuple[int, int] = (480, 640)) -> Callable[[], float]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 2
    session = onnxruntime.InferenceSession(PEER / f"{name}.onnx", options)
    feed = {"images": np.random.default_rng(0).random((1, 3, *shape), np.float32)}

    def once() -> float:
        start = time.perf_counter()
        session.run(None, feed)
        return 1000 * (time.perf_counter() - start)

    return once


@contextmanager
def other_forms() -> Iterator[Callable[[], dict[str, float]]]:
    cv2.imwrite(str(photo := OUT.absolute() / "frame.png"), real_field().rgb[:720, :, ::-1])
    command = [sys.executable, Path(__file__).absolute().with_name("peer_forms.py"), photo]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=PEER, env=PEER_ENVIRONMENT, text=True, **pipes) as peer:

        def timed() -> dict[str, float]:
            print(file=peer.stdin, flush=True)
            return json.loads(peer.stdout.readline())

        timed()
        yield timed


def measure() -> Iterator[Row]:
    yolo, theirs, mine, forms = opponent(), [], [], []
    with other_forms() as timed:
        for times in itertools.islice(ours(real_field(), (960, 720), "rgb8"), ROUNDS):
            mine += times
            theirs += [yolo() for _ in range(FRAMES)]
            time.sleep(0.1)  # lets its threads stop spinning
            forms.append(timed())
            time.sleep(0.1)
    whole, network = np.median(mine), np.median(theirs)
    yield Row("960×720 rgb8, whole frame", f"{whole:.1f} ms")
    yield Row("YOLO26n-seg at 640×480, fp32, network alone", f"{network:.1f} ms")
    yield at_least("Times as fast as that (the goal is 4)", network / whole, 3, "{:.1f}×")
    if DATA:
        miou = figures("evaluate", DATA / "peanut/test", "--crop", "peanut")["miou"]
        yield at_least("mIoU on `peanut/test` (the goal is 0.88)", miou, 0.86)
    medians = {name: np.median([timings[name] for timings in forms]) for name in forms[0]}
    listed = ", ".join(f"{name} {value:.1f} ms" for name, value in medians.items())
    yield Row("YOLO26n-seg in OpenVINO, with its own pre- and post-processing", listed)
    yield at_least(
        "Times as fast as the faster of those", min(medians.values()) / whole, 2, "{:.1f}×"
    )

    def cost(field: Field, size: tuple[int, int], encoding: str, **instead: object) -> float:
        rounds = ours(field, size, encoding, **instead)
        return np.median([*itertools.islice(rounds, 2 if size[0] < 1000 else 1)][-1]) / whole

    for size, encoding in itertools.product(((320, 240), (960, 720), (4096, 3000)), FORMS):
        if (size, encoding) != ((960, 720), "rgb8"):
            name = "{}×{} {}, over the first row".format(*size, FORMS[encoding])
            yield Row(name, f"{cost(real_field(), size, encoding):.2f}")
    soil = draw_field(7, 0.72, weeds_per_m2=0)
    soil.rgb[:] = draw_soil(np.random.default_rng(0), soil.labels.shape, 1j)
    yield Row("Bare soil, over the first row", f"{cost(soil, (960, 720), 'rgb8'):.2f}")
    yield at_most("A carpet of 5,000 seedlings", cost(carpet(), (960, 720), "rgb8"), 2, "{:.2f}")
    apart = np.tile(np.pad(np.full((4, 5), WEED, np.uint8), (0, 1)), (72, 70))
    mask = {"classes": apart, "confidence": np.full_like(apart, 255)}
    yield at_most(
        "The same, if the mask kept them all apart",
        cost(real_field(), (960, 720), "rgb8", **mask),
        2,
        "{:.2f}",
    )
