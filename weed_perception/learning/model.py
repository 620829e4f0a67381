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
    def read(cls, path: Path) -> "Model":
        graph = onnx.load_from_string(model_file.read_sealed(path))
        metadata = {entry.key: entry.value for entry in graph.metadata_props}
        return cls(graph, model_file.parse_card(metadata, path), metadata)

    @property
    def seen(self) -> Array:
        return seen_by(self.metadata)

    def with_card(self, **changes: object) -> "Model":
        return replace(self, card=self.card.model_copy(update=changes))

    def write(self, path: Path) -> None:
        """The card's weed threshold goes into the graph."""
        threshold = next(t for t in self.graph.graph.initializer if t.name == "decide.weed_logit")
        odds = self.card.weed_threshold / (1 - self.card.weed_threshold)
        logit = np.array(math.log(odds), np.float32)
        threshold.CopyFrom(numpy_helper.from_array(logit, threshold.name))
        own = {
            model_file.CARD_KEY: self.card.model_dump_json(),
            model_file.SEAL_KEY: model_file.BLANK_SEAL.decode(),
        }
        onnx.helper.set_model_props(self.graph, self.metadata | own)
        path.write_bytes(model_file.sealed(self.graph.SerializeToString()))
