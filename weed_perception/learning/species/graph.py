"""The tree ensembles, and any network, as one ONNX graph."""

from typing import Any

import onnx
import onnxmltools
import skl2onnx
from onnx import compose, helper
from onnxmltools.convert.common.data_types import FloatTensorType
from torch import Tensor, nn

from weed_perception.learning import export
from weed_perception.learning.deployed import Normalise
from weed_perception.learning.species.members import Members
from weed_perception.learning.species.network import SpeciesNet
from weed_perception.species.card import TREES


class _Deployed(nn.Module):
    def __init__(self, net: SpeciesNet) -> None:
        super().__init__()
        self.net, self.normalise = net, Normalise()

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        logits, embedding = self.net(self.normalise(image.permute(0, 3, 1, 2)))
        return logits.softmax(1), embedding


def network_graph(net: SpeciesNet) -> onnx.ModelProto:
    """In floating point: int8 saves a quarter of its time, and adds a third to its errors."""
    return export.float_graph(_Deployed(net), ("network", "embedding"), ("image",))


def _converted(name: str, trees: Any, width: int) -> onnx.ModelProto:
    if name == "forest":
        kind = skl2onnx.common.data_types.FloatTensorType([None, width])
        return skl2onnx.convert_sklearn(
            trees, name, [("selected", kind)], options={"zipmap": False}
        )
    convert = getattr(onnxmltools, f"convert_{name}")
    return convert(trees, initial_types=[("selected", FloatTensorType([None, width]))])


def whole_graph(members: Members, species: int, network: onnx.ModelProto | None) -> onnx.ModelProto:
    width, nodes = members.selection.matrix.shape[1], []
    for name in TREES:
        graph = compose.add_prefix_graph(_converted(name, members.fitted[name], width).graph, name)
        [node] = (node for node in graph.node if node.op_type == "TreeEnsembleClassifier")
        node.input[:], node.output[1] = ["selected"], name
        nodes.append(node)
    graph = helper.make_graph(
        nodes,
        "species",
        [helper.make_tensor_value_info("selected", onnx.TensorProto.FLOAT, [None, width])],
        [helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, [None, species]) for n in TREES],
    )
    if network:
        graph = compose.merge_graphs(graph, network.graph, [])
    opsets = helper.make_opsetid("", export.OPSET), helper.make_opsetid("ai.onnx.ml", 1)
    return helper.make_model(graph, opset_imports=opsets, ir_version=export.IR_VERSION)
