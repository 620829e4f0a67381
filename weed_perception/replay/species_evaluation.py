"""A species model against folders of pictures."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from weed_perception.classes import UNKNOWN, species_key
from weed_perception.formats.images import read_photo
from weed_perception.formats.labels.discovery import chosen_split
from weed_perception.formats.labels.species import read_specimens
from weed_perception.scoring.masks import share
from weed_perception.scoring.species import SpeciesScore
from weed_perception.species.identifier import Identifier


def evaluate_species(
    identifier: Identifier, folder: Path, split: str | None, progress: Callable[[int, int], object]
) -> tuple[dict[str, Any], SpeciesScore | None]:
    """`accuracy` is that of the nearest species. A folder of some other species counts only
    towards `strangers_called_unknown`."""
    specimens, notes = chosen_split(read_specimens(folder), split, folder)
    keys = [species_key(name) for name in identifier.card.species]
    rows, unknown, times = [], [], []
    for done, specimen in enumerate(specimens, 1):
        rgb, start = read_photo(specimen.path), time.perf_counter()
        identity = identifier.identify(rgb)
        times.append(1000 * (time.perf_counter() - start))
        rows.append([*identity.probabilities.values()])
        unknown.append(identity.species == UNKNOWN)
        progress(done, len(specimens))
    index = {key: number for number, key in enumerate(keys)}
    labels = np.array([index.get(species_key(specimen.species), -1) for specimen in specimens])
    known, turned_away = labels >= 0, np.array(unknown)
    right = np.argmax(rows, 1) == labels
    score = SpeciesScore(identifier.card.species, labels[known], np.array(rows)[known])
    figures = {
        "photographs": len(specimens),
        **(score.figures() if known.any() else {"accuracy": None}),
        "named_rightly": share((right & ~turned_away).sum(), known.sum()),
        "known_called_unknown": share(turned_away[known].sum(), known.sum()),
        "strangers_called_unknown": share(turned_away[~known].sum(), (~known).sum()),
        "ms_a_picture": float(np.median(times)),
    }
    if strangers := sorted({s.species for s, k in zip(specimens, known, strict=True) if not k}):
        notes.append(f"the model does not know {', '.join(strangers)}")
    return figures | {"notes": notes}, score if known.any() else None
