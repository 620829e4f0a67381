import shutil
import signal
import subprocess

import numpy as np
import pytest
from PIL import Image

from support.cli import COMMAND, call, figures, refusal
from support.encodings import agreement
from support.fields import photo, write_dataset
from weed_perception.settings import Settings
from weed_perception.spraying.interlocks import model_objection
from weed_perception.vision.segmenter import Segmenter


def test_a_short_training_gives_a_model_that_runs_but_will_not_arm_on_so_few_plants(
    tmp_path, dataset
):
    write_dataset(tmp_path / "Bean/train", 8)
    (tmp_path / "Bean/test/images").mkdir(parents=True)
    (tmp_path / "Bean/test/masks").mkdir()
    for kind in ("images", "masks"):
        (tmp_path / "Bean/test" / kind / "0.png").write_text("a test split must never be opened")
    model = tmp_path / "bean.onnx"
    card = figures(
        "train",
        "segmenter",
        tmp_path / "Bean",
        "--out",
        model,
        "--minutes",
        0.4,
        "--mm-per-pixel",
        0.5,
    )
    assert (card["crop"], card["m_per_px"], card["crop_risk"]) == ("bean", 0.001, None)
    trained = Segmenter(Settings(model=model))
    assert "not been measured" in model_objection(
        trained.crop, trained.crop_risk, Settings().safety
    )
    found = figures("evaluate", dataset, "--model", model, "--against", "peanut")
    assert found["iou"]["soil"] > 0.95
    assert found["iou"]["crop"] > 0.4
    assert found["comparison"]["better"] == 4
    assert found["comparison"]["interval_95"][1] > found["comparison"]["mean_difference"] > 0


def test_unusable_labels_are_refused_before_training(tmp_path, dataset):
    folder, out = shutil.copytree(dataset, tmp_path / "bean"), ("--out", tmp_path / "m.onnx")
    for path in (folder / "masks").iterdir():
        Image.fromarray(np.asarray(Image.open(path)) % 2).save(path)
    assert "hold no weed" in refusal("train", "segmenter", folder, *out)
    assert "is a test split" in refusal(
        "train", "segmenter", folder.rename(tmp_path / "test"), *out
    )
    assert "also a training photograph" in refusal(
        "train", "segmenter", dataset, "--val", dataset, *out
    )
    assert not (tmp_path / "m.onnx").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_training_keeps_the_earlier_model(tmp_path, dataset, number):
    (tmp_path / "m.onnx").write_text("earlier")
    command = [COMMAND, "train", "segmenter", dataset, "--out", tmp_path / "m.onnx", "--force"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert "held out" in process.stderr.readline()
        process.send_signal(number)
        assert process.wait(60) != 0
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_the_float_export_sees_what_the_int8_model_sees(tmp_path, segmenter):
    assert call("export", "--crop", "peanut", "--out", tmp_path / "float.onnx").returncode == 0
    exported = Segmenter(Settings(model=tmp_path / "float.onnx"))
    observation = exported.segment(photo()[0])
    assert agreement(observation.classes, segmenter.segment(photo()[0]).classes) > 0.95
    assert (observation.hold_reason, exported.card) == ("", segmenter.card)
