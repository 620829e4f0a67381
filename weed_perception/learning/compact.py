"""The network that the robot runs."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from weed_perception.learning.backbones import mobile_stages
from weed_perception.learning.network import Answers, Network, dice, probabilities


def _conv(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    padding = kernel // 2 if stride == 1 else 0
    conv = nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Context(nn.Module):
    """A residual block that sees further, and starts out as no change."""

    def __init__(self, channels: int, dilation: int) -> None:
        super().__init__()
        wide = nn.Conv2d(channels, channels, 3, padding=dilation, dilation=dilation, bias=False)
        back, gate = nn.Conv2d(channels, channels, 1, bias=False), nn.BatchNorm2d(channels)
        nn.init.zeros_(gate.weight)
        self.branch = nn.Sequential(wide, nn.BatchNorm2d(channels), nn.ReLU(), back, gate)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.branch(features)


def _doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0)


class CompactNet(Network):
    """MobileNetV4-small to stride 16 and a decoder of dense convolutions, which int8 favours.

    It answers in 4x4 blocks, so that no layer works at full resolution.
    """

    block, channels = 4, 4
    layers = "to_4", "to_8", "to_16", "context", "from_16", "from_8", "from_4"

    def __init__(self, pretrained: bool = True) -> None:
        super().__init__()
        self.to_4, self.to_8, self.to_16, *_ = mobile_stages(pretrained)
        self.context = nn.Sequential(_Context(96, 2), _Context(96, 3))
        self.from_16 = nn.Sequential(_conv(96, 96, 3), _conv(96, 64, 1))
        self.from_8 = nn.Sequential(_conv(128, 64, 1), _conv(64, 64, 3), _conv(64, 32, 1))
        # The encoder blurs the outlines of small weeds; these patches keep them.
        self.patches = _conv(4, 32, 4, stride=4)
        self.from_4 = nn.Sequential(_conv(96, 48, 1), _conv(48, 32, 3), _conv(32, 32, 3))
        self.plant = nn.Conv2d(32, 16, 1)
        self.weed = nn.Conv2d(32, 16, 1)

    def forward(self, rgba: Tensor) -> Answers:
        at_4 = self.to_4(rgba)
        at_8 = self.to_8(at_4)
        merged = self.from_16(self.context(self.to_16(at_8)))
        merged = self.from_8(torch.cat([at_8, _doubled(merged)], 1))
        merged = self.from_4(torch.cat([at_4, self.patches(rgba), _doubled(merged)], 1))
        return self.plant(merged), self.weed(merged)

    def loss(self, plant: Tensor, weed: Tensor, truth: Tensor) -> Tensor:
        """Cross-entropy of both questions plus the Dice loss of crop and weed."""
        is_crop, is_weed, weight, known = truth.chunk(4, 1)
        is_plant, sure = (is_crop + is_weed).clamp(max=1), weight * known
        entropy = functional.binary_cross_entropy_with_logits
        _, as_crop, as_weed = probabilities(plant, weed)
        return (
            entropy(plant, is_plant, weight)
            + 2 * entropy(weed, is_weed / is_plant.clamp(min=1e-3), sure * is_plant)
            + 0.3 * (1 - dice(as_crop, is_crop, sure))
            + 0.5 * (1 - dice(as_weed, is_weed, sure))
        )

    def pretrained_parameters(self) -> set[nn.Parameter]:
        return {p for stage in (self.to_4, self.to_8, self.to_16) for p in stage.parameters()}
