import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from PIL import Image

from support.cli import COMMAND, call, figures, refusal
from support.encodings import agreement
from support.fields import photo, write_dataset
from weed_perception.learning.deployed import Deployed
from weed_perception.learning.model import Model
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
        "--steps",
        16,
        "--input-size",
        480,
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
    assert found["comparison"]["interval_95"][1] > found["comparison"]["mean_difference"]
    assert found["duplicates"] == ["images/0.png", "images/1.png", "images/2.png"]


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


def short(dataset, out, *options):
    return "train", "segmenter", dataset, "--steps", "8", "--base", "peanut", "--out", out, *options


def weights(path):
    return torch.cat([t.ravel() for t in Deployed(Model.read(path)).net.state_dict().values()])


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory, dataset):
    model = tmp_path_factory.mktemp("seeded") / "m.onnx"
    assert figures(*short(dataset, model))["steps"] == 8
    return weights(model)


def test_a_killed_training_resumes_to_the_weights_of_an_undisturbed_one(
    tmp_path, dataset, undisturbed
):
    command, checkpoint = short(dataset, tmp_path / "m.onnx"), tmp_path / "m.onnx.checkpoint"
    with subprocess.Popen([COMMAND, *command], stderr=subprocess.DEVNULL) as process:
        while not checkpoint.exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    assert 0 < torch.load(checkpoint)["budget"]["step"] < 8
    assert "other data or options" in call(*command, "--seed", 1).stderr
    assert "found" in call(*command).stderr
    assert weights(tmp_path / "m.onnx").equal(undisturbed)
    assert [path.name for path in tmp_path.iterdir()] == ["m.onnx"]


def test_two_processes_under_torchrun_train_one_model(tmp_path, dataset, undisturbed):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--no-python"]
    launcher += ["--master-addr=127.0.0.1", f"--master-port={port}", COMMAND]
    result = subprocess.run(
        [*launcher, *short(dataset, tmp_path / "m.onnx", "--json")],
        capture_output=True,
        text=True,
        timeout=300,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""},
    )
    assert json.loads(result.stdout)["steps"] == 8, result.stderr
    assert not weights(tmp_path / "m.onnx").equal(undisturbed)  # the second process had a say
    assert figures("evaluate", dataset, "--model", tmp_path / "m.onnx")["miou"] > 0.7


def test_the_float_export_sees_what_the_int8_model_sees(tmp_path, segmenter):
    assert call("export", "--crop", "peanut", "--out", tmp_path / "float.onnx").returncode == 0
    exported = Segmenter(Settings(model=tmp_path / "float.onnx"))
    observation = exported.segment(photo()[0])
    assert agreement(observation.classes, segmenter.segment(photo()[0]).classes) > 0.95
    assert (observation.hold_reason, exported.card) == ("", segmenter.card)
