"""Scale matching: the size at which a network sees plants about as thick as it knows them."""

import statistics

import numpy as np

from weed_perception.classes import PLANTS
from weed_perception.learning.material import Labelled

SIDES_PX = 480, 640, 768, 960
_THICKNESS_PX = 9.0


def network_side(photos: list[Labelled]) -> int:
    """The long side. Thickness is twice the plants' area over their outline's length."""
    shares = []
    for _, mask in photos:
        plants = np.isin(mask, list(PLANTS.values()))
        if outline := sum(np.count_nonzero(np.diff(plants, axis=axis)) for axis in (0, 1)):
            shares.append(2 * np.count_nonzero(plants) / outline / max(mask.shape))
    wanted = _THICKNESS_PX / statistics.median(shares or [1.0])
    taken = statistics.median(max(mask.shape) for _, mask in photos)
    return min(SIDES_PX, key=lambda side: abs(side - min(wanted, taken)))
