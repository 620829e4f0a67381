"""A species model file, run by ONNX Runtime and NumPy."""

from dataclasses import dataclass

import numpy as np

from weed_perception.classes import UNKNOWN, Array
from weed_perception.formats import model_file
from weed_perception.settings import Inference, validated
from weed_perception.species.card import ENSEMBLE_KEY, TREES, SpeciesCard
from weed_perception.species.ensemble import Selection, Stack, Svm
from weed_perception.species.features import features
from weed_perception.species.novelty import Exemplars, Limits, Mahalanobis, strangeness
from weed_perception.species.picture import network_input, prepared
from weed_perception.vision.runtime import open_session

DEFAULT_MODEL = "seedlings"
_NO_PICTURE = np.zeros((1, 32, 32, 4), np.uint8)


@dataclass(frozen=True)
class Identity:
    """`probabilities` take the plant to be of some known species. `novelty` is over 1 if it is
    unlike them all."""

    probabilities: dict[str, float]
    novelty: float

    @property
    def nearest(self) -> str:
        return max(self.probabilities, key=self.probabilities.__getitem__)

    @property
    def species(self) -> str:
        return self.nearest if self.novelty <= 1 else UNKNOWN

    @property
    def probability(self) -> float:
        """Of `species`; 0 for an unknown plant."""
        return self.probabilities.get(self.species, 0.0)


class Identifier:
    def __init__(self, model: str | None = None, threads: int = 2) -> None:
        """`model` is a shipped one's name, or a file."""
        path = model_file.named_model(model or DEFAULT_MODEL, "species")
        self._session = open_session(model_file.read_sealed(path), Inference(threads=threads))
        metadata = self._session.get_modelmeta().custom_metadata_map
        self.card = validated(SpeciesCard, model_file.card_fields(metadata, path, "species"), path)
        arrays = model_file.unpack_arrays(metadata[ENSEMBLE_KEY])
        self._selection, self._svm = (
            Selection.stored(arrays, "selection"),
            Svm.stored(arrays, "svm"),
        )
        self._stack, self._limits = Stack.stored(arrays, "stack"), Limits.stored(arrays, "limits")
        self._pool = Stack.stored(arrays, "pool") if self.card.has_network else None
        second = (
            Exemplars.stored(arrays, "second")
            if self._pool
            else Mahalanobis.stored(arrays, "second")
        )
        self._measures = Mahalanobis.stored(arrays, "species"), second
        self.typical_features = self._selection.mean

    def _run(self, rows: Array, image: Array) -> list[Array]:
        """The ensemble's probabilities, and then the network's answers."""
        selected = self._selection(rows)
        feed = {"selected": selected} | ({"image": image} if self.card.has_network else {})
        answers = self._session.run(None, feed)
        return [self._stack([*answers[: len(TREES)], self._svm(selected)]), *answers[len(TREES) :]]

    def by_features(self, rows: Array) -> Array:
        """Probabilities from rows of engineered features alone."""
        return self._run(rows, _NO_PICTURE)[0]

    def identify(self, rgb: Array) -> Identity:
        """`rgb` is (rows, columns, 3) bytes that show one plant."""
        picture = prepared(rgb)
        row = features(picture)[None]
        probabilities, *network = self._run(row, network_input(picture))
        if self._pool:
            probabilities = self._pool([probabilities, network[0]])
        measures = strangeness(row, network[1] if network else None, *self._measures)
        named = zip(self.card.species, probabilities[0].tolist(), strict=True)
        return Identity(dict(named), float((measures / self._limits.values).max()))
