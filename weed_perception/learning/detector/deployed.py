"""The whole graph of a detector's file."""

from typing import ClassVar

import torch
from torch import Tensor

from weed_perception.learning.deployed import Described
from weed_perception.learning.detector.boxes import merged
from weed_perception.learning.detector.layers import extent
from weed_perception.learning.detector.network import DetectorNet
from weed_perception.learning.model import Model


class DeployedDetector(Described):
    outputs = "scores", "boxes", "features"
    quantised = tuple(f"/net/encoder/{part}" for part in ("backbone", "projections", "ccff"))
    quantised_types: ClassVar = ["Conv", "Relu", "Add", "Sigmoid", "Mul", "Concat", "Resize"]
    clips_outliers = True

    def __init__(self, net: DetectorNet) -> None:
        super().__init__()
        self.net = net

    @classmethod
    def stored_in(cls, model: Model) -> "DeployedDetector":
        deployed = cls(DetectorNet(model.card))
        deployed.load(model)
        return deployed

    def forward(self, image: Tensor, thumbnail: Tensor) -> tuple[Tensor, ...]:
        """Each frame is also looked at turned round, since one look can miss a plain crop plant."""
        views = torch.cat([image, image.flip(1, 2)]).permute(0, 3, 1, 2)
        logits, boxes = self.net(self.normalise(views)).layers[-1]
        turned_back = (extent(image[..., 0]) - boxes[1].reshape(-1, 2, 2).flip(1)).flatten(1)
        both = logits.sigmoid().reshape(1, -1, 2), torch.cat([boxes[0], turned_back])[None]
        scores, boxes = merged(*both)
        return scores[0], boxes[0], self.features(thumbnail)
