"""AHFF-Net's adaptation to a new field, sections 2.2 and 3.1 of its paper."""

import math

import cv2
import numpy as np
import torch
from numpy.random import Generator
from skimage.metrics import structural_similarity

from weed_perception.classes import Array
from weed_perception.errors import InputError
from weed_perception.formats.model_file import ModelCard
from weed_perception.learning.ahff import dice_loss
from weed_perception.learning.batches import Batch, Example
from weed_perception.learning.colour import Reinhard
from weed_perception.learning.course import Course
from weed_perception.learning.fitting import Pace
from weed_perception.learning.material import Labelled
from weed_perception.learning.network import Network
from weed_perception.learning.training import Job

PATCH_PX, PATCHES, EPOCHS, RATE = 512, 5, 150, 1e-5
STEPS = EPOCHS * (2 + PATCHES)


def _square(rgb: Array, mask: Array, size: tuple[int, int] = (PATCH_PX, PATCH_PX)) -> Labelled:
    return (
        cv2.resize(rgb, size, interpolation=cv2.INTER_AREA),
        cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT),
    )


def patches(rgb: Array, mask: Array) -> list[Labelled]:
    """Overlapping patches, whose steps are set to cover the image with no padding."""
    rgb, mask = _square(rgb, mask, (max(mask.shape[1], PATCH_PX), max(len(mask), PATCH_PX)))
    tops, lefts = (
        np.linspace(0, side - PATCH_PX, math.ceil(side / PATCH_PX)).astype(int)
        for side in mask.shape
    )
    cuts = [np.s_[top : top + PATCH_PX, left : left + PATCH_PX] for top in tops for left in lefts]
    return [(rgb[cut], mask[cut]) for cut in cuts]


def training_images(rgb: Array, mask: Array) -> list[Labelled]:
    """The image, its half turn, and their five patches with the highest SSIM (equation 2).

    The paper names no reference for SSIM. Here it is the whole image that the patch came from.
    """
    wholes, scored = [], []
    for turned in (rgb, mask), (cv2.flip(rgb, -1), cv2.flip(mask, -1)):
        wholes.append(_square(*turned))
        for patch in patches(*turned):
            similarity = structural_similarity(patch[0], wholes[-1][0], channel_axis=2)
            scored.append((similarity, patch))
    return wholes + [patch for _, patch in sorted(scored, key=lambda s: -s[0])[:PATCHES]]


def paper(job: Job, net: Network) -> tuple[Course, ModelCard]:
    """Adam at 1e-5 with cosine annealing and the Dice loss, an image a step."""
    colour = job.base.card.colour
    if colour is None:
        raise InputError("--base: it does not record its photographs' colour; train it again")
    if len(job.material.photos) > 1:
        raise InputError("--method paper: takes one labelled photograph")
    [[(rgb, mask)]] = job.material.train
    images = training_images(Reinhard(colour)(torch.tensor(rgb)).numpy(), mask)
    examples = [Example.of(*pair, PATCH_PX) for pair in images]

    def batches(rng: Generator, _: float) -> Batch:
        example = examples[rng.integers(len(examples))]
        return Batch.of([example.rgb], [example.truth])

    course = Course(batches, Pace(RATE, RATE, weight_decay=0, warm_up_steps=1), dice_loss)
    card = job.card(job.side or PATCH_PX)
    return course, card.model_copy(update={"colour": colour, "recolours": True})
