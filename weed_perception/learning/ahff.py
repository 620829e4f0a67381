"""AHFF-Net: a U-Net with three added blocks. Equation numbers are the paper's."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from weed_perception.learning.network import Answers, Network, dice, probabilities


def _conv(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)


def _layer(inputs: int, outputs: int) -> nn.Sequential:
    """The U-Net's own layers put ReLU before batch normalisation (section 2.3)."""
    return nn.Sequential(_conv(inputs, outputs), nn.ReLU(), nn.BatchNorm2d(outputs))


def _normed(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(_conv(inputs, outputs), nn.BatchNorm2d(outputs))


def _perb(width: int) -> nn.Sequential:
    """Progressive encoder-stage refinement block, equation 6."""
    first, second, third = (_normed(width, width) for _ in range(3))
    return nn.Sequential(first, second, nn.ReLU(), third)


class Hmfb(nn.Module):
    """Hierarchical multi-stage feature fusion block, equations 7 to 13."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.stages = nn.ModuleList(_normed(width, width // 4) for _ in range(4))
        self.fuse = nn.Conv2d(width, width, 1)

    def forward(self, features: Tensor) -> Tensor:
        stages = [stage(features).relu() for stage in self.stages]
        return self.fuse(torch.cat(stages, 1) + features)


class Afeb(nn.Module):
    """Attention-driven feature enhancement block, equations 14 to 16."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.before, self.after = _normed(width, width), _normed(width, width)
        self.gate = nn.Conv2d(width, width, 1)

    def forward(self, features: Tensor) -> Tensor:
        features = self.before(features)
        return self.after(features * self.gate(features).sigmoid())


def dice_loss(plant: Tensor, weed: Tensor, truth: Tensor) -> Tensor:
    """Over the three classes, equation 17."""
    is_crop, is_weed, _, known = truth.chunk(4, 1)
    pairs = zip(probabilities(plant, weed), (1 - is_crop - is_weed, is_crop, is_weed), strict=True)
    return 1 - torch.stack([dice(found, true, known) for found, true in pairs]).mean()


class AhffNet(Network):
    """`width` is the first stage's channels. With no blocks this is the plain U-Net."""

    PUBLISHED_WIDTH = 64
    block, channels = 1, 3
    layers = (
        *(f"encoder.{stage}" for stage in range(4)),
        "bottleneck",
        *(f"decoder.{stage}" for stage in range(4)),
        "attention",
    )

    def __init__(self, width: int, blocks: tuple[str, ...]) -> None:
        super().__init__()
        widths = [width * 2**stage for stage in range(4)]
        self.encoder = nn.ModuleList(
            nn.Sequential(_layer(inputs, w), _perb(w) if "perb" in blocks else _layer(w, w))
            for inputs, w in zip([3, *widths[:-1]], widths, strict=True)
        )
        deepest = 16 * width
        self.bottleneck = nn.Sequential(
            _layer(deepest // 2, deepest),
            _layer(deepest, deepest),
            Hmfb(deepest) if "hmfb" in blocks else nn.Identity(),
        )
        self.up = nn.ModuleList(nn.ConvTranspose2d(2 * w, w, 2, 2) for w in reversed(widths))
        self.decoder = nn.ModuleList(
            nn.Sequential(_layer(2 * w, w), _layer(w, w)) for w in reversed(widths)
        )
        self.attention = Afeb(width) if "afeb" in blocks else nn.Identity()
        self.classes = nn.Conv2d(width, 3, 1)

    def forward(self, features: Tensor) -> Tensor:
        """Logits of soil, crop and weed: equations 3 to 5."""
        skips = []
        for stage in self.encoder:
            skips.append(stage(features))
            features = functional.max_pool2d(skips[-1], 2)
        features = self.bottleneck(features)
        for up, stage in zip(self.up, self.decoder, strict=True):
            features = stage(torch.cat([up(features), skips.pop()], 1))
        return self.classes(self.attention(features))

    def answers(self, output: Tensor) -> Answers:
        """The softmax of three logits, exactly, as two questions."""
        soil, crop, weed = output.float().chunk(3, 1)
        return crop + functional.softplus(weed - crop) - soil, weed - crop

    def loss(self, plant: Tensor, weed: Tensor, truth: Tensor) -> Tensor:
        return dice_loss(plant, weed, truth)
