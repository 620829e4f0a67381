"""Fits what pictures outside training must decide: the members' weights, and what is unknown."""

import numpy as np
from scipy.optimize import minimize

from weed_perception.classes import Array
from weed_perception.species.ensemble import Novelty, Stack

_TURNED_AWAY = 0.01  # of known plants, by each of the two measures
_SHRINKAGE = 0.05
_MOST_AXES = 256


def fit_stack(members: list[Array], labels: Array) -> Stack:
    """One weight for each member. One for each pair of species does worse than the SVM alone."""
    even = np.full(len(members), 1 / len(members))

    def surprise(weights: Array) -> float:
        right = Stack(weights)(members)[np.arange(len(labels)), labels]
        return float(-np.log(right + 1e-9).sum() + 3 * ((weights - even) ** 2).sum())

    return Stack(minimize(surprise, even, bounds=[(0, None)] * len(members)).x)


def _gaussians(values: Array, labels: Array) -> Novelty:
    mean, spread = values.mean(0), values.std(0) + 0.1 * np.median(values.std(0)) + 1e-6
    scaled = (values - mean) / spread
    centres = np.array([scaled[labels == label].mean(0) for label in np.unique(labels)])
    sizes, axes = np.linalg.eigh(np.cov((scaled - centres[labels]).T))
    whitening = (axes / np.sqrt(sizes.clip(0) + _SHRINKAGE))[:, -_MOST_AXES:]
    return Novelty(mean, whitening / spread[:, None], centres @ whitening)


def fit_novelty(values: Array, labels: Array, folds: list[tuple[Array, Array]]) -> Novelty:
    """Fitted on the first fold's training rows, with its limit from every fold's other rows."""
    fits = [_gaussians(values[train], labels[train]) for train, _ in folds]
    distances = [fit(values[test]) for fit, (_, test) in zip(fits, folds, strict=True)]
    limit = np.quantile(np.concatenate(distances), 1 - _TURNED_AWAY)
    parts = fits[0].mean, fits[0].whitening / limit, fits[0].centres / limit
    return Novelty(*(part.astype(np.float32) for part in parts))
