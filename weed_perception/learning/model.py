"""A model file, opened for change."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from weed_perception.classes import Array
from weed_perception.formats import model_file
from weed_perception.formats.model_file import ModelCard
from weed_perception.vision.duplicates import seen_by


@dataclass(frozen=True)
class Model:
    """`metadata` holds the packed arrays: familiarity, weights and the photographs seen."""

    graph: onnx.ModelProto
    card: ModelCard
    metadata: dict[str, str]

    @classmethod
    def read(cls, path: Path, tasks: tuple[str, ...] = ("segmenter",)) -> "Model":
        graph = onnx.load_from_string(model_file.read_sealed(path))
        metadata = {entry.key: entry.value for entry in graph.metadata_props}
        return cls(graph, model_file.parse_card(metadata, path, *tasks), metadata)

    @property
    def seen(self) -> Array:
        return seen_by(self.metadata)

    def with_card(self, **changes: object) -> "Model":
        return replace(self, card=self.card.model_copy(update=changes))

    def write(self, path: Path) -> None:
        """A segmenter's weed threshold goes from the card into the graph."""
        for threshold in (t for t in self.graph.graph.initializer if t.name == "decide.weed_logit"):
            odds = self.card.weed_threshold / (1 - self.card.weed_threshold)
            logit = np.array(math.log(odds), np.float32)
            threshold.CopyFrom(numpy_helper.from_array(logit, threshold.name))
        write_graph(path, self.graph, self.metadata | model_file.seal_fields(self.card))


def write_graph(path: Path, graph: onnx.ModelProto, metadata: dict[str, str]) -> None:
    onnx.helper.set_model_props(graph, metadata)
    path.write_bytes(model_file.sealed(graph.SerializeToString()))
