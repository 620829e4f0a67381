"""Learning from unlabelled photographs, beside a few labelled ones."""

import cv2
import torch
from numpy.random import Generator

from weed_perception.classes import Array
from weed_perception.learning.batches import TILES, Batch, Example, Mixing, batch
from weed_perception.learning.fitting import half_precision
from weed_perception.learning.network import STRIDE, Network, channels_first
from weed_perception.learning.pseudo_labels import pseudo_labels
from weed_perception.vision.network_input import fitted, network_inputs

_ROUNDS = 0.25, 0.5, 0.75  # shares of training at which the pseudo-labels are made anew
_MIXING = Mixing(zoom_spread=0.35, paste_chance=0.5, other_soil_chance=0.4)
_TRUSTED_IOU = 0.5


def _logits(net: Network, rgb: Array) -> tuple[Array, Array]:
    on = next(net.parameters()).device
    rgba = channels_first(network_inputs(rgb, STRIDE)["image"]).to(on)
    with torch.no_grad(), half_precision(on):
        plant, weed = (a[0, 0, : len(rgb), : rgb.shape[1]].cpu() for a in net.eval().ask(rgba))
    return plant.numpy(), weed.numpy()


def _plant_iou(net: Network, examples: list[Example], side: int) -> float:
    both = either = 0
    for example in examples[:5]:
        called = _logits(net, fitted(example.rgb, side))[0] > 0
        true = cv2.resize(example.truth, called.shape[::-1])[..., :2].max(axis=2) > 127
        both, either = both + (called & true).sum(), either + (called | true).sum()
    return both / max(either, 1)


class SelfTraining:
    """Batches of labelled tiles, and of pseudo-labelled ones with labelled plants pasted on.

    One photograph would make the network forget other soils. So if the base finds the labelled
    plants well, it stays the teacher of where plants are, and the network only says which kind.
    """

    def __init__(
        self, net: Network, labelled: list[Example], unlabelled: list[Array], side: int
    ) -> None:
        self._net, self._labelled, self._side = net, labelled, side
        self._unlabelled = [fitted(rgb, side) for rgb in unlabelled]
        self._plants: list[Array] = []
        if unlabelled and _plant_iou(net, labelled, side) > _TRUSTED_IOU:
            self._plants = [_logits(net, rgb)[0] for rgb in self._unlabelled]
        self._guessed = [
            Example.of(rgb, pseudo_labels(plant, None), side)
            for rgb, plant in zip(self._unlabelled, self._plants, strict=False)
        ]
        self._round = 0

    def _guess(self, index: int) -> Example:
        rgb = self._unlabelled[index]
        plant, weed = _logits(self._net, rgb)
        plant = self._plants[index] if self._plants else plant
        return Example.of(rgb, pseudo_labels(plant, weed), self._side)

    def __call__(self, rng: Generator, done: float) -> Batch:
        if (due := sum(done >= start for start in _ROUNDS)) > self._round:
            self._round = due
            self._guessed = [self._guess(index) for index in range(len(self._unlabelled))]
        known, guessed = self._labelled, self._guessed or self._labelled
        sources = [(known, known), (guessed, known)] * (TILES // 2)
        return batch(sources, rng, _MIXING)
