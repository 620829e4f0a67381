"""The two ways in which the diffusion model's features enter the detector.

In both, W has a row for each place of the generated features and a column for each place of the
real ones. At stride 8 the real ones are pooled to stride 16, which keeps W a quarter of the size.
"""

from torch import Tensor, nn
from torch.nn import functional

from weed_perception.learning.detector.layers import (
    as_grid,
    cell_centres,
    sinusoids,
    tokens,
    zeroed,
)


def _weighted(generated: Tensor, real: Tensor, stride: int, placed: bool) -> Tensor:
    """softmax(generated · realᵀ) · real, as a grid."""
    real = functional.avg_pool2d(real, 2) if stride == 8 else real
    query, key = tokens(generated), tokens(real)
    if placed:
        channels = int(real.shape[1])
        query = query + sinusoids(cell_centres(generated, stride) / 16, channels)
        key = key + sinusoids(cell_centres(real, max(stride, 16)) / 16, channels)
    attended = functional.scaled_dot_product_attention(
        query[:, None], key[:, None], tokens(real)[:, None]
    )
    return as_grid(attended[:, 0], generated)


class GenerativeAttention(nn.Module):
    """Equations 20 to 23. The real features are narrowed to the generated ones' channels."""

    def __init__(self, channels: int, generated: int, stride: int) -> None:
        super().__init__()
        self._stride = stride
        self.embed = nn.Conv2d(generated, channels // 2, 1)
        self.narrow = nn.Conv2d(channels, channels // 2, 1)
        self.out = zeroed(nn.Conv2d(channels // 2, channels, 3, padding=1))

    def forward(self, real: Tensor, generated: Tensor) -> Tensor:
        embedded = self.embed(generated)
        fused = _weighted(embedded, self.narrow(real), self._stride, placed=False) + embedded
        return real + self.out(fused)


class GeneratedFusion(nn.Module):
    """Equation 12, added to a layer of CCFF as a residual."""

    def __init__(self, channels: int, generated: int, stride: int) -> None:
        super().__init__()
        self._stride = stride
        self.embed = nn.Conv2d(generated, channels, 1)
        self.out = zeroed(nn.Conv2d(channels, channels, 1))

    def forward(self, real: Tensor, generated: Tensor) -> Tensor:
        return real + self.out(_weighted(self.embed(generated), real, self._stride, placed=True))
