"""The generation loop's networks. They work on RGB at half the detector's scale."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from weed_perception.learning.detector.layers import perceptron, sinusoids, zeroed


class Denoiser(nn.Module):
    """The paper's symmetric encoder and decoder. Predicting noise needs two things more: skips
    between them, and a linear last layer, since SiLU gives nothing below -0.28."""

    def __init__(self, first: int) -> None:
        super().__init__()
        self.widths = [first * 2**halvings for halvings in range(4)]
        steps = list(pairwise([3, *self.widths]))
        self.down = nn.ModuleList(nn.Conv2d(a, b, 3, 2, 1) for a, b in steps)
        self.up = nn.ModuleList(nn.ConvTranspose2d(b, max(a, first), 4, 2, 1) for a, b in steps)
        self.norms = nn.ModuleList(nn.GroupNorm(4, width) for width in self.widths)
        self.time = perceptron(64, 128, sum(self.widths) + 3)
        self.out = zeroed(nn.Conv2d(first, 3, 3, padding=1))

    def _encode(self, image: Tensor, shifts: tuple[Tensor, ...]) -> list[Tensor]:
        features = [image]
        for down, norm, shift in zip(self.down, self.norms, shifts, strict=False):
            features.append(functional.silu(norm(down(features[-1])) + shift))
        return features[1:]

    def _shifts(self, times: Tensor) -> tuple[Tensor, ...]:
        embedded = self.time(sinusoids(times[:, None].float(), 64))
        return embedded[..., None, None].split([*self.widths, 3], 1)

    def features(self, image: Tensor) -> list[Tensor]:
        """The generated features: what the encoder makes of a clean image, with no sampling."""
        return self._encode(image, self._shifts(image.new_zeros(1)))[1:]

    def forward(self, noisy: Tensor, times: Tensor, signal: Tensor) -> Tensor:
        """The noise in images that keep `signal` of their variance. The layers predict only what
        the best linear guess leaves, so that they need not copy pure noise through."""
        shifts = self._shifts(times)
        *skips, features = self._encode(noisy, shifts)
        for up, skip in zip(self.up[:0:-1], reversed(skips), strict=True):
            features = functional.silu(up(features)) + skip
        rest = self.out(functional.silu(self.up[0](features))) + shifts[-1] * noisy
        return (1 - signal).sqrt() * noisy + signal.sqrt() * rest


class Discriminator(nn.Sequential):
    """A logit for each patch: is it of a real photograph."""

    def __init__(self, first: int) -> None:
        widths = pairwise([3, first, 2 * first, 4 * first])
        layers = [m for a, b in widths for m in (nn.Conv2d(a, b, 4, 2, 1), nn.LeakyReLU(0.2))]
        super().__init__(*layers, nn.Conv2d(4 * first, 1, 1))

    def loss(self, real: Tensor, generated: Tensor) -> Tensor:
        """Equation 18."""
        on_real, on_generated = self(torch.cat([real, generated])).split(
            [len(real), len(generated)]
        )
        return functional.softplus(-on_real).mean() + functional.softplus(on_generated).mean()


def halved(rgba: Tensor) -> Tensor:
    return functional.avg_pool2d(rgba, 2)[:, :3]
