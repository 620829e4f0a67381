"""Detectors trained on one core: mAP50 on `sesame/test`, mean ± spread over three seeds."""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from common import DATA, PEER_ENVIRONMENT, Row, at_least
from trained import MODELS, together

from support.cli import figures
from weed_perception.formats.labels.names import ClassMap
from weed_perception.learning.detector.sizes import RECIPES
from weed_perception.replay.evaluation import dataset_cases
from weed_perception.scoring.boxes import BoxScore
from weed_perception.vision.observation import Plant

YOLO_MINUTES, SEEDS = 12, range(3)


def subset(name: str, chosen: list[Path]) -> Path:
    for photo in chosen:
        for file in photo, DATA / "sesame/labels/train" / f"{photo.stem}.txt":
            (folder := MODELS / name / file.parts[-3]).mkdir(parents=True, exist_ok=True)
            shutil.copy(file, folder)
    shutil.copy(DATA / "sesame/data.yaml", MODELS / name)
    return MODELS / name


def jobs(warmed: bool) -> dict[str, tuple[object, ...]]:
    """Each seed labels another fifth. A supervised start is shared by that seed's four recipes.

    With two photographs as --val, no more are held out.
    """
    (*photos, one, two), found = sorted((DATA / "sesame/images/train").iterdir()), {}
    common = "--crop", "sesame", "--val", subset("two", [one, two])
    for seed in SEEDS:
        few, rest = photos[seed::5], [p for p in photos if p not in photos[seed::5]]
        for name, labelled, recipes in ("fifth", few, RECIPES), ("all", photos, RECIPES[:1]):
            start = "train", "detector", subset(f"{name}-{seed}", labelled), *common, "--seed", seed
            first = f"{name}-start-{seed}"
            if not warmed:
                found[first] = *start, "--base", "imagenet", "--minutes", 2, "--recipe", RECIPES[0]
            for recipe in recipes * warmed:
                more = "--base", MODELS / f"{first}.onnx", "--minutes", 2.5, "--recipe", recipe
                unlabelled = "--unlabelled", subset(f"rest-{seed}", rest) / "images"
                found[f"{name}-{recipe}-{seed}"] = (
                    *start,
                    *more,
                    *unlabelled * (recipe != RECIPES[0]),
                )
    return found


def yolo() -> dict:
    folder = (MODELS / "yolo").absolute()
    if not (folder / "found.json").exists():
        script = Path(__file__).with_name("yolo_peer.py")
        command = [sys.executable, script, DATA / "sesame", folder, str(YOLO_MINUTES), "256"]
        subprocess.run(command, env=PEER_ENVIRONMENT, check=True, capture_output=True)
    found, score = json.loads((folder / "found.json").read_text()), BoxScore()
    for case in dataset_cases(DATA / "sesame", ClassMap()).items:
        rows = found[Path(case.name).name]
        plants = [Plant(("crop", "weed")[int(kind)], s, tuple(box)) for *box, s, kind in rows]
        score.add(case.labels.boxes, plants)
    return score.figures()


def described(scores: dict) -> str:
    counted = "precision {box_precision:.2f}, recall {box_recall:.2f}"
    return f"{{map50:.3f}}; mAP75 {{map75:.3f}}, {counted}".format(**scores)


def measure() -> Iterator[Row]:
    def tested(model: object) -> dict:
        return figures("evaluate", DATA / "sesame", "--detector", model)

    shipped, theirs = tested("sesame"), yolo()
    yield Row("The shipped detector", described(shipped), "≥ 0.800", shipped["map50"] >= 0.8)
    yield Row(f"YOLO26n, untrained at first, {YOLO_MINUTES} minutes", described(theirs))
    together(jobs(warmed=False))
    boxes = {"peanut-boxes": ("train", "detector", DATA / "peanut", "--steps", 600)}
    models, means = together(jobs(warmed=True) | boxes), []
    for labels, recipe in (*(("fifth", recipe) for recipe in RECIPES), ("all", RECIPES[0])):
        runs = [models[f"{labels}-{recipe}-{seed}"] for seed in SEEDS]
        scores = [tested(run)["map50"] for run in runs]
        means.append(np.mean(scores))
        name = f"{'All' if labels == 'all' else '20% of the'} labels, `{recipe}`"
        yield Row(name, f"{means[-1]:.3f} ± {np.std(scores):.3f}")
    recovered = (max(means[1:-1]) - means[0]) / (means[-1] - means[0])
    yield at_least("Share of the gap that the best added part recovers", recovered, 0.5, "{:.2f}")
    peanut = figures("evaluate", DATA / "peanut", "--detector", models["peanut-boxes"])
    yield Row("`peanut/test`, boxes from masks, 600 steps from `sesame`", described(peanut))
