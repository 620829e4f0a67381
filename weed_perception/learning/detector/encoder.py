"""The efficient hybrid encoder: a backbone's S3 to S5, AIFI and CCFF."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from weed_perception.learning.backbones import Frozen, mobile_stages, resnet_stages
from weed_perception.learning.detector.generative import GeneratedFusion, GenerativeAttention
from weed_perception.learning.detector.layers import (
    FeedForward,
    SelfAttention,
    as_grid,
    cell_centres,
    conv,
    sinusoids,
    tokens,
)
from weed_perception.learning.detector.sizes import SIZES

STRIDES = 8, 16, 32
_BACKBONES = {"small": (mobile_stages, (64, 96, 128)), "paper": (resnet_stages, (512, 1024, 2048))}


class Aifi(nn.Module):
    def __init__(self, channels: int, heads: int) -> None:
        super().__init__()
        self.attention, self.feed = SelfAttention(channels, heads), FeedForward(channels)

    def forward(self, s5: Tensor) -> Tensor:
        places = sinusoids(cell_centres(s5, 1), int(s5.shape[1]))
        return as_grid(self.feed(self.attention(tokens(s5), places)), s5)


class _Fusion(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.merge, self.mix = conv(2 * channels, channels), conv(channels, channels, 3)

    def forward(self, one: Tensor, other: Tensor) -> Tensor:
        merged = self.merge(torch.cat([one, other], 1))
        return merged + self.mix(merged)


class Ccff(nn.Module):
    """Down the scales and up again, through 1×1 and 3×3 convolutions."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.fusions = nn.ModuleList(_Fusion(channels) for _ in range(4))
        self.halvings = nn.ModuleList(conv(channels, channels, 3, 2) for _ in range(2))

    def forward(self, s3: Tensor, s4: Tensor, s5: Tensor) -> list[Tensor]:
        s4 = self.fusions[0](s4, functional.interpolate(s5, scale_factor=2.0))
        s3 = self.fusions[1](s3, functional.interpolate(s4, scale_factor=2.0))
        s4 = self.fusions[2](s4, self.halvings[0](s3))
        return [s3, s4, self.fusions[3](s5, self.halvings[1](s4))]


class HybridEncoder(nn.Module):
    """`generated` has the channels of the generated features at each stride, if any are used."""

    def __init__(self, size: str, generated: list[int], imagenet: bool) -> None:
        super().__init__()
        (stages, widths), channels = _BACKBONES[size], SIZES[size].channels
        to_4, to_8, to_16, to_32, *_ = stages(imagenet)
        self.backbone = nn.ModuleList([nn.Sequential(Frozen(to_4), to_8), to_16, to_32])
        self.projections = nn.ModuleList(conv(width, channels) for width in widths)
        self.aifi, self.ccff = Aifi(channels, SIZES[size].heads), Ccff(channels)
        scales = list(zip(generated, STRIDES, strict=False))
        self.attentions = nn.ModuleList(GenerativeAttention(channels, *s) for s in scales)
        self.fusions = nn.ModuleList(GeneratedFusion(channels, *s) for s in scales)

    def forward(self, features: Tensor, generated: list[Tensor]) -> list[Tensor]:
        scales = []
        for stage, project in zip(self.backbone, self.projections, strict=True):
            features = stage(features)
            scales.append(project(features))
        for index, attend in enumerate(self.attentions):
            scales[index] = attend(scales[index], generated[index])
        scales = self.ccff(*scales[:2], self.aifi(scales[2]))
        for index, fuse in enumerate(self.fusions):
            scales[index] = fuse(scales[index], generated[index])
        return scales
