"""Sets a model's weed threshold on some labelled photographs, and measures it on the rest."""

import bisect
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from weed_perception.classes import CROP, FALLOW, WEED, Array
from weed_perception.formats import model_file
from weed_perception.formats.model_file import CropRisk
from weed_perception.learning import familiar
from weed_perception.learning.material import Labelled
from weed_perception.learning.model import Model
from weed_perception.learning.variation import ORDINARY_LIGHTS
from weed_perception.scoring.masks import MaskScore
from weed_perception.settings import Settings
from weed_perception.vision.detector import Detector
from weed_perception.vision.segmenter import Segmenter

THRESHOLDS = 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.995, 0.998, 0.999
RISK_AIM = 0.01  # half the sprayer's limit, since other photographs will differ
MIN_SETTING_PLANTS, MIN_MEASURING_PLANTS = 10, 20  # fewer say too little about the risk
_AMPLE_PHOTOS = 16
_ALWAYS_WEED = 1e-9


Opened = TypeVar("Opened", Segmenter, Detector)
Risk = Callable[[Opened, list[Labelled], str], tuple[float, float]]
"""The shares of crop called weed in some light: by area, and by plant."""


def _crop_plants(mask: Array) -> int:
    return int(MaskScore.of(mask, 0 * mask).crop_plants[1])


@dataclass(frozen=True)
class Division:
    """Photographs that set the threshold and that measure the risk, and the crop plants lacking."""

    setting: list[Labelled]
    measuring: list[Labelled]
    lacking: int

    @classmethod
    def of(cls, val: list[Labelled], plants: Callable[[Array], int] = _crop_plants) -> "Division":
        """As near to halves as gives each part its crop plants."""
        before = np.cumsum([0, *(plants(labels) for _, labels in val)])
        lacking = (MIN_SETTING_PLANTS - before).clip(0)
        lacking += (MIN_MEASURING_PLANTS - (before[-1] - before)).clip(0)
        cut = min(range(len(before)), key=lambda i: (lacking[i], abs(i - len(val) // 2)))
        return cls(val[:cut], val[cut:], int(lacking[cut]))


def advice(crop: str, val: list[Labelled]) -> list[str]:
    """What it would take to measure the crop risk, if `val` is not enough."""
    if crop == FALLOW or not (lacking := Division.of(val).lacking):
        return []
    return [
        f"the sprayer will not arm with this model: label {lacking} more crop plants in other "
        "photographs, and measure it with `adapt --base MODEL --check DATASET`"
    ]


def opened(model: Model, kind: type[Opened]) -> Opened:
    light = replace(model, metadata=model.metadata | {model_file.WEIGHTS_KEY: ""})
    with tempfile.TemporaryDirectory() as folder:
        light.write(path := Path(folder, "model.onnx"))
        return kind(Settings(model=path, detector=str(path)))


def calibrated(
    model: Model,
    parts: Division,
    thresholds: tuple[float, ...],
    kind: type[Opened],
    risk: Risk[Opened],
) -> Model:
    """With the lowest safe threshold, and its risk. With too few plants it stays as it is."""
    if parts.lacking:
        return model
    # The fewer the photographs, the more the rest of the field may differ from them.
    aim = RISK_AIM * min(len(parts.setting) / _AMPLE_PHOTOS, 1) ** 0.5

    def is_safe(threshold: float) -> bool:
        tried = opened(model.with_card(weed_threshold=threshold), kind)
        return all(risk(tried, parts.setting, light)[0] <= aim for light in ORDINARY_LIGHTS)

    lowest = bisect.bisect_left(thresholds[:-1], True, key=is_safe)
    model = model.with_card(weed_threshold=thresholds[lowest])
    chosen = opened(model, kind)
    by_light = {light: risk(chosen, parts.measuring, light) for light in ORDINARY_LIGHTS}
    worst = max(by_light, key=lambda light: by_light[light][0])
    crop_risk = CropRisk(
        pixels=by_light[worst][0],
        plants=max(plants for _, plants in by_light.values()),
        light=worst,
        photographs=len(parts.measuring),
    )
    return model.with_card(crop_risk=crop_risk)


def _score(segmenter: Segmenter, photos: Iterable[Labelled], light: str = "as taken") -> MaskScore:
    score = MaskScore()
    for rgb, mask in photos:
        score += MaskScore.of(mask, segmenter.segment(ORDINARY_LIGHTS[light](rgb)).source_mask())
    return score


def _mask_risk(segmenter: Segmenter, photos: list[Labelled], light: str) -> tuple[float, float]:
    score = _score(segmenter, photos, light)
    return score.crop_called_weed or 0, score.crop_plants_called_weed or 0


def measured(model: Model, val: list[Labelled]) -> Model:
    """A segmenter with a new threshold, risk and scores. With too few plants it has no risk."""
    model = model.with_card(weed_threshold=THRESHOLDS[0], crop_risk=None, scores={})
    if model.card.crop == FALLOW:
        model = model.with_card(weed_threshold=_ALWAYS_WEED)
        plants = ((rgb, np.where(mask == CROP, WEED, mask)) for rgb, mask in val)
        iou = _score(opened(model, Segmenter), plants).iou[WEED]
        return model.with_card(scores={} if iou is None else {"val_plant_iou": iou})
    parts, scores = Division.of(val), {}
    if val:
        scores["val_miou_before_threshold"] = _score(opened(model, Segmenter), val).miou
    model = calibrated(model, parts, THRESHOLDS, Segmenter, _mask_risk)
    if model.card.crop_risk:
        segmenter = opened(model, Segmenter)
        unseen = _score(segmenter, parts.measuring)
        scores["val_miou"] = (unseen + _score(segmenter, parts.setting)).miou
        scores["weed_recall"] = unseen.figures()["class_recall"]["weed"]
    return model.with_card(scores={k: v for k, v in scores.items() if v is not None})


def checked(model: Model, val: list[Labelled]) -> Model:
    """Measure a finished model anew. The field on which its risk is now known becomes familiar."""
    model = measured(model, val)
    photos = [rgb for rgb, _ in val if model.card.crop_risk or model.card.crop == FALLOW]
    return familiar.taught(model, [photos], np.random.default_rng(0))
