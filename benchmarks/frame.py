"""One frame, from message to spray plan.

Each frame is deserialised, decoded and segmented; its mask, boxes, fractal dimension and schedule
are computed and serialised. The opponent's rounds alternate with ours, so both meet the same noise.
"""

import itertools
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import onnxruntime
from common import Row, at_most, real_field

from support.encodings import ENCODERS
from weed_perception.formats import messages
from weed_perception.formats.images import decode_message
from weed_perception.pipeline import Pipeline
from weed_perception.settings import Settings
from weed_perception.simulation.drawn import draw_field
from weed_perception.simulation.drive import Conditions
from weed_perception.simulation.field import Field
from weed_perception.simulation.scenario import Scenario
from weed_perception.spraying.motion import Odometry
from weed_perception.spraying.schedule import schedule_message
from weed_perception.vision.detection import plants_message
from weed_perception.vision.fractal import fractal_message
from weed_perception.vision.observation import observation_message

ROUNDS, FRAMES = 8, 25


def ours(field: Field, size: tuple[int, int], encoding: str) -> Iterator[list[float]]:
    """Rounds of milliseconds, on frames that are rendered beforehand."""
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
            frame = pipeline.process(decode_message(image), stamp, stamp + 0.005)
            for message in (
                observation_message(frame.observation, image.header),
                plants_message(frame.plants, image.header),
                fractal_message(frame.fractals, image.header),
                schedule_message(frame.schedule),
            ):
                messages.serialize(message)
            times.append(1000 * (time.perf_counter() - start))
        yield times


def opponent() -> Callable[[], float]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 2
    session = onnxruntime.InferenceSession(".venv-peer/yolo26n-seg.onnx", options)
    feed = {"images": np.random.default_rng(0).random((1, 3, 480, 640), np.float32)}

    def once() -> float:
        start = time.perf_counter()
        session.run(None, feed)
        return 1000 * (time.perf_counter() - start)

    return once


def measure() -> Iterator[Row]:
    yolo, theirs, mine = opponent(), [], []
    for times in itertools.islice(ours(real_field(), (960, 720), "rgb8"), ROUNDS):
        mine += times
        theirs += [yolo() for _ in range(FRAMES)]
        time.sleep(0.1)  # lets its threads stop spinning
    whole, network = np.median(mine), np.median(theirs)
    yield Row("960×720 rgb8, whole frame", f"{whole:.1f} ms")
    yield Row("YOLO26n-seg at 640×480, fp32, network alone", f"{network:.1f} ms")
    yield at_most(
        "Whole frame over YOLO's network (the goal is 0.25)", whole / network, 0.5, "{:.2f}"
    )
    for name, field, size, encoding in (
        ("320×240 rgb8", real_field(), (320, 240), "rgb8"),
        ("960×720 Bayer", real_field(), (960, 720), "bayer_rggb8"),
        ("960×720 JPEG", real_field(), (960, 720), "jpeg"),
        ("3072×2304 rgb8", real_field(), (3072, 2304), "rgb8"),
        ("960×720, ten times the weeds", draw_field(7, 3, weeds_per_m2=500), (960, 720), "rgb8"),
    ):
        times = [*itertools.islice(ours(field, size, encoding), 2)][-1]
        yield Row(f"{name}, over the first row", f"{np.median(times) / whole:.2f}")
