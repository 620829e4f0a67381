import numpy as np
import pytest

from weed_perception.formats.labels.shapes import Box
from weed_perception.scoring.boxes import BoxScore
from weed_perception.scoring.comparison import compare_paired
from weed_perception.scoring.masks import MaskScore
from weed_perception.vision.observation import Plant


def test_mask_figures_follow_the_paper_s_equations():
    labels = np.array([[0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 255]], np.uint8).repeat(100, 0)
    called = np.array([[0, 0, 0, 2, 1, 1, 1, 2, 2, 0, 2]], np.uint8).repeat(100, 0)
    figures = (MaskScore.of(labels, called) + MaskScore()).figures()
    assert figures["iou"] == pytest.approx({"soil": 3 / 5, "crop": 3 / 4, "weed": 1 / 4})
    assert figures["miou"] == pytest.approx(1.6 / 3)
    precision, recall = (3 / 4 + 1 + 1 / 3) / 3, (3 / 4 + 3 / 4 + 1 / 2) / 3
    assert (figures["precision"], figures["recall"]) == pytest.approx((precision, recall))
    assert figures["f1"] == pytest.approx(2 * precision * recall / (precision + recall))
    assert (figures["crop_called_weed"], figures["crop_plants_called_weed"]) == (0.25, 0)
    assert figures["weeds_found"]["200 to 999 px"] == {"found": 1, "of": 1}


def test_an_absent_class_has_no_iou():
    soil = np.zeros((4, 4), np.uint8)
    assert MaskScore.of(soil, soil).figures()["iou"] == {"soil": 1, "crop": None, "weed": None}


def test_a_box_with_an_iou_of_0_62_passes_three_of_coco_s_ten_thresholds():
    score = BoxScore()
    score.add([Box(2, (0, 0, 100, 100))], [Plant("weed", 0.9, (0, 0, 100, 62))])
    assert score.figures() == pytest.approx(
        {"map50": 1, "map75": 0, "map50_95": 0.3, "box_precision": 1, "box_recall": 1}
    )


def test_the_paired_test_on_student_s_sleep_data():
    first = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0]
    second = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]
    found = compare_paired(first, second)
    assert (found["t"], found["p"], found["cohens_d"]) == pytest.approx(
        (4.0621, 0.002833, 1.2846), rel=1e-3
    )
    assert found["interval_95"] == pytest.approx([0.7001, 2.4599], rel=1e-3)
    assert compare_paired(first, first)["p"] is None
