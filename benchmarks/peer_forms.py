"""Serves timings of YOLO26n-seg in its other forms, each with its own pre- and post-processing.

Ultralytics is AGPL, so this runs in a process of its own, with .venv-peer on its path. It answers
each line of its input with the median milliseconds of every form, as JSON.
"""

import json
import os
import shutil
import statistics
import sys
import time
from pathlib import Path

import cv2
import numpy as np

answers, sys.stdout = os.fdopen(os.dup(1), "w"), sys.stderr
os.dup2(2, 1)
sys.modules["openvino_telemetry"] = None  # OpenVINO then uses its stub, which sends nothing

import nncf  # noqa: E402
import openvino  # noqa: E402
from ultralytics import YOLO  # noqa: E402

SIZE = 480, 640
frame = cv2.imread(sys.argv[1])
if not (int8 := Path("int8_openvino_model")).exists():
    exact = Path(YOLO("yolo26n-seg.yaml").export(format="openvino", imgsz=SIZE))
    example = cv2.dnn.blobFromImage(frame, 1 / 255, SIZE[::-1], swapRB=True)
    model = nncf.quantize(
        openvino.Core().read_model(exact / "yolo26n-seg.xml"),
        nncf.Dataset([example, np.flip(example, 3).copy()]),
        fast_bias_correction=True,
    )
    shutil.copytree(exact, int8)
    openvino.save_model(model, int8 / "yolo26n-seg.xml")
forms = {"fp32": YOLO("yolo26n-seg_openvino_model", "segment"), "int8": YOLO(int8, "segment")}


def milliseconds(form: YOLO) -> float:
    start = time.perf_counter()
    form.predict(frame, imgsz=SIZE, verbose=False)
    return 1000 * (time.perf_counter() - start)


for _ in sys.stdin:
    times = {
        name: statistics.median(milliseconds(f) for _ in range(15)) for name, f in forms.items()
    }
    print(json.dumps(times), file=answers, flush=True)
