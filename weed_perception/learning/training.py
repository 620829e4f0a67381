"""From labelled photographs to a model file that is ready for the robot."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import torch

from weed_perception.classes import Array
from weed_perception.errors import InputError
from weed_perception.formats.model_file import CropRisk, ModelCard
from weed_perception.learning import export, familiar
from weed_perception.learning.batches import OVERSAMPLING, Example
from weed_perception.learning.compact import BACKBONE, STRIDE
from weed_perception.learning.fitting import fit
from weed_perception.learning.material import Labelled, Material
from weed_perception.learning.variation import ORDINARY_LIGHTS, varied
from weed_perception.scoring.masks import MaskScore
from weed_perception.settings import Inference, Settings
from weed_perception.simulation.drawn import DRAWN_CROP, draw_field
from weed_perception.vision.familiarity import descriptors
from weed_perception.vision.segmenter import (
    Segmenter,
    input_size,
    network_inputs,
    open_session,
    resample,
)

THRESHOLDS = 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98
RISK_AIM = 0.015  # under the limit of 2%, since other photographs will differ
MIN_CROP_PLANTS = 20  # fewer say too little about the risk
_DRAWN_SEEDS = range(1_000_000, 1_000_060)  # far from those that people give `simulate`
_FAMILIAR_SEEDS = range(1_000_100, 1_000_300)
_HELD_SHARE = 0.02
_CALIBRATION_PHOTOS = 48


def _drawn(crop: str) -> list[Labelled]:
    fields = [draw_field(seed, 0.72, 0.48, 60) for seed in _DRAWN_SEEDS if crop == DRAWN_CROP]
    return [(field.rgb, field.labels) for field in fields]


def train_segmenter(
    material: Material, path: Path, seconds: float, seed: int, progress: Callable[[float], object]
) -> ModelCard:
    torch.manual_seed(seed)
    try:
        deployed = export.Deployed()
    except (OSError, RuntimeError) as error:
        raise InputError(f"cannot fetch {BACKBONE} from huggingface.co: {error}") from None
    photos, drawn = (
        [Example.of(*pair) for pair in kind] for kind in (material.train, _drawn(material.crop))
    )
    fit(deployed.net, photos, drawn, seconds, seed, progress)
    return finish(deployed, material, path, seed)


def finish(deployed: export.Deployed, material: Material, path: Path, seed: int) -> ModelCard:
    """Quantise, learn what is familiar, set the weed threshold, and measure the finished file."""
    rng = np.random.default_rng(seed)
    rows, columns = material.train[0][1].shape
    card = ModelCard(
        network="compact",
        crop=material.crop,
        input_size=(columns // OVERSAMPLING, rows // OVERSAMPLING),
        stride=STRIDE,
        m_per_px=material.m_per_px and material.m_per_px * OVERSAMPLING,
        training_data=material.credit,
    )

    def small(rgb: Array) -> Array:
        return resample(rgb, input_size(card, (rgb.shape[1], rgb.shape[0]), None))

    photos = [rgb for rgb, _ in material.train]
    seeds = _FAMILIAR_SEEDS if material.crop == DRAWN_CROP else ()
    drawn = [draw_field(seed, 0.36, 0.48, weeds_per_m2=seed % 80).rgb for seed in seeds]
    sample = (photos[i] for i in rng.permutation(len(photos))[:_CALIBRATION_PHOTOS])
    inputs = [network_inputs(varied(small(rgb), rng), STRIDE) for rgb in (*sample, *drawn[:4])]
    graph = export.int8_graph(export.float_graph(deployed), inputs)

    session = open_session(graph.SerializeToString(), Inference())

    def describe(rgb: Array) -> Array:
        feed = network_inputs(small(rgb), STRIDE)
        return descriptors(
            session.run(["features"], feed | {"image": feed["image"][:, :32, :32].copy()})[0]
        )

    views = (familiar.ordinary_views(kind, rng, describe) for kind in (photos, drawn) if kind)
    fitted = [familiar.fit_kind(kind, _HELD_SHARE) for kind in views]
    gaussians = dict(
        zip(("means", "whitening"), map(np.array, zip(*fitted, strict=True)), strict=True)
    )
    return _calibrate(graph, card, gaussians, export.packed_weights(deployed), material.val, path)


def _score(segmenter: Segmenter, photos: list[Labelled], light: str = "as taken") -> MaskScore:
    called = (segmenter.segment(ORDINARY_LIGHTS[light](rgb)).source_mask() for rgb, _ in photos)
    return sum(
        (MaskScore.of(mask, c) for (_, mask), c in zip(photos, called, strict=True)), MaskScore()
    )


def _worst_light(segmenter: Segmenter, photos: list[Labelled]) -> tuple[CropRisk, int]:
    """The crop risk, and the number of crop plants behind it."""
    scores = {light: _score(segmenter, photos, light) for light in ORDINARY_LIGHTS}
    light = max(scores, key=lambda name: scores[name].crop_called_weed or 0)
    plants = max(score.crop_plants_called_weed or 0 for score in scores.values())
    risk = CropRisk(
        pixels=scores[light].crop_called_weed or 0,
        plants=plants,
        light=light,
        photographs=len(photos),
    )
    return risk, int(scores[light].crop_plants[1])


def _calibrate(
    graph: onnx.ModelProto,
    card: ModelCard,
    gaussians: dict[str, Array],
    weights: str,
    val: list[Labelled],
    path: Path,
) -> ModelCard:
    """The first half of `val` sets the threshold, and only the second measures the risk."""

    def written() -> Segmenter:
        path.write_bytes(export.model_bytes(graph, card, gaussians, weights))
        return Segmenter(Settings(model=path))

    half = len(val) // 2
    for card.weed_threshold in THRESHOLDS:
        segmenter = written()
        if _worst_light(segmenter, val[:half])[0].pixels <= RISK_AIM:
            break
    risk, plants = _worst_light(segmenter, val[half:])
    card.crop_risk = risk if plants >= MIN_CROP_PLANTS else None
    card.scores = {"val_miou": _score(segmenter, val).miou or 0}
    written()
    return card
