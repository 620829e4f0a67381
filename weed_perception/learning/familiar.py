"""Learns what familiar input looks like, from a model's own photographs alone."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
from numpy.random import Generator

from weed_perception.classes import Array
from weed_perception.formats import model_file
from weed_perception.learning.model import Model
from weed_perception.learning.variation import ORDINARY_VARIATIONS
from weed_perception.settings import Inference
from weed_perception.vision import field_model
from weed_perception.vision.familiarity import Familiarity
from weed_perception.vision.runtime import open_session

_SHRINKAGE = 0.01
_FOLDS = 5
_HELD_SHARE = 0.02
ENOUGH_PHOTOS, _MOST_PHOTOS = 30, 200  # fewer are used several times over, and more are thinned


def _corners(photo: Array) -> list[Array]:
    """Each quarter mirrored out to a whole view, to stand for other parts of the field."""
    halves = np.array_split(photo, 2)
    quarters = [quarter for half in halves for quarter in np.array_split(half, 2, axis=1)]
    return [cv2.copyMakeBorder(q, 0, len(q), 0, q.shape[1], cv2.BORDER_REFLECT) for q in quarters]


def ordinary_views(
    photos: list[Array], rng: Generator, describe: Callable[[Array], Array]
) -> Array:
    """Descriptors of photographs as a drive may show them: (photographs, variations, 4, n)."""
    photos = photos[:: math.ceil(len(photos) / _MOST_PHOTOS)]
    if len(photos) < _FOLDS:
        photos = [part for photo in photos for part in _corners(photo)]
    changes = [*ORDINARY_VARIATIONS.values()] * math.ceil(ENOUGH_PHOTOS / len(photos))

    def view(photo: Array) -> Array:
        other, seam = photos[rng.integers(len(photos))], rng.integers(len(photo))
        if rng.random() < 0.2 and other.shape == photo.shape:
            photo = np.vstack([photo[seam:], other[:seam]])  # where one soil or light meets another
        return cv2.flip(photo, int(rng.integers(-1, 2)))

    return np.array([[describe(change(view(photo))) for change in changes] for photo in photos])


def _gaussian(views: Array) -> tuple[Array, Array]:
    samples = views.reshape(-1, views.shape[-1]).astype(float)
    mean, spread = samples.mean(axis=0), samples.std(axis=0) + 1e-3
    covariance = np.cov(((samples - mean) / spread).T) + _SHRINKAGE * np.eye(len(mean))
    return mean, (np.linalg.inv(np.linalg.cholesky(covariance)) / spread).T


def fit_kind(views: Array, held_share: float) -> tuple[Array, Array]:
    """A mean and a whitening that would hold `held_share` of the views of unseen photographs."""
    folds = np.arange(len(views)) // max(len(views) // _FOLDS**2, 1) % _FOLDS
    distances = []
    for fold in np.unique(folds):
        rest = Familiarity(*(part[None] for part in _gaussian(views[folds != fold])))
        distances += [rest.distance(view) for photo in views[folds == fold] for view in photo]
    mean, whitening = _gaussian(views)
    return mean.astype(np.float32), (whitening / np.quantile(distances, 1 - held_share)).astype(
        np.float16
    )


def taught(model: Model, kinds: list[list[Array]], rng: Generator) -> Model:
    """The model, with each of these sets of photographs as one more familiar kind of field."""
    session = open_session(model.graph.SerializeToString(), Inference())
    describe = partial(field_model.describe, session, model.card)
    fitted = [fit_kind(ordinary_views(kind, rng, describe), _HELD_SHARE) for kind in kinds if kind]
    if packed := model.metadata.get(model_file.FAMILIAR_KEY):
        known = model_file.unpack_arrays(packed)
        fitted += zip(known["means"], known["whitening"], strict=True)
    means, whitening = map(np.array, zip(*fitted, strict=True))
    packed = model_file.pack_arrays({"means": means, "whitening": whitening})
    return replace(model, metadata=model.metadata | {model_file.FAMILIAR_KEY: packed})
