"""Networks to model files: normalisation and decision go into the graph, then int8."""

import io
import logging
import math
import tempfile
import warnings
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from onnxruntime import quantization
from torch import Tensor, nn
from torch.nn import functional

from weed_perception.classes import Array
from weed_perception.formats import model_file
from weed_perception.formats.model_file import ModelCard
from weed_perception.learning.compact import GREY, SPREAD, CompactNet, backbone

OPSET, IR_VERSION = 17, 9
_INPUTS = "image", "thumbnail"


class _Normalise(nn.Module):
    def forward(self, rgba: Tensor) -> Tensor:
        return (rgba.float() - GREY) / SPREAD


class _Decide(nn.Module):
    def __init__(self) -> None:
        super().__init__()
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
        blocks = blocks.to(torch.uint8).reshape(rows, columns, 4, 4)
        return blocks.permute(0, 2, 1, 3).reshape(4 * rows, 4 * columns)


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


class Deployed(nn.Module):
    """The whole graph. Its `features` come from an ImageNet stem that training never touched:
    the segmenter's own layers learn to ignore just the differences that mark another field."""

    def __init__(self, pretrained: bool = True) -> None:
        super().__init__()
        self.net = CompactNet(pretrained)
        to_4, self.stem_8, _ = backbone(pretrained)
        self.stem_2, self.stem_4 = to_4[:2], to_4[2:]
        self.normalise, self.decide, self.describe = _Normalise(), _Decide(), _Describe()

    def forward(self, image: Tensor, thumbnail: Tensor) -> tuple[Tensor, ...]:
        image = self.normalise(image.permute(0, 3, 1, 2))
        at_2 = self.stem_2(self.normalise.forward(thumbnail.permute(0, 3, 1, 2)))
        at_4 = self.stem_4(at_2)
        return *self.decide(*self.net(image)), self.describe(at_2, at_4, self.stem_8(at_4))


def float_graph(deployed: Deployed) -> onnx.ModelProto:
    buffer, example = io.BytesIO(), torch.zeros(1, 64, 64, 4, dtype=torch.uint8)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the newer exporter starts at opset 18
        torch.onnx.export(
            deployed.eval(),
            (example, example.clone()),
            buffer,  # type: ignore[arg-type]
            input_names=list(_INPUTS),
            output_names=["classes", "confidence", "features"],
            dynamic_axes={name: {1: f"{name}_rows", 2: f"{name}_columns"} for name in _INPUTS},
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    model.ir_version = IR_VERSION
    return model


class _Calibration(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, inputs: Iterable[Mapping[str, Array]]) -> None:
        self._inputs = iter(inputs)

    def get_next(self) -> Mapping[str, Array] | None:
        return next(self._inputs, None)


def int8_graph(model: onnx.ModelProto, inputs: Iterable[Mapping[str, Array]]) -> onnx.ModelProto:
    """Quantise the segmenter. The familiarity stem stays in float: it reads fine differences."""
    nodes = list(model.graph.node)
    raw = next(node.output[0] for node in nodes if "image" in node.input)
    normalising = [node for node in nodes if node.name.startswith("/normalise/")]
    normalised = normalising[-1].output[0]
    exact = [{"scale": np.array(1 / SPREAD, np.float32), "zero_point": np.array(GREY, np.uint8)}]
    logging.disable(logging.WARNING)  # it advises a pre-processing step that the exporter has done
    try:
        with tempfile.TemporaryDirectory() as folder:
            source, result = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
            onnx.save(model, source)
            quantization.quantize_static(
                source,
                result,
                _Calibration(inputs),
                per_channel=True,
                reduce_range=True,  # full-range weights saturate on x86 without VNNI
                activation_type=quantization.QuantType.QUInt8,
                nodes_to_exclude=[node.name for node in nodes if not node.name.startswith("/net/")],
                extra_options={"TensorQuantOverrides": {normalised: exact}},
            )
            model = onnx.load(result)
    finally:
        logging.disable(logging.NOTSET)

    # The input bytes already are the quantised input, so the round trip through float goes.
    graph = model.graph
    quantise = next(node for node in graph.node if normalised in node.input)
    for node in list(graph.node):
        node.input[:] = [raw if name == quantise.output[0] else name for name in node.input]
        if node.name in [step.name for step in (*normalising, quantise)]:
            graph.node.remove(node)
    model.ir_version = IR_VERSION
    return model


def model_bytes(
    model: onnx.ModelProto, card: ModelCard, familiar: Mapping[str, Array], weights: str = ""
) -> bytes:
    """The finished file, with the card's weed threshold set in the graph."""
    threshold = next(t for t in model.graph.initializer if t.name == "decide.weed_logit")
    logit = np.array(math.log(card.weed_threshold / (1 - card.weed_threshold)), np.float32)
    threshold.CopyFrom(numpy_helper.from_array(logit, threshold.name))
    metadata = {
        model_file.CARD_KEY: card.model_dump_json(),
        model_file.FAMILIAR_KEY: model_file.pack_arrays(familiar),
        model_file.WEIGHTS_KEY: weights,
        model_file.SEAL_KEY: model_file.BLANK_SEAL.decode(),
    }
    onnx.helper.set_model_props(model, metadata)
    return model_file.sealed(model.SerializeToString())


def packed_weights(deployed: Deployed) -> str:
    tensors = deployed.state_dict().items()
    return model_file.pack_arrays(
        {k: t.half().numpy() for k, t in tensors if t.is_floating_point()}
    )


def as_float(path: Path) -> bytes:
    """Rebuild a model file from its float16 weights, for GPUs that do not take its int8."""
    stored = onnx.load_from_string(model_file.read_sealed(path))
    metadata = {entry.key: entry.value for entry in stored.metadata_props}
    weights, deployed = metadata[model_file.WEIGHTS_KEY], Deployed(pretrained=False)
    arrays = model_file.unpack_arrays(weights)
    deployed.load_state_dict(
        deployed.state_dict() | {k: torch.tensor(a) for k, a in arrays.items()}
    )
    familiar = model_file.unpack_arrays(metadata[model_file.FAMILIAR_KEY])
    return model_bytes(
        float_graph(deployed), model_file.parse_card(metadata, path), familiar, weights
    )
