import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from support.cli import call, figures, refusal
from support.fields import photo, scenario
from weed_perception.classes import UNKNOWN, WEED
from weed_perception.formats.labels.names import ClassMap
from weed_perception.formats.model_file import named_model
from weed_perception.replay.evaluation import dataset_cases
from weed_perception.species.identifier import Identifier
from weed_perception.species.newcomers import Newcomers
from weed_perception.species.picture import cut_out, is_identifiable
from weed_perception.spraying.camera import CameraView
from weed_perception.spraying.motion import Odometry
from weed_perception.vision.observation import Plant


@pytest.fixture(scope="module")
def identifier():
    return Identifier()


def test_the_shipped_model_is_accurate_and_calibrated(data):
    found = figures("evaluate", data / "seedlings")
    assert found["photographs"] == 723
    assert found["accuracy"] > 0.96
    assert found["calibration_error"] < 0.03
    assert found["known_called_unknown"] < 0.05


def test_field_weeds_are_unknown_to_a_model_of_trays(data, identifier):
    cases = dataset_cases(data / "peanut/val", ClassMap()).items
    weeds = [
        cut_out(case.rgb, box.corners)
        for case, _ in zip(cases, range(12), strict=False)
        for box in case.labels.boxes
        if box.class_id == WEED and is_identifiable(box.corners)
    ]
    assert np.mean([identifier.identify(weed).species == UNKNOWN for weed in weeds[:60]]) > 0.8


@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (120, 90, 70), (40, 160, 40)])
def test_a_picture_of_no_plant_is_unknown(identifier, colour):
    plant = identifier.identify(np.full((90, 200, 3), colour, np.uint8))
    assert (plant.species, plant.probability) == (UNKNOWN, 0)
    assert sum(plant.probabilities.values()) == pytest.approx(1)


def test_identify_names_each_file_and_goes_on_past_a_bad_one(tmp_path, data):
    Image.open(min((data / "seedlings/test/Maize").iterdir())).resize((600, 600)).save(
        tmp_path / "a.PNG"
    )
    (tmp_path / "b.jpg").write_text("no picture")
    result = call("identify", tmp_path, "--json")
    [plant] = json.loads(result.stdout)["results"]
    assert (plant["species"], plant["file"]) == ("Maize", str(tmp_path / "a.PNG"))
    assert plant["probability"] > 0.8
    assert result.returncode == 2 and "b.jpg" in result.stderr


def test_another_kind_of_model_is_refused(tmp_path):
    Image.fromarray(photo()[0]).save(image := tmp_path / "a.png")
    assert "is a segmenter" in refusal("identify", image, "--model", named_model("peanut"))


def test_identifying_needs_no_training_library():
    code = (
        "import sys, numpy; from weed_perception.species.identifier import Identifier;"
        "Identifier().identify(numpy.zeros((64, 64, 3), 'u1'));"
        "heavy = {'torch', 'sklearn', 'skimage', 'xgboost', 'lightgbm', 'onnx'};"
        "sys.exit(len(heavy & {*sys.modules}))"
    )
    assert subprocess.run([sys.executable, "-I", "-c", code]).returncode == 0


def test_each_plant_is_picked_once_as_the_robot_passes_and_stops():
    drive = scenario()
    view, newcomers = (
        CameraView(drive.settings, "camera", drive.cameras["camera"].lens),
        Newcomers(),
    )
    rng, picked = np.random.default_rng(0), []
    weeds = [complex(0.8 + 0.07 * i, 0.15 * (-1) ** i) for i in range(10)]
    for x in [*np.arange(0, 0.6, 0.03), *[0.6] * 20, *np.arange(0.6, 1.3, 0.03)]:
        middles = [(240 - 1000 * w.imag, 180 - 1000 * (w.real - x - 0.5)) for w in weeds]
        boxes = [np.tile(m, 2) + rng.normal((-15, -15, 15, 15), 1.5) for m in middles]
        plants, pose = [Plant("weed", 1, tuple(b)) for b in boxes], Odometry(0, complex(x), 0, 1, 0)
        picked += [place for _, _, place in newcomers.pick(plants, (480, 360), view, pose, 1)]
    assert sorted(picked, key=abs) == pytest.approx(weeds, abs=0.01)
