"""Networks to ONNX graphs, in floating point and in int8."""

import contextlib
import io
import logging
import tempfile
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime import quantization

from weed_perception.classes import Array
from weed_perception.learning.deployed import Deployed, Described
from weed_perception.learning.detector.deployed import DeployedDetector
from weed_perception.learning.model import Model
from weed_perception.learning.network import GREY, SPREAD

OPSET, IR_VERSION = 17, 9


def traced(
    net: torch.nn.Module, examples: dict[str, torch.Tensor], outputs: tuple[str, ...]
) -> onnx.ModelProto:
    """The inputs' last three axes may differ from the examples', but for RGBA's four channels."""
    buffer = io.BytesIO()
    axes = {
        name: {axis: f"{name}_{axis}" for axis in (1, 2, 3) if axis < 3 or example.shape[3] != 4}
        for name, example in examples.items()
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the newer exporter starts at opset 18
        torch.onnx.export(
            net.eval(),
            tuple(examples.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(examples),
            output_names=list(outputs),
            dynamic_axes=axes,
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    model.ir_version = IR_VERSION
    return model


def float_graph(
    net: torch.nn.Module, outputs: tuple[str, ...], inputs: tuple[str, ...] = ("image", "thumbnail")
) -> onnx.ModelProto:
    """Each input is RGBA bytes."""
    return traced(net, {n: torch.zeros(1, 64, 64, 4, dtype=torch.uint8) for n in inputs}, outputs)


def in_float(model: Model) -> Model:
    """Rebuilt from the stored weights, for GPUs that do not take its int8."""
    deployed = (
        Deployed(model) if model.card.task == "segmenter" else DeployedDetector.stored_in(model)
    )
    return replace(model, graph=float_graph(deployed, deployed.outputs))


class _Calibration(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, inputs: Iterable[Mapping[str, Array]]) -> None:
        self._inputs = iter(inputs)

    def get_next(self) -> Mapping[str, Array] | None:
        return next(self._inputs, None)


def int8_graph(deployed: Described, inputs: Iterable[Mapping[str, Array]]) -> onnx.ModelProto:
    """`inputs`, which set the ranges, must be of one size."""
    model, parts = float_graph(deployed, deployed.outputs), deployed.quantised
    method = quantization.CalibrationMethod["Percentile" if deployed.clips_outliers else "MinMax"]
    nodes = list(model.graph.node)
    normalising = [node for node in nodes if node.name.startswith("/normalise/")]
    raw, normalised = normalising[0].input[0], normalising[-1].output[0]
    exact = [{"scale": np.array(1 / SPREAD, np.float32), "zero_point": np.array(GREY, np.uint8)}]
    logging.disable(logging.WARNING)  # it advises a pre-processing step that the exporter has done
    try:
        with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(None):
            source, result = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
            onnx.save(model, source)
            quantization.quantize_static(
                source,
                result,
                _Calibration(inputs),
                calibrate_method=method,
                op_types_to_quantize=deployed.quantised_types,
                per_channel=True,
                reduce_range=True,  # full-range weights saturate on x86 without VNNI
                activation_type=quantization.QuantType.QUInt8,
                nodes_to_exclude=[node.name for node in nodes if not node.name.startswith(parts)],
                extra_options={
                    "TensorQuantOverrides": {normalised: exact},
                    "CalibPercentile": 99.99,
                },
            )
            model = onnx.load(result)
    finally:
        logging.disable(logging.NOTSET)

    # The input bytes already are the quantised input, so the round trip through float goes.
    graph = model.graph
    readers = [node for node in graph.node if normalised in node.input]
    quantise = next(node for node in readers if node.op_type == "QuantizeLinear")
    unused = [node.name for node in (*normalising * (len(readers) == 1), quantise)]
    for node in list(graph.node):
        node.input[:] = [raw if name == quantise.output[0] else name for name in node.input]
        if node.name in unused and node.op_type != "Constant":  # others may share a constant
            graph.node.remove(node)
    model.ir_version = IR_VERSION
    return model
