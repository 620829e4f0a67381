"""Fits what pictures outside training must decide: the members' weights, and what is unknown."""

import numpy as np
from scipy.optimize import minimize

from weed_perception.classes import Array
from weed_perception.species.ensemble import Part, Stack
from weed_perception.species.novelty import Exemplars, Limits, Mahalanobis, directions, strangeness

_TURNED_AWAY = 0.015, 0.012  # of known plants, by each of the two measures
_SHRINKAGE = 0.05
_FEATURE_AXES, _EMBEDDING_AXES, _MOST_EXEMPLARS = 256, 128, 6000


def fit_stack(members: list[Array], labels: Array) -> Stack:
    """One weight for each member. One for each pair of species does worse than the SVM alone."""
    even = np.full(len(members), 1 / len(members))

    def surprise(weights: Array) -> float:
        right = Stack(weights)(members)[np.arange(len(labels)), labels]
        return float(-np.log(right + 1e-9).sum() + 3 * ((weights - even) ** 2).sum())

    return Stack(minimize(surprise, even, bounds=[(0, None)] * len(members)).x)


def _gaussians(values: Array, labels: Array) -> Mahalanobis:
    mean, spread = values.mean(0), values.std(0) + 0.1 * np.median(values.std(0)) + 1e-6
    scaled = (values - mean) / spread
    centres = np.array([scaled[labels == label].mean(0) for label in np.unique(labels)])
    sizes, axes = np.linalg.eigh(np.cov((scaled - centres[labels]).T))
    whitening = (axes / np.sqrt(sizes.clip(0) + _SHRINKAGE))[:, -_FEATURE_AXES:]
    parts = mean, whitening / spread[:, None], centres @ whitening
    return Mahalanobis(*(part.astype(np.float32) for part in parts))


def _exemplars(embeddings: Array) -> Exemplars:
    some = directions(embeddings[:: len(embeddings) // _MOST_EXEMPLARS + 1])
    axes = np.linalg.eigh(some.T @ some)[1][:, -_EMBEDDING_AXES:]
    return Exemplars(axes.astype(np.float16), (some @ axes).astype(np.float16))


def fit_novelty(
    features: Array, embeddings: Array | None, labels: Array, held: Array
) -> dict[str, Part]:
    """The limits come from the held-out pictures, with a margin where those are few."""
    species = _gaussians(features[~held], labels[~held])
    second: Mahalanobis | Exemplars = (
        _gaussians(features[~held], 0 * labels[~held])
        if embeddings is None
        else _exemplars(embeddings[~held])
    )
    found = strangeness(
        features[held], None if embeddings is None else embeddings[held], species, second
    )
    limits = [
        np.quantile(values, 1 - share) for values, share in zip(found.T, _TURNED_AWAY, strict=True)
    ]
    return {
        "species": species,
        "second": second,
        "limits": Limits(np.multiply(limits, 1 + 3 / len(found))),
    }
