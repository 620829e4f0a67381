import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from weed_perception.vision.fractal import Fractal, measure_fractals

Y, X = np.mgrid[:512, :512]


@pytest.mark.parametrize(
    ("shape", "dimension"),
    [(Y == 100, 1), (Y == X, 1), (Y >= 0, 2), (X & Y == 0, math.log2(3))],
    ids=["line", "diagonal", "square", "Sierpinski triangle"],
)
def test_shapes_of_known_dimension(shape, dimension):
    found = measure_fractals(shape.astype(np.uint8) * 2)
    assert found["weed"] == Fractal(pytest.approx(dimension), pytest.approx(1), shape.mean())
    assert found["crop"] == Fractal(None, None, 0)


@given(st.integers(0, 999), st.integers(2, 70), st.integers(2, 70))
def test_any_mask_matches_the_paper_s_algorithm_written_out(seed, rows, columns):
    classes = np.random.default_rng(seed).integers(0, 3, (rows, columns), np.uint8)
    classes[0, :2] = 1
    side = 2 ** math.ceil(math.log2(max(rows, columns)))
    padded = np.pad(classes == 1, ((0, side - rows), (0, side - columns)))
    sizes = 2 ** np.arange(side.bit_length())
    counts = [padded.reshape(side // q, q, side // q, q).any(axis=(1, 3)).sum() for q in sizes]
    slope = np.polyfit(np.log(1 / sizes), np.log(counts), 1)[0]
    assert measure_fractals(classes)["crop"].dimension == pytest.approx(slope)


def test_cwfid_labels_agree_with_the_paper_s_table_17(data):
    """Its four unnamed, weedy images have weed from 1.56 to 1.60, and crop from 1.09 to 1.16."""
    found = [measure_fractals(np.asarray(Image.open(p))) for p in data.glob("cwfid/*/masks/*.png")]
    weed, crop = np.array([(f["weed"].dimension or 0, f["crop"].dimension) for f in found]).T
    assert np.sort(weed)[-4:] == pytest.approx([1.58] * 4, abs=0.06)
    assert np.sort(crop)[:8].mean() == pytest.approx(1.115, abs=0.05)
    assert (weed > crop).mean() > 0.8
    assert min(f["weed"].fit for f in found if f["weed"].fit) > 0.9
