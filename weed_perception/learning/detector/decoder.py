"""The query decoder. Each layer looks inside a query's box, and corrects its box and scores."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from weed_perception.learning.detector.boxes import centres, sides
from weed_perception.learning.detector.encoder import STRIDES
from weed_perception.learning.detector.layers import (
    FeedForward,
    SelfAttention,
    extent,
    perceptron,
    sinusoids,
    zeroed,
)

_POINTS = 4


class _Look(nn.Module):
    """Deformable attention: each head reads a few points of each scale, placed by the box."""

    def __init__(self, channels: int, heads: int) -> None:
        super().__init__()
        self._heads, self._width, count = heads, channels // heads, heads * len(STRIDES) * _POINTS
        self.offsets, self.weights = nn.Linear(channels, 2 * count), nn.Linear(channels, count)
        zeroed(self.weights)
        nn.init.zeros_(self.offsets.weight)
        nn.init.uniform_(self.offsets.bias, -0.55, 0.55)
        self.out, self.norm = nn.Linear(channels, channels), nn.LayerNorm(channels)

    def forward(self, queries: Tensor, places: Tensor, boxes: Tensor, maps: list[Tensor]) -> Tensor:
        batch, placed, heads = queries.shape[0], queries + places, self._heads
        offsets = self.offsets(placed).reshape(batch, -1, heads, len(maps) * _POINTS, 2)
        points = centres(boxes)[:, :, None, None] + offsets * sides(boxes)[:, :, None, None]
        size = STRIDES[-1] * extent(maps[-1][0])
        grids = (2 * points / size - 1).transpose(1, 2).flatten(0, 1).split(_POINTS, 2)
        read = [
            functional.grid_sample(
                values.reshape(-1, self._width, values.shape[2], values.shape[3]),
                grid,
                align_corners=False,
            )
            for values, grid in zip(maps, grids, strict=True)
        ]
        weights = self.weights(placed).reshape(batch, -1, heads, len(maps) * _POINTS).softmax(3)
        seen = (torch.cat(read, 3) * weights.transpose(1, 2).flatten(0, 1)[:, None]).sum(3)
        seen = seen.reshape(batch, heads * self._width, -1).transpose(1, 2)
        return self.norm(queries + self.out(seen))


class DecoderLayer(nn.Module):
    def __init__(self, channels: int, heads: int) -> None:
        super().__init__()
        self._channels = channels
        self.place = perceptron(channels, channels, channels)
        self.attention, self.look = SelfAttention(channels, heads), _Look(channels, heads)
        self.feed = FeedForward(channels)
        self.scores, self.edges = zeroed(nn.Linear(channels, 2)), perceptron(channels, channels, 4)
        zeroed(self.edges[-1])

    def forward(
        self,
        queries: Tensor,
        logits: Tensor,
        boxes: Tensor,
        maps: list[Tensor],
        sees: Tensor | None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        size = sides(boxes)
        places = self.place(sinusoids(torch.cat([centres(boxes), size], 2) / 32, self._channels))
        queries = self.feed(self.look(self.attention(queries, places, sees), places, boxes, maps))
        moves = 0.4 * self.edges(queries).tanh() * torch.cat([size, size], 2)
        return queries, logits + self.scores(queries), boxes + moves
