import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from support.cli import figures, refusal
from support.fields import Pass, photo, scenario
from weed_perception.classes import CROP, WEED
from weed_perception.formats.labels.names import ClassMap
from weed_perception.formats.labels.shapes import Box
from weed_perception.formats.model_file import named_model
from weed_perception.observer import Observer
from weed_perception.replay.evaluation import dataset_cases
from weed_perception.scoring.boxes import BoxScore
from weed_perception.settings import Settings
from weed_perception.simulation import offline
from weed_perception.simulation.field import photo_field
from weed_perception.spraying.camera import Cameras
from weed_perception.vision.detection import find_plants
from weed_perception.vision.detector import Detector, box_slices, green_pixels, painted
from weed_perception.vision.observation import Observation, Plant


def observer(changes):
    settings = Settings().changed(changes)
    return Observer(settings, Cameras(settings))


@pytest.fixture(scope="module")
def cases(data):
    return list(dataset_cases(data / "sesame", ClassMap()).items)


@given(st.integers(0, 10**6))
def test_only_green_in_weed_boxes_is_sprayed_and_nothing_in_a_crop_box(seed):
    rng = np.random.default_rng(seed)
    green, (crop, weed) = rng.random((40, 50)) < 0.5, rng.random((2, 6)) ** 2
    boxes = np.sort(rng.uniform(0, 45, (6, 2, 2)), 1).reshape(6, 4)
    classes, _ = painted(green, boxes, crop, weed, 0.4)
    in_weed, in_crop = np.zeros((2, 40, 50), bool)
    for box, as_crop, as_weed in zip(boxes, crop, weed, strict=True):
        in_crop[box_slices(box)] |= as_crop >= 0.2
        in_weed[box_slices(box)] |= as_weed >= 0.4
    np.testing.assert_array_equal(classes == WEED, green & in_weed & ~in_crop)
    np.testing.assert_array_equal(classes == CROP, in_crop)


@pytest.mark.parametrize(
    ("plant", "sprayed", "risk"),
    [
        (Plant("crop", 0.9, (0, 0, 20, 20)), False, 0),
        (Plant("weed", 0.99, (0, 0, 20, 20)), False, 1),
        (Plant("weed", 0.99, (0, 0, 40, 40)), True, 1),  # a large box over a crop that was missed
        (Plant("weed", 0.99, (22, 22, 40, 40)), False, 0),
    ],
)
def test_the_crop_risk_is_the_share_of_crop_boxes_called_weed(plant, sprayed, risk):
    green, score = np.full((40, 40, 3), (0, 200, 0), np.uint8), BoxScore()
    mask = np.full((40, 40), WEED * sprayed, np.uint8)
    seen = Observation(0, "sesame", 0, mask, mask, (40, 40), plants=[plant])
    card = Detector(Settings(detector="sesame")).card
    score.add_detections([Box(CROP, (0, 0, 20, 20))], green, seen, card)
    assert score.crop_boxes_called_weed == risk


def test_the_choice_of_models():
    for alone in (
        {"detector": "sesame"},
        {"crop": "sesame"},
        {"crop": "Sesame", "detector": "Sesame"},
    ):
        assert observer(alone).model.task == "detector"
    both = observer({"crop": "peanut", "detector": "sesame"})
    seen = both.observe("camera", photo()[0], 0)
    only = observer({"crop": "peanut"}).observe("camera", photo()[0], 0)
    np.testing.assert_array_equal(seen.classes, only.classes)
    assert seen.plants == observer({"detector": "sesame"}).observe("camera", photo()[0], 0).plants
    assert "for sesame" in both.notes()[0]


def test_a_wrong_detector_is_refused(dataset):
    command = "evaluate", dataset, "--detector"
    assert "no shipped detector: sesame" in refusal(*command, "sesam")
    assert "is a segmenter" in refusal(*command, named_model("peanut"))
    assert "for sesame, not bean" in refusal(*command, "sesame", "--crop", "bean")


def test_the_shipped_detector_finds_sesame_and_its_weeds_and_may_arm(data):
    found = figures("evaluate", data / "sesame", "--detector", "sesame")
    assert found["map50"] > 0.7
    assert found["crop_boxes_called_weed"] <= 0.02
    assert found["held"] <= 3
    assert found["model"]["crop_risk"] <= Settings().safety.max_crop_risk


def test_it_holds_the_valves_on_another_crop(data):
    found = figures("evaluate", data / "peanut/val", "--detector", "sesame")
    assert found["held"] > 0.75 * found["photographs"]


def test_run_gives_boxes_in_the_source_s_pixels(tmp_path, cases):
    case = next(case for case in cases if len(case.labels.boxes) == 1)
    Image.fromarray(case.rgb).resize((1536, 1536)).save(tmp_path / "big.jpg")
    figures("run", tmp_path / "big.jpg", "--detector", "sesame", "--out", tmp_path / "run")
    best = json.loads((tmp_path / "run/frames.jsonl").read_text())["detections"][0]
    np.testing.assert_allclose(np.divide(best["box"], 3), case.labels.boxes[0].corners, atol=70)


def test_boxes_follow_the_band_and_avoid_ignored_parts(cases):
    rgb = cases[0].rgb
    [whole, *_] = find_plants(observer({"detector": "sesame"}).observe("camera", rgb, 0))
    banded = observer({"detector": "sesame", "inference.band": [0.5, 1]})
    [lower, *_] = find_plants(banded.observe("camera", np.vstack([0 * rgb, rgb]), 0))
    assert lower.box == pytest.approx(np.add(whole.box, (0, 512, 0, 512)))
    blind = observer({"detector": "sesame", "ignore.camera.all": [0, 0, 1, 0, 1, 1, 0, 1]})
    assert blind.observe("camera", rgb, 0).plants == []


def test_a_detector_alone_sprays_weeds_and_spares_the_crop(tmp_path, cases):
    for number, case in enumerate(cases[::4]):
        mask = np.zeros(case.rgb.shape[:2], np.uint8)
        for box in case.labels.boxes:
            mask[box_slices(np.array(box.corners))] = box.class_id
        for kind, pixels in ("images", case.rgb), ("masks", mask * green_pixels(case.rgb)):
            (tmp_path / kind).mkdir(exist_ok=True)
            large = Image.fromarray(pixels).resize((960, 960), Image.Resampling.NEAREST)
            large.save(tmp_path / kind / f"{number}.png", compress_level=0)
    field = photo_field(tmp_path, ClassMap())
    drive = scenario({"crop": "sesame"}, field, image_size=(480, 480), frame_rate=15)
    sprayed = Pass(drive, offline.model_masks(drive))
    assert sprayed.score().weeds_hit > 0.7
    assert sprayed.score().crop_wetted < 0.02
