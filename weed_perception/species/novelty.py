"""How unlike every known species a plant is."""

from dataclasses import dataclass

import numpy as np

from weed_perception.classes import Array
from weed_perception.species.ensemble import Part


def directions(rows: Array) -> Array:
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9))


@dataclass(frozen=True)
class Mahalanobis(Part):
    """Distance from the nearest of some centres."""

    mean: Array
    whitening: Array
    centres: Array

    def __call__(self, rows: Array) -> Array:
        white = (rows - self.mean) @ self.whitening
        squares = (white * white).sum(1, keepdims=True) + (self.centres**2).sum(1)
        return np.asarray(np.sqrt((squares - 2 * white @ self.centres.T).min(1).clip(1e-6)))


@dataclass(frozen=True)
class Exemplars(Part):
    """Cosine distance from the nearest training picture, along the embedding's main axes."""

    axes: Array
    pictures: Array

    def __call__(self, embeddings: Array) -> Array:
        return np.asarray(1 - (directions(embeddings) @ self.axes @ self.pictures.T).max(1))


@dataclass(frozen=True)
class Limits(Part):
    values: Array


def strangeness(
    features: Array, embeddings: Array | None, species: Mahalanobis, second: Mahalanobis | Exemplars
) -> Array:
    """Two measures for each plant. The first marks another kind of picture, and the second another
    species. Without a network, that is a plant no nearer to a species than to plants at large."""
    far = species(features)
    return np.column_stack(
        [far, far / second(features) if embeddings is None else second(embeddings)]
    )
