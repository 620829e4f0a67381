"""The pictures that a species model is trained on, checked before training starts."""

import hashlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from weed_perception.classes import UNKNOWN, Array
from weed_perception.errors import InputError
from weed_perception.formats.images import read_photo
from weed_perception.formats.labels.species import read_specimens
from weed_perception.learning.material import refuse_test_split
from weed_perception.learning.variation import lit
from weed_perception.species.picture import SIDE_PX, prepared

MIN_A_SPECIES, MAX_SPECIES, MAX_PICTURES = 10, 60, 40_000


@dataclass(frozen=True)
class Specimens:
    """`labels` index `species`."""

    species: list[str]
    pictures: Array
    labels: Array

    @classmethod
    def read(cls, folder: Path) -> "Specimens":
        refuse_test_split(folder)
        found = [s for s in read_specimens(folder) if s.split != "test" and s.species != UNKNOWN]
        counts = Counter(specimen.species for specimen in found)
        if not 2 <= len(counts) <= MAX_SPECIES or len(found) > MAX_PICTURES:
            raise InputError(
                f"{folder}: has {len(found)} pictures of {len(counts)} species outside test; "
                f"training takes 2 to {MAX_SPECIES} species and up to {MAX_PICTURES} pictures"
            )
        rarest, count = counts.most_common()[-1]
        if count < MIN_A_SPECIES:
            raise InputError(f"{folder}: {rarest} has {count} pictures, and needs {MIN_A_SPECIES}")
        species = sorted(counts)
        pictures = np.array([prepared(read_photo(specimen.path)) for specimen in found])
        return cls(species, pictures, np.array([species.index(s.species) for s in found]))

    def digest(self) -> str:
        sha = hashlib.sha256(self.pictures.data)
        sha.update(self.labels.data)
        return sha.hexdigest()

    @property
    def held_out(self) -> Array:
        """Every tenth of each species. They weigh the network, and set what counts as unknown."""
        held = np.zeros(len(self.labels), bool)
        for label in range(len(self.species)):
            held[np.flatnonzero(self.labels == label)[::10]] = True
        return held


def augmented(picture: Array, rng: Generator, side: int = SIDE_PX, turning: bool = True) -> Array:
    """Flipped, turned, zoomed and relit. Without `turning`, it turns only by quarters."""
    angle = rng.uniform(0, 360) if turning and rng.random() < 0.6 else 90 * rng.integers(4)
    zoom = side / SIDE_PX * rng.uniform(0.95, 1.25)
    warp = cv2.getRotationMatrix2D((SIDE_PX / 2, SIDE_PX / 2), float(angle), zoom)
    warp[:, 2] += (side - SIDE_PX) / 2 + rng.uniform(-0.04, 0.04, 2) * side
    source = cv2.flip(picture, 1) if rng.random() < 0.5 else picture
    moved = cv2.warpAffine(source, warp, (side, side), borderMode=cv2.BORDER_REFLECT)
    return lit(moved, rng.uniform(0.88, 1.12) * rng.uniform(0.98, 1.02, 3))
