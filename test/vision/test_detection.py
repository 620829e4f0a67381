import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from weed_perception.vision.detection import MIN_AREA_PX, find_plants
from weed_perception.vision.observation import Observation


@given(st.integers(0, 9999), st.sampled_from([0.0, 0.2, 0.6, 1.0]))
def test_boxes_and_scores_are_those_of_the_connected_regions_in_source_pixels(seed, density):
    rng = np.random.default_rng(seed)
    blocks = rng.integers(1, 3, (12, 16), np.uint8) * (rng.random((12, 16)) < density)
    classes = blocks.repeat(3, 0).repeat(3, 1)
    confidence = rng.integers(128, 256, classes.shape, np.uint8)
    expected = []
    for class_id, label in ((1, "crop"), (2, "weed")):
        regions, _ = ndimage.label(classes == class_id, np.ones((3, 3)))
        for index, (y, x) in enumerate(ndimage.find_objects(regions), 1):
            if (regions == index).sum() >= MIN_AREA_PX:
                box = 2 * x.start, 4 * y.start, 2 * x.stop, 4 * y.stop
                expected.append(
                    (label, box, pytest.approx(confidence[regions == index].mean() / 255, abs=1e-3))
                )
    plants = find_plants(Observation(0, "peanut", 0, classes, confidence, (96, 144)))
    assert sorted((p.label, p.box, p.score) for p in plants) == sorted(
        expected, key=lambda e: e[:2]
    )
