"""The two sizes of detector, and the recipes that they can be trained by."""

from dataclasses import dataclass

RECIPES = "supervised", "pseudo-labels", "generated", "full"
"""Each adds to the one before. The last adds generated features to the network itself."""
GENERATIVE = "generative"  # in a card's blocks


@dataclass(frozen=True)
class Size:
    channels: int
    heads: int
    layers: int
    queries: int
    generator_channels: int
    """Of the diffusion model's first layer. Each later one doubles them."""
    sampling_steps: int
    """The last so many of 20. With fewer than all, sampling starts from a noised photograph."""
    least_side: int
    batch: int


SIZES = {
    "small": Size(64, 4, 2, 64, 16, sampling_steps=4, least_side=224, batch=8),
    "paper": Size(256, 8, 6, 300, 64, sampling_steps=20, least_side=512, batch=32),
}
