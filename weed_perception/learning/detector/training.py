"""`train detector`: from photographs and boxes to a model that is ready for the robot."""

from dataclasses import dataclass

import numpy as np
import torch

from weed_perception.classes import FALLOW, Array
from weed_perception.formats.model_file import Architecture, ModelCard, named_model
from weed_perception.learning import finishing, risk
from weed_perception.learning.detector.deployed import DeployedDetector
from weed_perception.learning.detector.encoder import STRIDES
from weed_perception.learning.detector.lesson import DetectorLesson
from weed_perception.learning.detector.material import BoxMaterial, as_boxes, as_truth, crop_boxes
from weed_perception.learning.detector.network import DetectorNet
from weed_perception.learning.detector.scenes import Scene
from weed_perception.learning.detector.sizes import GENERATIVE, RECIPES, SIZES
from weed_perception.learning.fitting import Session, fit, rank
from weed_perception.learning.material import Labelled
from weed_perception.learning.model import Model
from weed_perception.learning.variation import ORDINARY_LIGHTS
from weed_perception.scoring.boxes import BoxScore
from weed_perception.vision.detector import Detector
from weed_perception.vision.network_input import fitted

_THRESHOLDS = 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9


@dataclass(frozen=True)
class DetectorJob:
    """Without a `base`, the backbone starts from ImageNet."""

    material: BoxMaterial
    base: Model | None
    size: str
    recipe: str
    side: int | None = None
    m_per_px: float | None = None

    def card(self) -> ModelCard:
        material = self.material
        side = self.side or material.suitable_side(SIZES[self.size].least_side)
        architecture = Architecture(
            network=self.size, blocks=(GENERATIVE,) * (self.recipe == RECIPES[-1])
        )
        card = material.card(architecture, side, STRIDES[-1], self.m_per_px, self.base)
        return card.model_copy(update={"task": "detector"})


def _score(detector: Detector, photos: list[Labelled], light: str = "as taken") -> BoxScore:
    score = BoxScore()
    for rgb, rows in photos:
        lit = ORDINARY_LIGHTS[light](rgb)
        score.add_detections(as_boxes(rows, rgb), lit, detector.segment(lit), detector.card)
    return score


def measured(model: Model, val: list[Labelled]) -> Model:
    """With a weed threshold, a crop risk and scores, as far as `val` allows."""

    def crop_called_weed(
        detector: Detector, photos: list[Labelled], light: str
    ) -> tuple[float, float]:
        share = _score(detector, photos, light).crop_boxes_called_weed or 0
        return share, share

    model = model.with_card(weed_threshold=_THRESHOLDS[0])
    parts = risk.Division.of(val, crop_boxes)
    model = risk.calibrated(model, parts, _THRESHOLDS, Detector, crop_called_weed)
    figures = _score(risk.opened(model, Detector), val).figures() if val else {}
    names = "map50", "map75", "box_precision", "box_recall"
    return model.with_card(
        scores={f"val_{n}": figures[n] for n in names if figures.get(n) is not None}
    )


def train_detector(job: DetectorJob, session: Session) -> tuple[Model, Array | None] | None:
    """The model, and a sheet of generated images. Under `torchrun` only one process gets them."""
    torch.manual_seed(session.seed)
    card, material = job.card(), job.material
    deployed = DeployedDetector(DetectorNet(card, imagenet=job.base is None))
    deployed.load(job.base or Model.read(named_model(FALLOW)), only="" if job.base else "stem")
    side = max(card.input_size)
    labelled = [
        Scene(small := fitted(rgb, side), as_truth(rows, small))
        for photos in material.train
        for rgb, rows in photos
    ]
    unlabelled = [fitted(rgb, side) for rgb in material.unlabelled]
    lesson = DetectorLesson(deployed.net, labelled, unlabelled, job.recipe)
    fit(lesson, session.for_job(material.digest(), card, job.base and job.base.card, job.recipe))
    if rank():
        return None
    card.steps = session.budget.repeatable_steps
    model = finishing.finish(deployed, card, material, [], session.seed)
    return measured(model, material.val), lesson.sheet(np.random.default_rng(session.seed))
