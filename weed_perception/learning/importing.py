"""Wraps a user's own three-class ONNX segmenter, so that it runs like one of ours."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import torch
from google.protobuf.message import DecodeError
from onnx import compose, version_converter
from torch import Tensor, nn
from torch.nn import functional

from weed_perception.classes import FALLOW, Array
from weed_perception.errors import InputError
from weed_perception.formats import model_file
from weed_perception.formats.model_file import ModelCard
from weed_perception.learning import export, familiar
from weed_perception.learning.deployed import IMPORTED, Decide, Deployed, Described
from weed_perception.learning.model import Model
from weed_perception.settings import Inference
from weed_perception.vision.network_input import fitted, network_inputs
from weed_perception.vision.runtime import open_session

_STRIDE = 32


@dataclass(frozen=True)
class Convention:
    """The network takes (pixel / 255 - mean) / std. `order` is of its soil, crop and weed."""

    order: list[int]
    mean: list[float]
    std: list[float]
    bgr: bool


class _Before(nn.Module):
    def __init__(self, convention: Convention, size: list[int] | None, channels_last: bool) -> None:
        super().__init__()
        self._convention, self._size, self._channels_last = convention, size, channels_last

    def forward(self, image: Tensor) -> Tensor:
        way = self._convention
        pixels = image[..., [2, 1, 0] if way.bgr else [0, 1, 2]].float() / 255
        pixels = ((pixels - torch.tensor(way.mean)) / torch.tensor(way.std)).permute(0, 3, 1, 2)
        if self._size:
            pixels = functional.interpolate(pixels, self._size, mode="bilinear")
        return pixels.permute(0, 2, 3, 1) if self._channels_last else pixels


class _After(Described):
    def __init__(self, order: list[int], example: Array) -> None:
        super().__init__()
        self._order, self._channels_last, self.decide = order, example.shape[1] != 3, Decide(1)
        self._is_probability = example.min() >= 0 and example.max() <= 1

    def forward(self, scores: Tensor, image: Tensor, thumbnail: Tensor) -> tuple[Tensor, ...]:
        scores = scores.permute(0, 3, 1, 2) if self._channels_last else scores
        logits = (scores + 1e-9).log() if self._is_probability else scores
        logits = functional.interpolate(logits, image.shape[1:3], mode="bilinear")
        soil, crop, weed = (logits[:, index : index + 1] for index in self._order)
        return *self.decide(torch.maximum(crop, weed) - soil, weed - crop), self.features(thumbnail)


def _read(path: Path) -> tuple[onnx.ModelProto, onnx.ValueInfoProto]:
    try:
        model = onnx.load(path)
    except (DecodeError, onnx.checker.ValidationError) as error:
        raise InputError(f"{path}: is not an ONNX model ({error})") from None
    constants = {tensor.name for tensor in model.graph.initializer}
    inputs = [value for value in model.graph.input if value.name not in constants]
    match [
        (value.type.tensor_type.elem_type, len(value.type.tensor_type.shape.dim))
        for value in inputs
    ]:
        case [(onnx.TensorProto.FLOAT, 4)]:
            del model.graph.input[:], model.graph.output[1:]
            model.graph.input.extend(inputs)
            return model, model.graph.input[0]
    raise InputError(f"{path}: must have one input, a batch of float32 images")


def _opset(model: onnx.ModelProto) -> int:
    return max(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))


def _joined(
    before: onnx.ModelProto, own: onnx.ModelProto, after: onnx.ModelProto
) -> onnx.ModelProto:
    opset = max(export.OPSET, _opset(own))
    before, own, after = (version_converter.convert_version(m, opset) for m in (before, own, after))
    first = compose.add_prefix_graph(before.graph, "before/", rename_inputs=False)
    middle = compose.add_prefix_graph(own.graph, "own/")
    graph = compose.merge_graphs(first, middle, [(first.output[0].name, middle.input[0].name)])
    graph.node.append(onnx.helper.make_node("Identity", [middle.output[0].name], ["scores"]))
    for part in "node", "initializer":
        getattr(graph, part).extend(getattr(after.graph, part))
    del graph.output[:]
    graph.output.extend(after.graph.output)
    graph.input.append(after.graph.input[-1])
    return onnx.helper.make_model(
        graph,
        opset_imports=own.opset_import,
        functions=own.functions,
        ir_version=max(own.ir_version, export.IR_VERSION),
    )


def imported(
    path: Path,
    convention: Convention,
    crop: str,
    photos: list[Array],
    side: int | None,
    credit: str,
) -> Model:
    """`photos` show the fields on which it may be trusted."""
    own, source = _read(path)
    shape = [dimension.dim_value for dimension in source.type.tensor_type.shape.dim]
    channels_last = shape[1] != 3 and shape[3] == 3
    size = shape[1:3] if channels_last else shape[2:]
    if not (side := side or max(size)):
        raise InputError(
            f"--input-size: {path} takes any size; give the long side it was trained at"
        )
    small = fitted(photos[0], side)
    # A network of fixed size gets the frame stretched to it, and padding would shift that.
    stride = 1 if all(size) else _STRIDE
    before = _Before(convention, size if all(size) else None, channels_last)
    feed = {name: torch.from_numpy(array) for name, array in network_inputs(small, stride).items()}
    try:
        session = open_session(own.SerializeToString(), Inference())
        [example] = session.run(None, {source.name: before(feed["image"]).numpy()})
    except Exception as error:  # ONNX Runtime's errors share no other base
        raise InputError(f"{path}: does not run on a photograph: {error}") from None
    if example.ndim != 4 or 3 not in example.shape[1::2] or example.dtype != np.float32:
        found = f"{example.dtype} of shape {example.shape}"
        raise InputError(f"{path}: gives {found}, not float32 scores of three classes a pixel")
    after = _After(convention.order, example)
    after.load(Model.read(model_file.named_model(FALLOW)), only="stem")
    graph = _joined(
        export.traced(before, {"image": feed["image"]}, ("pixels",)),
        own,
        export.traced(after, {"scores": torch.from_numpy(example), **feed}, Deployed.outputs),
    )
    card = ModelCard(
        network=IMPORTED,
        crop=crop,
        input_size=(small.shape[1], small.shape[0]),
        stride=stride,
        training_data=credit or f"not stated; imported from {path.name}",
    )
    return familiar.taught(Model(graph, card, {}), [photos], np.random.default_rng(0))
