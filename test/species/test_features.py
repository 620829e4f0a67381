import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage.feature import graycomatrix, graycoprops

from weed_perception.species.features import feature_groups, features
from weed_perception.species.picture import cut_out
from weed_perception.species.texture import LEVELS, glcm, lbp


def leaf(long, short):
    picture = np.full((128, 128, 3), (120, 90, 70), np.uint8)
    return cv2.ellipse(picture, (64, 64), (long, short), 30, 0, 360, (60, 140, 40), -1)


def test_glcm_agrees_with_scikit_image():
    grey = cv2.blur(np.random.default_rng(0).integers(256, size=(128, 128), dtype=np.uint8), (3, 3))
    angles = np.arange(4) * np.pi / 4
    matrix = graycomatrix(grey // LEVELS, [1], angles, LEVELS, True).sum(3, keepdims=True)
    theirs = [graycoprops(matrix, name).item() for name in ("contrast", "homogeneity", "energy")]
    assert glcm(grey, np.ones_like(grey), 1)[:3] == pytest.approx(theirs, rel=0.01)


@pytest.mark.parametrize(
    ("rows", "pattern"),
    [
        (("000", "010", "000"), 0),
        (("111", "010", "000"), 3),
        (("111", "111", "111"), 8),
        (("010", "010", "010"), 9),
    ],
)
def test_lbp_names_uniform_patterns_by_their_ones(rows, pattern):
    patch = np.array([[*map(int, row)] for row in rows], np.uint8)
    assert {lbp(np.rot90(patch, turns).copy(), 1).item() for turns in range(4)} == {pattern}


def test_shape_features_measure_a_leaf():
    whole = np.array(feature_groups()) == "whole plant"
    area, aspect, solidity, *_ = np.exp(features(leaf(50, 20))[whole])
    assert (area, aspect, solidity) == pytest.approx((np.pi * 1000, 0.4, 1), rel=0.1)


@settings(max_examples=30)
@given(st.integers(0, 10**6), st.sampled_from([1, 2, 8, 128]))
def test_any_picture_gives_finite_features(seed, grain):
    noise = np.random.default_rng(seed).integers(256, size=(grain, grain, 3), dtype=np.uint8)
    values = features(cv2.resize(noise, (128, 128), interpolation=cv2.INTER_NEAREST))
    assert np.isfinite(values).all() and len(values) == len(feature_groups())


@given(st.lists(st.floats(0, 64), min_size=4, max_size=4))
def test_any_box_can_be_cut_out(edges):
    box = np.sort(np.reshape(edges, (2, 2)), 0).ravel()
    assert cut_out(np.zeros((64, 90, 3), np.uint8), tuple(box)).shape == (128, 128, 3)
