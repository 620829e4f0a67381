"""The scorer against cases worked out by hand: 1 m at 1 m/s, with the boom at x = t - 1."""

import io
from dataclasses import replace

import numpy as np
import pytest

from weed_perception.scoring.spray import SprayScorer
from weed_perception.scoring.track import Track
from weed_perception.scoring.truth import Truth, truth_from_message, truth_message
from weed_perception.settings import Settings

TIMES = np.linspace(0, 3, 301)
TRACK = Track(TIMES, TIMES - 0.7, 0 * TIMES, 0 * TIMES)


def scorer(*patches):
    """Patches are (class, x0, x1, y0, y1) in millimetres."""
    labels = np.zeros((1000, 480), np.uint8)
    for class_id, x0, x1, y0, y1 in patches:
        labels[1000 - x1 : 1000 - x0, 240 - y1 : 240 - y0] = class_id
    to_px = np.array([[0, -1000, 239.5], [-1000, 0, 999.5], [0, 0, 1]])
    return SprayScorer(Truth(labels, to_px, TRACK, (1, 2)), Settings())


def test_a_pulse_wets_from_each_delay_on_with_the_footprint_around_it():
    rows, columns = np.nonzero(scorer().wetted([(0, 1.2, 1.3)]))
    assert (1000 - rows.max() - 1, 1000 - rows.min()) == (205, 320)
    assert (columns.min(), columns.max()) == (0, 39)


def test_a_pulse_shorter_than_min_on_wets_nothing():
    assert not scorer().wetted([(0, 1.2, 1.209)]).any()


@pytest.mark.parametrize(("close", "hit"), [(1.288, 0), (1.292, 1)])
def test_a_weed_is_hit_when_half_of_it_is_wetted(close, hit):
    field = scorer((2, 300, 320, 210, 230))
    assert field.score(field.wetted([(0, 1.2, close)])).weeds_hit == hit


def test_specks_do_not_count_and_weeds_by_the_crop_are_unreachable():
    field = scorer(
        (2, 100, 107, 0, 7), (2, 300, 320, 10, 30), (1, 500, 600, 0, 30), (2, 540, 560, 32, 40)
    )
    score = field.score(field.wetted([(5, 1.495, 1.53)]))
    assert (score.weeds_reachable, score.weeds_unreachable, score.weeds_hit) == (1, 1, 0)
    assert score.crop_wetted == pytest.approx(0.5, abs=0.01)
    assert score.saving == pytest.approx(1 - 50 * 40 / 480_000, abs=1e-4)


def test_the_shortest_cover_is_the_weed_and_its_margin():
    rows, columns = np.nonzero(scorer((2, 300, 340, 15, 25)).shortest_cover())
    assert (999 - rows.max(), 1000 - rows.min()) == pytest.approx((290, 350), abs=2)
    assert (columns.min(), columns.max()) == (200, 239)


def test_headlands_are_not_scored_and_travel_with_the_truth():
    whole = scorer((2, 100, 120, 10, 30), (2, 500, 520, 10, 30)).truth
    sent = replace(whole, headlands=((1.4, 1.9),)).shifted(5)
    field = SprayScorer(truth_from_message(truth_message(sent)), Settings())
    score = field.score(field.wetted([(5, 6.085, 6.12), (5, 6.5, 6.8)]))
    assert (score.weeds_reachable, score.weeds_hit) == (1, 1)
    assert score.saving == pytest.approx(1 - 50 * 40 / 240_000, abs=2e-4)


def test_a_truth_recorded_without_headlands_opens():
    message, older = truth_message(scorer().truth), io.BytesIO()
    np.savez(older, **{k: v for k, v in np.load(io.BytesIO(message.data)).items() if k[0] != "h"})
    message.data = older.getvalue()
    assert truth_from_message(message).passes == [[1, 2]]
