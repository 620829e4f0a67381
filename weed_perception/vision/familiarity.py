"""Whether a frame looks like the fields that the model was trained on."""

import numpy as np

from weed_perception.classes import Array

_LEAVE_ONE_OUT = (1 - np.eye(4, dtype=np.float32)) / 3


def descriptors(moments: Array) -> Array:
    """From the graph's (2, 4, n) moments by quarter, the mean and log spread of the view less each
    quarter in turn: (4, 2n). An odd object spoils one quarter, and another field all of them."""
    mean, square = _LEAVE_ONE_OUT @ moments
    return np.hstack([mean, np.log(np.abs(square - mean * mean) + 0.01) / 2])


class Familiarity:
    """A Gaussian for each kind of training image, scaled so that its limit lies at distance 1.

    `means` is (kinds, n) and `whitening` is (kinds, n, n).
    """

    def __init__(self, means: Array, whitening: Array) -> None:
        self._means, self._whitening = means.astype(np.float32), whitening.astype(np.float32)

    def distance(self, described: Array) -> float:
        """The least Mahalanobis distance between any of some descriptors and any kind."""
        white = (described - self._means[:, None]) @ self._whitening
        return float(np.sqrt((white * white).sum(axis=2).min()))

    def objection(self, moments: Array) -> str:
        if self.distance(descriptors(moments)) <= 1:
            return ""
        return "unfamiliar field: it does not look like the model's training photographs"
