"""The whole graph of a model file: colour transfer, network, decision and familiarity features."""

from functools import partial
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from weed_perception.errors import InputError
from weed_perception.formats import model_file
from weed_perception.formats.model_file import Architecture, ModelCard
from weed_perception.learning.ahff import AhffNet
from weed_perception.learning.backbones import mobile_stages
from weed_perception.learning.colour import Reinhard
from weed_perception.learning.compact import CompactNet
from weed_perception.learning.model import Model
from weed_perception.learning.network import Network, normalised

IMPORTED = "imported"  # as a card's network


class Normalise(nn.Module):
    """A module, so that the exporter can find its nodes by name."""

    def forward(self, pixels: Tensor) -> Tensor:
        return normalised(pixels)


class Decide(nn.Module):
    def __init__(self, block: int) -> None:
        super().__init__()
        self._block = block
        # Any value that no other constant shares, so that the exporter keeps its name.
        self.weed_logit = nn.Parameter(torch.tensor(0.123))

    def forward(self, plant: Tensor, weed: Tensor) -> tuple[Tensor, Tensor]:
        plant, weed = plant.permute(0, 2, 3, 1), weed.permute(0, 2, 3, 1)
        classes = (plant > 0).float() + (torch.minimum(plant, weed - self.weed_logit) > 0).float()
        # A plant below the weed threshold is protected as crop, but it is no sure sight of crop.
        doubt = torch.maximum(-weed, weed - self.weed_logit).relu()
        confidence = 255 * torch.maximum(-plant, torch.minimum(plant, doubt)).sigmoid()
        return self._pixels(classes), self._pixels(confidence)

    def _pixels(self, blocks: Tensor) -> Tensor:
        rows, columns = blocks.shape[1:3]
        blocks = blocks.to(torch.uint8).reshape(rows, columns, self._block, self._block)
        return blocks.permute(0, 2, 1, 3).reshape(self._block * rows, self._block * columns)


class _Describe(nn.Module):
    """Each feature's mean and mean square in each quarter of the view: (2, 4, features)."""

    def forward(self, *stages: Tensor) -> Tensor:
        # Pooling to the coarsest stage first leaves little to rearrange.
        pools = [
            partial(functional.avg_pool2d, kernel_size=2**halvings)
            for halvings in reversed(range(len(stages)))
        ]
        means = [pool(stage) for pool, stage in zip(pools, stages, strict=True)]
        squares = [pool(stage * stage) for pool, stage in zip(pools, stages, strict=True)]
        grid = torch.cat(means + squares, 1).permute(0, 2, 3, 1)
        rows, columns = grid.shape[1:3]
        quarters = grid.reshape(2, rows // 2, -1).mean(1).reshape(4, columns // 2, -1).mean(1)
        return quarters.reshape(4, 2, -1).transpose(0, 1)


def network(architecture: Architecture, imagenet: bool = False) -> Network:
    if architecture.network == IMPORTED:
        raise InputError(
            "an imported model has no weights that can be trained, explained or exported"
        )
    if architecture.network == "compact":
        return CompactNet(imagenet)
    return AhffNet(architecture.width or AhffNet.PUBLISHED_WIDTH, architecture.blocks)


class Described(nn.Module):
    """A graph whose `features` come from an ImageNet stem that training never touched: a trained
    network's own layers learn to ignore just the differences that mark another field."""

    outputs: ClassVar[tuple[str, ...]]
    quantised: ClassVar[tuple[str, ...]]  # how the names of the nodes that run in int8 begin
    quantised_types: ClassVar[list[str] | None] = None  # by default, all that can be
    clips_outliers: ClassVar[bool] = False

    def __init__(self) -> None:
        super().__init__()
        to_4, self.stem_8, *_ = mobile_stages(pretrained=False)
        self.stem_2, self.stem_4 = to_4[:2], to_4[2:]
        self.normalise, self.describe = Normalise(), _Describe()

    def load(self, model: Model, only: str = "") -> None:
        """Take the model's weights whose names begin with `only`, where they have a place."""
        arrays, own = (
            model_file.unpack_arrays(model.metadata[model_file.WEIGHTS_KEY]),
            self.state_dict(),
        )
        # A file that is all float16 may hold infinite variances, which training would never mend.
        wanted = (name for name in arrays if name in own and name.startswith(only))
        self.load_state_dict(
            own | {name: torch.tensor(arrays[name]).nan_to_num() for name in wanted}
        )
        self.eval()

    def packed_weights(self) -> str:
        """Kernels in float16. Vectors stay in float32, since a variance can overflow float16."""
        tensors = ((k, t) for k, t in self.state_dict().items() if t.is_floating_point())
        return model_file.pack_arrays(
            {k: (t.half() if t.ndim > 1 else t).numpy() for k, t in tensors}
        )

    def features(self, thumbnail: Tensor) -> Tensor:
        at_2 = self.stem_2(normalised(thumbnail.permute(0, 3, 1, 2)))
        at_4 = self.stem_4(at_2)
        return self.describe(at_2, at_4, self.stem_8(at_4))


class Deployed(Described):
    outputs, quantised = ("classes", "confidence", "features"), ("/net/",)

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.use(network(model.card), model.card)
        self.load(model)

    def use(self, net: Network, card: ModelCard) -> None:
        """Put another network, and the card's colour transfer, behind the same stem."""
        self.net, self.decide = net, Decide(net.block)
        self.recolour = Reinhard(card.colour) if card.colour and card.recolours else nn.Identity()

    def forward(self, image: Tensor, thumbnail: Tensor) -> tuple[Tensor, ...]:
        image = self.recolour(image).permute(0, 3, 1, 2)
        if self.net.channels < 4:
            image = image[:, : self.net.channels]
        answers = self.net.answers(self.net(self.normalise(image)))
        return *self.decide(*answers), self.features(thumbnail)
