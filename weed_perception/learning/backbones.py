"""ImageNet encoders from timm, in stages that end at strides 4, 8, 16 and 32. They take RGBA."""

from typing import Any

import timm
from torch import nn
from torch.nn import functional

from weed_perception.errors import InputError

MOBILENET, RESNET = "mobilenetv4_conv_small.e2400_r224_in1k", "resnet50.a1_in1k"

Stages = tuple[nn.Sequential, ...]


def _created(name: str, pretrained: bool) -> Any:
    try:
        return timm.create_model(name, pretrained=pretrained)
    except (OSError, RuntimeError) as error:
        raise InputError(f"cannot fetch {name} from huggingface.co: {error}") from None


def _for_rgba(stem: nn.Conv2d) -> nn.Conv2d:
    """ONNX Runtime's fast int8 convolution needs a multiple of four channels: half the time."""
    stem.in_channels, stem.weight.data = 4, functional.pad(stem.weight.data, (0,) * 5 + (1,))
    return stem


def mobile_stages(pretrained: bool) -> Stages:
    """Of 32, 64, 96 and 128 channels, and then one that widens the last to 960."""
    net = _created(MOBILENET, pretrained)
    return nn.Sequential(_for_rgba(net.conv_stem), net.bn1, net.blocks[0]), *net.blocks[1:]


def resnet_stages(pretrained: bool) -> Stages:
    """Of 256, 512, 1024 and 2048 channels."""
    net = _created(RESNET, pretrained)
    to_4 = nn.Sequential(_for_rgba(net.conv1), net.bn1, net.act1, net.maxpool, net.layer1)
    return to_4, net.layer2, net.layer3, net.layer4


class Frozen(nn.Sequential):
    """Layers that stay as they came. Teaching the first stage takes a third of a step's time."""

    def __init__(self, *layers: nn.Module) -> None:
        super().__init__(*layers)
        self.requires_grad_(False).eval()

    def train(self, mode: bool = True) -> "Frozen":
        return super().train(False)
