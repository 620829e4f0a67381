"""The training loop."""

import math
import time
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from weed_perception.classes import Array
from weed_perception.learning.batches import Example, batch
from weed_perception.learning.compact import GREY, SPREAD, CompactNet

PEAK_RATE = 3e-3


def normalised(rgba: Array) -> Tensor:
    """(batch, rows, columns, 4) bytes to the network's input."""
    return (torch.from_numpy(rgba).permute(0, 3, 1, 2).float() - GREY) / SPREAD


def _loss(plant: Tensor, weed: Tensor, truth: Tensor) -> Tensor:
    """Cross-entropy of both questions plus the Dice loss of crop and weed."""
    is_crop, is_weed, weight = torch.split(functional.pixel_unshuffle(truth, 4), 16, 1)
    is_plant = (is_crop + is_weed).clamp(max=1)
    entropy = functional.binary_cross_entropy_with_logits
    loss = entropy(plant, is_plant, weight)
    loss = loss + 2 * entropy(weed, is_weed / is_plant.clamp(min=1e-3), weight * is_plant)
    as_plant = plant.sigmoid()
    as_weed = as_plant * weed.sigmoid()
    for found, true, share in ((as_plant - as_weed, is_crop, 0.3), (as_weed, is_weed, 0.5)):
        overlap = (2 * (weight * found * true).sum() + 1) / ((weight * (found + true)).sum() + 1)
        loss = loss + share * (1 - overlap)
    return loss


def _optimiser(net: CompactNet) -> torch.optim.Optimizer:
    """AdamW, slower on the encoder so that it keeps what ImageNet taught it."""
    encoder = {p for stage in (net.to_4, net.to_8, net.to_16) for p in stage.parameters()}
    groups = [
        {
            "params": [p for p in net.parameters() if (p in encoder, p.ndim > 1) == (old, kernel)],
            "peak": PEAK_RATE / 2 if old else PEAK_RATE,
            "weight_decay": 0.03 if kernel else 0.0,
        }
        for old in (True, False)
        for kernel in (True, False)
    ]
    return torch.optim.AdamW(groups, fused=True)


def fit(
    net: CompactNet,
    photos: list[Example],
    drawn: list[Example],
    seconds: float,
    seed: int,
    report: Callable[[float], object],
) -> None:
    """Train in place for `seconds`, telling `report` the share done after each step."""
    rng = np.random.default_rng(seed)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    # Without native bfloat16, autocast is many times slower than float32.
    half = device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
    net.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimiser = _optimiser(net)
    start = time.monotonic()
    while (done := (time.monotonic() - start) / seconds) < 1:
        for group in optimiser.param_groups:
            group["lr"] = group["peak"] * min(done / 0.02, 1) * (1 + math.cos(math.pi * done)) / 2
        rgba, truth = batch(photos, drawn, rng)
        with torch.autocast(device.type, torch.bfloat16, enabled=half):
            plant, weed = net(normalised(rgba).to(device))
        target = torch.from_numpy(truth).permute(0, 3, 1, 2).to(device)
        loss = _loss(plant.float(), weed.float(), target)
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        report(done)
    net.cpu().eval()
