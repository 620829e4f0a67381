"""The ensemble's arithmetic. Training fits these very objects, and the model file stores them."""

from dataclasses import dataclass, fields
from typing import TypeVar

import numpy as np

from weed_perception.classes import Array

Stored = TypeVar("Stored", bound="Part")
_MOST_SPREADS = 6.0  # a feature far outside its training range would swamp the others


def softmax(logits: Array) -> Array:
    odds = np.exp(logits - logits.max(1, keepdims=True))
    return np.asarray(odds / odds.sum(1, keepdims=True))


@dataclass(frozen=True)
class Part:
    def arrays(self, name: str) -> dict[str, Array]:
        return {f"{name}.{key}": np.asarray(value) for key, value in vars(self).items()}

    @classmethod
    def stored(cls: type[Stored], arrays: dict[str, Array], name: str) -> Stored:
        return cls(*(arrays[f"{name}.{field.name}"].astype(np.float32) for field in fields(cls)))


@dataclass(frozen=True)
class Selection(Part):
    """Standardising, then PCA or a choice of features, as one matrix."""

    mean: Array
    spread: Array
    matrix: Array

    def __call__(self, features: Array) -> Array:
        scaled = ((features - self.mean) / self.spread).clip(-_MOST_SPREADS, _MOST_SPREADS)
        return np.asarray(scaled @ self.matrix, np.float32)


@dataclass(frozen=True)
class Svm(Part):
    """An RBF machine for each pair of species. A species' odds are those of winning every pair."""

    vectors: Array
    lengths: Array
    """Of the vectors, squared."""
    weights: Array
    offsets: Array
    gamma: Array

    def __call__(self, selected: Array) -> Array:
        squares = (selected * selected).sum(1, keepdims=True) + self.lengths
        kernel = np.exp(-self.gamma * (squares - 2 * selected @ self.vectors.T))
        margins = (kernel @ self.weights).reshape(-1, *self.offsets.shape)
        margins = margins - margins.transpose(0, 2, 1) + self.offsets
        return softmax(-np.logaddexp(0, -4 * margins).sum(2))


@dataclass(frozen=True)
class Stack(Part):
    """A logistic regression on its members' log probabilities, which also calibrates them."""

    weights: Array

    def __call__(self, members: list[Array]) -> Array:
        return softmax(np.log(np.stack(members, 2) + 1e-3) @ self.weights)
