"""What the trainer, the exporter and `explain` need of any segmenter."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from weed_perception.classes import Array

STRIDE = 16
# Networks see (pixel - GREY) / SPREAD, which int8 holds exactly.
GREY, SPREAD = 114, 58.0

Answers = tuple[Tensor, Tensor]


def normalised(pixels: Tensor) -> Tensor:
    return (pixels.float() - GREY) / SPREAD


def channels_first(images: Array) -> Tensor:
    return torch.from_numpy(images).permute(0, 3, 1, 2)


class Network(nn.Module):
    """Asks two questions of each pixel: is this a plant, and if so is it a weed.

    The answers are logits of shape (batch, block², rows / block, columns / block), a channel for
    each pixel of a square block.
    """

    block: ClassVar[int]
    channels: ClassVar[int]  # of RGBA
    layers: ClassVar[tuple[str, ...]]  # those that `explain` offers, from input to output

    def answers(self, output: Any) -> Answers:
        """From what `forward` returns. It stays in floating point when `forward` is quantised."""
        return output

    def loss(self, plant: Tensor, weed: Tensor, truth: Tensor) -> Tensor:
        """`truth` has the channels of a `Batch`, in blocks like the answers."""
        raise NotImplementedError

    def pretrained_parameters(self) -> set[nn.Parameter]:
        return set()

    def ask(self, rgba: Tensor) -> Answers:
        """Full-size logits, (batch, 1, rows, columns), for (batch, 4, rows, columns) bytes."""
        plant, weed = self.answers(self(normalised(rgba[:, : self.channels])))
        return (
            functional.pixel_shuffle(plant.float(), self.block),
            functional.pixel_shuffle(weed.float(), self.block),
        )


def probabilities(plant: Tensor, weed: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Of soil, crop and weed."""
    as_plant = plant.sigmoid()
    as_weed = as_plant * weed.sigmoid()
    return 1 - as_plant, as_plant - as_weed, as_weed


def dice(found: Tensor, true: Tensor, weight: Tensor) -> Tensor:
    return (2 * (weight * found * true).sum() + 1) / ((weight * (found + true)).sum() + 1)
