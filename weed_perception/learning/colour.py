"""Reinhard's colour transfer (AHFF-Net, equation 1), in a form that exports with the network."""

import torch
from torch import Tensor, nn

from weed_perception.classes import Array
from weed_perception.formats.model_file import Colour

# From Reinhard, Ashikhmin, Gooch and Shirley, "Color Transfer between Images" (2001).
_TO_LMS = torch.tensor(
    [[0.3811, 0.5783, 0.0402], [0.1967, 0.7244, 0.0782], [0.0241, 0.1288, 0.8444]]
).T
_TO_LAB = torch.tensor([[1, 1, 1], [1, 1, -2], [1, -1, 0]]).T / torch.tensor([3, 6, 2]).sqrt()


def _lab(rgb: Tensor) -> Tensor:
    """l-alpha-beta of bytes with channels last. The 1 keeps black finite."""
    return ((rgb.float() + 1) @ _TO_LMS).log() @ _TO_LAB


def _moments(lab: Tensor) -> tuple[Tensor, Tensor]:
    mean = lab.mean((-3, -2), keepdim=True)
    return mean, ((lab - mean).square().mean((-3, -2), keepdim=True) + 1e-8).sqrt()


def typical_colour(photos: list[Array]) -> Colour:
    each = [torch.cat(_moments(_lab(torch.tensor(rgb[::4, ::4])))) for rgb in photos]
    mean, spread = torch.stack(each).mean(0).reshape(2, 3).tolist()
    return Colour(mean=mean, spread=spread)


class Reinhard(nn.Module):
    """Gives each image the mean and spread of `target`. Bytes in and out, channels last."""

    def __init__(self, target: Colour) -> None:
        super().__init__()
        self._mean, self._spread = torch.tensor(target.mean), torch.tensor(target.spread)
        self._to_log_lms, self._to_rgb = _TO_LAB.inverse(), _TO_LMS.inverse()

    def forward(self, pixels: Tensor) -> Tensor:
        lab = _lab(pixels[..., :3])
        mean, spread = _moments(lab)
        lab = (lab - mean) * (self._spread / spread) + self._mean
        rgb = (lab @ self._to_log_lms).clamp(max=10).exp() @ self._to_rgb - 1
        return torch.cat([rgb.round().clamp(0, 255).to(torch.uint8), pixels[..., 3:]], -1)
