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

SHIPPED_MINUTES, ABLATION_MINUTES, SEEDS = 12, 2, range(3)


def subset(name: str, chosen: list[Path]) -> Path:
    for photo in chosen:
        for file in photo, DATA / "sesame/labels/train" / f"{photo.stem}.txt":
            (folder := MODELS / name / file.parts[-3]).mkdir(parents=True, exist_ok=True)
            shutil.copy(file, folder)
    shutil.copy(DATA / "sesame/data.yaml", MODELS / name)
    return MODELS / name


def jobs() -> dict[str, tuple[object, ...]]:
    """Each seed labels another fifth. With two photographs as --val, no more are held out."""
    (*photos, one, two), found = sorted((DATA / "sesame/images/train").iterdir()), {}
    common = "--crop", "sesame", "--base", "imagenet", "--val", subset("two", [one, two])
    for seed in SEEDS:
        start = *common, "--minutes", ABLATION_MINUTES, "--seed", seed, "--recipe"
        few, rest = photos[seed::5], [p for p in photos if p not in photos[seed::5]]
        unlabelled = "--unlabelled", subset(f"rest-{seed}", rest) / "images"
        for recipe in RECIPES:
            labelled = subset(f"fifth-{seed}", few)
            found[f"{recipe}-{seed}"] = "train", "detector", labelled, *start, recipe, *unlabelled
        found[f"all-{seed}"] = "train", "detector", subset("all", photos), *start, "supervised"
    return found | {"peanut-boxes": ("train", "detector", DATA / "peanut", "--minutes", 3)}


def yolo() -> dict:
    folder = (MODELS / "yolo").absolute()
    if not (folder / "found.json").exists():
        script = Path(__file__).with_name("yolo_peer.py")
        command = [sys.executable, script, DATA / "sesame", folder, str(SHIPPED_MINUTES), "256"]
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
    ours, theirs = figures("evaluate", DATA / "sesame", "--detector", "sesame"), yolo()
    met = ours["map50"] >= max(0.8, theirs["map50"])
    yield Row("The shipped detector, from ImageNet", described(ours), "≥ 0.800, and ≥ YOLO", met)
    yield Row(f"YOLO26n, untrained at first, {SHIPPED_MINUTES} minutes", described(theirs))
    models, means = together(jobs()), {}
    for arm in (*RECIPES, "all"):
        runs = [models[f"{arm}-{seed}"] for seed in SEEDS]
        scores = [figures("evaluate", DATA / "sesame", "--detector", run)["map50"] for run in runs]
        name = "All labels, supervised" if arm == "all" else f"20% of the labels, `{arm}`"
        means[arm] = np.mean(scores)
        yield Row(f"{name}, {ABLATION_MINUTES} minutes", f"{means[arm]:.3f} ± {np.std(scores):.3f}")
    gain = max(means[recipe] for recipe in RECIPES[1:]) - means["supervised"]
    recovered = gain / (means["all"] - means["supervised"])
    yield at_least("Share of the gap that the best added part recovers", recovered, 0.5, "{:.2f}")
    peanut = figures("evaluate", DATA / "peanut", "--detector", models["peanut-boxes"])
    yield Row("`peanut/test`, boxes from masks, 3 minutes from `sesame`", described(peanut))
