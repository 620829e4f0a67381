"""The segmentation cameras' frames, as a data set that `train` and `evaluate` read."""

from pathlib import Path

import cv2

from weed_perception.classes import CLASS_NAMES
from weed_perception.simulation.gazebo.meshes import write_png
from weed_perception.simulation.gazebo.server import Step


class LabelledSet:
    """Names begin with `prefix`, so that the sets of several seeds can be poured together."""

    def __init__(self, folder: Path, cameras: list[str], prefix: str) -> None:
        self._folder, self._cameras, self._prefix = folder, cameras, prefix
        for kind in ("images", "masks"):
            (folder / kind).mkdir(parents=True)
        (folder / "classes.txt").write_text("".join(f"{name}\n" for name in CLASS_NAMES))

    def add(self, step: Step) -> None:
        for camera in self._cameras:
            if (labels := step.labels(camera)) is not None and labels.any():
                name = f"{self._prefix}_{step.ms:07}_{camera}.png"
                write_png(self._folder / "images" / name, step.image(camera))
                (self._folder / "masks" / name).write_bytes(cv2.imencode(".png", labels)[1])
