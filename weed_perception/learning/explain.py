"""Grad-CAM (Selvaraju et al., 2017) for a segmenter's class at one of its layers."""

import cv2
import numpy as np
import torch
from torch import Tensor

from weed_perception.classes import CLASS_NAMES, FALLOW, Array
from weed_perception.errors import InputError
from weed_perception.learning.deployed import Deployed
from weed_perception.learning.model import Model
from weed_perception.learning.network import channels_first
from weed_perception.vision.network_input import fitted, network_inputs


def grad_cam(model: Model, rgb: Array, class_name: str, layer: str | None) -> tuple[Array, str]:
    """Heat from 0 to 1 at the network's scale, and the layer's name, by default the last.

    The score is the logits of the answers that make the class, summed over the pixels that get it.
    Where none does, the heat is 0.
    """
    deployed = Deployed(model)
    net, layer = deployed.net, layer or deployed.net.layers[-1]
    if layer not in net.layers:
        raise InputError(f"--layer: this network has {', '.join(net.layers)}, not '{layer}'")
    small = fitted(rgb, max(model.card.input_size))
    rgba = deployed.recolour(torch.from_numpy(network_inputs(small, model.card.stride)["image"]))
    outputs: list[Tensor] = []
    net.get_submodule(layer).register_forward_hook(lambda _, __, output: outputs.append(output))
    plant, weed = net.ask(channels_first(rgba.numpy()))
    weed = weed - torch.tensor(model.card.weed_threshold).logit()
    classes = (plant > 0) * (1 + (weed > 0))
    kind = 0 if model.card.crop == FALLOW else weed
    scores, wanted = (-plant, plant - kind, plant + kind), CLASS_NAMES.index(class_name)
    [gradient] = torch.autograd.grad((scores[wanted] * (classes == wanted)).sum(), outputs)
    heat = (gradient.mean((2, 3), keepdim=True) * outputs[0]).sum(1)[0].relu().detach().numpy()
    heat = cv2.resize(heat, plant.shape[:1:-1])[: len(small), : small.shape[1]]
    return heat / max(heat.max(), 1e-30), layer


def painted(rgb: Array, heat: Array) -> Array:
    """Blue where the layer says little for the class, through yellow to red."""
    levels = cv2.resize((255 * heat).astype(np.uint8), rgb.shape[1::-1])
    return cv2.addWeighted(
        rgb, 0.5, cv2.applyColorMap(levels, cv2.COLORMAP_TURBO)[..., ::-1], 0.5, 0
    )
