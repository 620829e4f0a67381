"""The shipped species model, on `seedlings/test` and on weeds cut from field photographs."""

from collections.abc import Iterator

import numpy as np
from common import DATA, Row, at_least, at_most

from support.cli import figures
from weed_perception.classes import UNKNOWN, WEED
from weed_perception.formats.images import read_photo
from weed_perception.formats.labels.names import ClassMap
from weed_perception.formats.labels.species import read_specimens
from weed_perception.replay.evaluation import dataset_cases
from weed_perception.species.features import features
from weed_perception.species.identifier import Identifier
from weed_perception.species.picture import cut_out, is_identifiable


def field_weeds(name: str) -> Iterator[np.ndarray]:
    for case in dataset_cases(DATA / name, ClassMap()).items:
        boxes = [box.corners for box in case.labels.boxes if box.class_id == WEED]
        yield from (cut_out(case.rgb, box) for box in [*filter(is_identifiable, boxes)][:8])


def measure() -> Iterator[Row]:
    if not DATA:
        return
    identifier, scores = (
        Identifier(),
        figures("evaluate", DATA / "seedlings", "--species", "seedlings"),
    )
    test = read_specimens(DATA / "seedlings/test")
    rows = np.array([features(read_photo(specimen.path)) for specimen in test])
    called = np.take(identifier.card.species, identifier.by_features(rows).argmax(1))
    right = np.mean(called == [specimen.species for specimen in test])
    yield at_least("Accuracy of the engineered features' stack", right, 0.956)
    yield at_least("Accuracy with the network", scores["accuracy"], 0.978)
    yield Row("The same, with `unknown` counted as wrong", f"{scores['named_rightly']:.3f}")
    yield Row("Calibration error", f"{scores['calibration_error']:.3f}")
    yield at_most("Time for a picture, features included", scores["ms_a_picture"], 7, "{:.1f} ms")
    yield Row("Known seedlings called `unknown`", f"{scores['known_called_unknown']:.3f}")
    for name in "peanut", "sesame", "maize", "sugar_beet":
        unknown = [identifier.identify(weed).species == UNKNOWN for weed in field_weeds(name)]
        yield Row(f"Weeds of `{name}/test` called `unknown`", f"{sum(unknown)} of {len(unknown)}")
