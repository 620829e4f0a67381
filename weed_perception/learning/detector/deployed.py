"""The whole graph of a detector's file."""

from torch import Tensor

from weed_perception.learning.deployed import Described
from weed_perception.learning.detector.network import DetectorNet, final
from weed_perception.learning.model import Model


class DeployedDetector(Described):
    outputs = "scores", "boxes", "features"
    quantised = tuple(f"/net/encoder/{part}" for part in ("backbone", "projections", "ccff"))

    def __init__(self, net: DetectorNet) -> None:
        super().__init__()
        self.net = net

    @classmethod
    def stored_in(cls, model: Model) -> "DeployedDetector":
        deployed = cls(DetectorNet(model.card))
        deployed.load(model)
        return deployed

    def forward(self, image: Tensor, thumbnail: Tensor) -> tuple[Tensor, ...]:
        scores, boxes = final(self.net(self.normalise(image.permute(0, 3, 1, 2))))
        return scores[0], boxes[0], self.features(thumbnail)
