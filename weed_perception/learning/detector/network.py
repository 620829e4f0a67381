"""The semi-supervised diffusion weed detection network."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from weed_perception.formats.model_file import Architecture
from weed_perception.learning.detector.boxes import best, overlaps, picked, unbeaten
from weed_perception.learning.detector.decoder import DecoderLayer
from weed_perception.learning.detector.diffusion import Denoiser, halved
from weed_perception.learning.detector.encoder import STRIDES, HybridEncoder
from weed_perception.learning.detector.layers import cell_centres, conv, tokens
from weed_perception.learning.detector.sizes import GENERATIVE, SIZES
from weed_perception.learning.fitting import half_precision

_SAME_QUERY_IOU = 0.7


class Guesses(NamedTuple):
    logits: Tensor
    """(batch, guesses, 2): of crop and of weed, each taught to say how well the box fits."""
    boxes: Tensor


class Output(NamedTuple):
    dense: Guesses
    cells: Tensor
    """The centre of each dense guess's cell."""
    layers: list[Guesses]
    """The queries after each decoder layer, followed by any hints."""


class DetectorNet(nn.Module):
    def __init__(self, architecture: Architecture, imagenet: bool = False) -> None:
        super().__init__()
        self.size = size = SIZES[architecture.network]
        self.denoiser = Denoiser(size.generator_channels)
        self._generative = GENERATIVE in architecture.blocks
        generated = self.denoiser.widths[1:] if self._generative else []
        self.encoder = HybridEncoder(architecture.network, generated, imagenet)
        self.heads = nn.ModuleList(self._dense_head(size.channels) for _ in STRIDES)
        self.hint = nn.Parameter(torch.zeros(size.channels))
        self.decoder = nn.ModuleList(
            DecoderLayer(size.channels, size.heads) for _ in range(size.layers)
        )

    @staticmethod
    def _dense_head(channels: int) -> nn.Module:
        out = nn.Conv2d(channels, 6, 1)
        nn.init.normal_(out.weight, std=0.01)
        out.bias = nn.Parameter(torch.tensor([-5.0] * 2 + [math.log(2)] * 4))
        return nn.Sequential(conv(channels, channels), out)

    def _dense(self, maps: list[Tensor]) -> tuple[Guesses, Tensor]:
        logits, boxes, cells = [], [], []
        for head, grid, stride in zip(self.heads, maps, STRIDES, strict=True):
            answer, centre = tokens(head(grid)), cell_centres(grid, stride)
            reach = stride * answer[..., 2:].clamp(max=4).exp()
            logits.append(answer[..., :2])
            boxes.append(torch.cat([centre - reach[..., :2], centre + reach[..., 2:]], 2))
            cells.append(centre)
        return Guesses(torch.cat(logits, 1), torch.cat(boxes, 1)), torch.cat(cells)

    def _select(self, dense: Guesses) -> Tensor:
        """Uncertainty-minimal selection: the cells surest of both class and box, less repeats."""
        sureness = dense.logits.sigmoid().amax(2, keepdim=True)
        likely = best(sureness[..., 0], 2 * self.size.queries)
        scores = picked(sureness, likely)[..., 0]
        kept = unbeaten(overlaps(picked(dense.boxes, likely)) > _SAME_QUERY_IOU, scores)
        return likely.gather(1, best(scores + kept, self.size.queries))

    def forward(self, rgba: Tensor, hints: Tensor | None = None) -> Output:
        """`hints` are noised true boxes. They become denoising queries, which no other sees."""
        with torch.no_grad():
            generated = self.denoiser.features(halved(rgba)) if self._generative else []
        with half_precision(rgba.device, wanted=self.training):
            maps = self.encoder(rgba, generated)
        maps = [grid.float() for grid in maps]
        dense, cells = self._dense(maps)
        start = Guesses(dense.logits.detach(), dense.boxes.detach())
        chosen = self._select(start)
        queries = picked(torch.cat([tokens(grid) for grid in maps], 1), chosen)
        logits, boxes, sees = picked(start.logits, chosen), picked(start.boxes, chosen), None
        if hints is not None:
            count = queries.shape[1]
            queries = torch.cat([queries, self.hint.expand(*hints.shape[:2], -1)], 1)
            logits = torch.cat([logits, torch.zeros_like(hints[..., :2])], 1)
            boxes = torch.cat([boxes, hints], 1)
            sees = torch.eye(queries.shape[1], dtype=torch.bool, device=rgba.device)
            sees[:count, :count] = True
        layers, maps = [], [grid.contiguous() for grid in maps]
        for layer in self.decoder:
            queries, logits, boxes = layer(queries, logits.detach(), boxes.detach(), maps, sees)
            layers.append(Guesses(logits, boxes))
        return Output(dense, cells, layers)
