"""Models that benchmarks train, each on one core and for a set number of steps.

They are kept in out/bench/models; delete that folder to train them again.
"""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import DATA, OUT

from support.cli import COMMAND, figures
from weed_perception.formats.model_file import named_model

MODELS = OUT / "models"
CROPS = "maize", "sugar_beet"


def trained(name: str, *command: object) -> Path:
    if not (path := MODELS / f"{name}.onnx").exists():
        words = [COMMAND, *map(str, command), "--out", path]
        result = subprocess.run(
            words, env=os.environ | {"OMP_NUM_THREADS": "1"}, capture_output=True
        )
        assert result.returncode == 0, result.stderr
    return path


def together(jobs: dict[str, tuple[object, ...]]) -> dict[str, Path]:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return dict(zip(jobs, pool.map(lambda n: trained(n, *jobs[n]), jobs), strict=True))


def strangers() -> dict[str, Path]:
    """For each crop, a model made like `fallow` that has never seen it."""
    recipe = "--crop", "fallow", "--base", "peanut", "--input-size", 640, "--steps", 800
    jobs = {
        f"without-{crop}": ("train", "segmenter", DATA / "peanut", DATA / other / "train", *recipe)
        for crop, other in zip(CROPS, reversed(CROPS), strict=True)
    }
    return dict(zip(CROPS, together(jobs).values(), strict=True)) | {"cwfid": named_model("fallow")}


def tested(model: Path, crop: str) -> dict:
    return figures("evaluate", DATA / crop / "test", "--model", model)
