"""A slowly moving copy of the student, which labels unlabelled and generated images."""

import copy

import torch
from torch import Tensor, nn

from weed_perception.learning.detector.boxes import best, iou, merged, picked
from weed_perception.learning.detector.network import DetectorNet

MOMENTUM = 0.999
TAU, MOST_SPREAD = 0.5, 0.15
MOST_LABELS = 48
_DOUBTFUL = 0.15


def filtered(scores: Tensor, boxes: Tensor) -> Tensor:
    """Truth rows from (views, batch, queries, ...) predictions of the same images.

    A box is a label if its mean probability reaches τ and its spread (equation 13) is small.
    """
    overlap, twin = (
        iou(boxes[0, :, :, None], boxes[:, :, None]).mul(scores.amax(3)[:, :, None] > 0).max(3)
    )
    agrees = (overlap > 0.5)[..., None]
    repeated = torch.stack([picked(*pair) for pair in zip(scores, twin, strict=True)]) * agrees
    twins = torch.stack([picked(*pair) for pair in zip(boxes, twin, strict=True)])
    mean, top = repeated.mean(0), repeated.mean(0).amax(2, keepdim=True)
    alone = scores[0].amax(2, keepdim=True)
    steady = repeated.std(0, correction=0).amax(2, keepdim=True) <= MOST_SPREAD
    classes = ((mean == top) & (top >= TAU) & steady).float()
    rows = torch.cat([torch.where(agrees, twins, boxes[0]).mean(0), classes], 2)
    return picked(rows * (alone >= _DOUBTFUL), best(alone[..., 0], MOST_LABELS))


class Teacher(nn.Module):
    def __init__(self, student: DetectorNet) -> None:
        super().__init__()
        self.net = copy.deepcopy(student).requires_grad_(False).eval()
        self.steps = nn.Buffer(torch.tensor(0))

    def train(self, mode: bool = True) -> "Teacher":
        return super().train(False)

    @torch.no_grad()
    def follow(self, student: DetectorNet) -> None:
        """Equation 15. The momentum grows to its value, or in a short run it would never move."""
        self.steps.add_(1)
        momentum = min(MOMENTUM, int(self.steps) / (int(self.steps) + 9))
        pairs = zip(self.net.state_dict().values(), student.state_dict().values(), strict=True)
        for own, new in pairs:
            if own.is_floating_point():
                own.lerp_(new, 1 - momentum)

    @torch.no_grad()
    def label(self, rgba: Tensor) -> Tensor:
        """The repeated predictions are of each image as it is, and flipped each way."""
        rows, columns = rgba.shape[2:]
        views = torch.cat([rgba, rgba.flip(3), rgba.flip(2)])
        logits, boxes = self.net(views).layers[-1]
        scores, boxes = (torch.stack(part.chunk(3)) for part in merged(logits.sigmoid(), boxes))
        boxes[1, ..., ::2] = columns - boxes[1, ..., ::2].flip(-1)
        boxes[2, ..., 1::2] = rows - boxes[2, ..., 1::2].flip(-1)
        return filtered(scores, boxes)
