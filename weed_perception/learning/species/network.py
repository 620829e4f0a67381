"""The small fine-tuned network that can join the ensemble."""

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from weed_perception.learning.backbones import Frozen, mobile_stages
from weed_perception.learning.fitting import Lesson, Pace, device, half_precision
from weed_perception.learning.network import channels_first, normalised
from weed_perception.learning.species.specimens import Specimens, augmented
from weed_perception.species.picture import NETWORK_SIDE_PX, SIDE_PX

_PIXELS_A_STEP = 48 * SIDE_PX**2


class SpeciesNet(nn.Module):
    def __init__(self, species: int) -> None:
        super().__init__()
        to_4, *later = mobile_stages(pretrained=True)
        self.backbone = nn.Sequential(Frozen(to_4), *later)
        self.head = nn.Linear(960, species)

    def forward(self, rgba: Tensor) -> tuple[Tensor, Tensor]:
        """Logits, and the embedding that they are read from."""
        embedding = self.backbone(rgba).mean((2, 3))
        return self.head(embedding), embedding


class SpeciesLesson(Lesson):
    """Pictures grow as training goes on: small ones teach most of it in half the time."""

    pace = Pace(rate=3e-3, pretrained_rate=1.2e-3, weight_decay=0.05)

    def __init__(self, specimens: Specimens) -> None:
        super().__init__()
        self.net, self._specimens = SpeciesNet(len(specimens.species)), specimens
        odds = ~specimens.held_out / np.sqrt(np.bincount(specimens.labels))[specimens.labels]
        self._odds = odds / odds.sum()

    def forward(self, rng: Generator, done: float) -> Tensor:
        side, on = SIDE_PX if done < 0.3 else 160 if done < 0.6 else NETWORK_SIDE_PX, device()
        chosen = rng.choice(len(self._odds), _PIXELS_A_STEP // side**2, p=self._odds)
        pictures = (augmented(picture, rng, side) for picture in self._specimens.pictures[chosen])
        rgba = np.array([cv2.cvtColor(picture, cv2.COLOR_RGB2RGBA) for picture in pictures])
        with half_precision(on):
            logits, _ = self.net(normalised(channels_first(rgba).to(on)))
        labels = torch.from_numpy(self._specimens.labels[chosen]).to(on)
        return functional.cross_entropy(logits.float(), labels, label_smoothing=0.05)

    def pretrained_parameters(self) -> set[nn.Parameter]:
        return set(self.net.backbone.parameters())
