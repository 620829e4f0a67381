"""The shipped detector on a 512×512 image, from pixels to boxes, mask and view checks."""

import tempfile
import time
import timeit
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from common import DATA, Row, at_least, real_field
from frame import opponent

from support.cli import call
from weed_perception.formats.images import read_photo
from weed_perception.settings import Settings
from weed_perception.vision.detector import Detector


def measure() -> Iterator[Row]:
    rgb = read_photo(DATA / "sesame/images/test/000.jpg") if DATA else real_field().rgb[:512, :512]
    with tempfile.TemporaryDirectory() as folder:
        call("export", "--detector", "sesame", "--out", exact := Path(folder, "float.onnx"))
        detectors = [Detector(Settings(detector=name)) for name in (str(exact), "sesame")]
    yolo, rounds = opponent("yolo26n", (512, 512)), []
    for _ in range(5):
        ours = (timeit.repeat(partial(d.segment, rgb), number=1, repeat=20) for d in detectors)
        rounds.append(
            [*(1000 * np.median(times) for times in ours), np.median([yolo() for _ in range(20)])]
        )
        time.sleep(0.1)
    fp32, int8, theirs = np.median(rounds, 0)
    yield Row("YOLO26n at 512×512, fp32, network alone", f"{theirs:.1f} ms")
    yield at_least("In fp32, times as fast as that", theirs / fp32, 1.5, "{:.1f}×")
    yield at_least("As shipped, times as fast as that", theirs / int8, 2, "{:.1f}×")
    yield at_least("As shipped, frames a second", 1000 / int8, 100, "{:.0f}")
