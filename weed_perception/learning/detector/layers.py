"""Small parts that the encoder and the decoder share."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def conv(inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.SiLU())


def perceptron(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


def zeroed(layer: nn.Module) -> nn.Module:
    """So that a residual branch starts out as no change."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def sinusoids(positions: Tensor, channels: int) -> Tensor:
    """Equation 14, for each coordinate on the last axis."""
    count = channels // 2 // int(positions.shape[-1])
    angles = positions[..., None] / 10000 ** (torch.arange(count, device=positions.device) / count)
    return torch.cat([angles.sin(), angles.cos()], -1).flatten(-2)


def tokens(grid: Tensor) -> Tensor:
    return grid.flatten(2).transpose(1, 2)


def as_grid(sequence: Tensor, like: Tensor) -> Tensor:
    return sequence.transpose(1, 2).reshape(like.shape[0], -1, like.shape[2], like.shape[3])


def extent(grids: Tensor) -> Tensor:
    """The width and height of (count, rows, columns), in a form that can be exported."""
    ones = torch.ones_like(grids[0], dtype=torch.float32)
    return torch.stack([ones[0].sum(), ones[:, 0].sum()])


def cell_centres(grid: Tensor, stride: int) -> Tensor:
    """(cells, 2): x and y in the image's pixels."""
    ones = torch.ones_like(grid[0, 0], dtype=torch.float32)
    return (torch.stack([ones.cumsum(1), ones.cumsum(0)], 2).reshape(-1, 2) - 0.5) * stride


class SelfAttention(nn.Module):
    """Equation 11, with a residual. Positions are added to queries and keys only."""

    def __init__(self, channels: int, heads: int) -> None:
        super().__init__()
        self._split = heads, channels // heads
        self.query, self.key, self.value, self.out = (
            nn.Linear(channels, channels) for _ in range(4)
        )
        self.norm = nn.LayerNorm(channels)

    def forward(self, items: Tensor, places: Tensor, sees: Tensor | None = None) -> Tensor:
        placed = items + places
        query, key, value = (
            part.reshape(items.shape[0], -1, *self._split).transpose(1, 2)
            for part in (self.query(placed), self.key(placed), self.value(items))
        )
        attended = functional.scaled_dot_product_attention(query, key, value, sees)
        return self.norm(items + self.out(attended.transpose(1, 2).flatten(2)))


class FeedForward(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.branch = perceptron(channels, 4 * channels, channels)
        self.norm = nn.LayerNorm(channels)

    def forward(self, items: Tensor) -> Tensor:
        return self.norm(items + self.branch(items))
