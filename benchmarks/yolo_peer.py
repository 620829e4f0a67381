"""Trains YOLO26n for a set time and saves its boxes on the test photographs as JSON.

Ultralytics is AGPL, so this runs in a process of its own, with .venv-peer on its path.
"""

import json
import shutil
import sys
from pathlib import Path

from ultralytics import YOLO

dataset, folder, minutes, side = Path(sys.argv[1]), Path(sys.argv[2]), *map(int, sys.argv[3:5])
for part in ("images", "labels"):  # it writes a cache beside the labels
    shutil.copytree(dataset / part / "train", folder / part / "train", dirs_exist_ok=True)
description = {"train": "images/train", "val": "images/train", "names": ["crop", "weed"]}
(folder / "data.yaml").write_text(json.dumps(description | {"path": str(folder)}))
model = YOLO("yolo26n.yaml")
model.train(
    data=folder / "data.yaml",
    time=minutes / 60,
    imgsz=side,
    batch=8,
    nbs=8,  # by default it steps once in 64 images, too seldom for so short a run
    flipud=0.5,
    cache="ram",
    project=folder,
    val=False,
    plots=False,
    amp=False,
)
found = {
    Path(result.path).name: result.boxes.data.tolist()
    for result in model.predict(dataset / "images/test", imgsz=side, conf=0.001)
}
(folder / "found.json").write_text(json.dumps(found))
