import warnings

import numpy as np
import pytest
import torch
from torch import nn

from support.cli import figures, refusal
from support.fields import photo
from weed_perception.errors import InputError
from weed_perception.formats.model_file import named_model
from weed_perception.learning.deployed import Deployed
from weed_perception.learning.importing import Convention, imported
from weed_perception.learning.model import Model
from weed_perception.learning.network import probabilities
from weed_perception.settings import Settings
from weed_perception.vision.segmenter import Segmenter

PLAIN = Convention([0, 1, 2], [0] * 3, [1] * 3, bgr=False)


class Foreign(nn.Module):
    """The peanut network behind other habits: BGR from -1 to 1, channels last, weed first."""

    def __init__(self):
        super().__init__()
        self.net = Deployed(Model.read(named_model("peanut"))).net

    def forward(self, bgr):
        rgb = (bgr[..., [2, 1, 0]].permute(0, 3, 1, 2) + 1) * 127.5
        soil, crop, weed = probabilities(*self.net.ask(torch.cat([rgb, 0 * rgb[:, :1] + 255], 1)))
        return torch.cat([weed, soil, crop], 1).permute(0, 2, 3, 1)


def saved(net, shape, path, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            net.eval(), torch.zeros(shape), path, input_names=["image"], dynamo=False, **options
        )
    return path


def test_a_foreign_segmenter_runs_and_scores_as_it_did(tmp_path, dataset):
    source = saved(Foreign(), (1, 352, 480, 3), tmp_path / "own.onnx", opset_version=13)
    habits = "--order", "weed,background,peanut", "--mean", "0.5", "--std", "0.5", "--bgr"
    command = (
        "import",
        source,
        "--crop",
        "peanut",
        "--photos",
        dataset,
        "--out",
        tmp_path / "m.onnx",
    )
    assert figures(*command, *habits)["crop_risk"] is None
    found = figures("evaluate", dataset, "--model", tmp_path / "m.onnx", "--against", "peanut")
    assert found["miou"] == pytest.approx(found["other"]["miou"], abs=0.04)
    assert found["held"] == 0
    assert "--order" in refusal(*command, "--order", "soil,weed")
    with pytest.raises(InputError, match="imported"):
        Deployed(Model.read(tmp_path / "m.onnx"))


def test_logits_of_any_size_in_a_newer_opset(tmp_path):
    net = nn.Conv2d(3, 3, 1, stride=2)
    net.weight.data = torch.tensor([[0.0, 0, 0], [0, 0, 0], [-50, 100, -50]])[..., None, None]
    net.bias.data = torch.tensor([5.0, -5, 0])
    axes = {"image": {2: "rows", 3: "columns"}}
    source = saved(net, (1, 3, 64, 64), tmp_path / "own.onnx", dynamic_axes=axes, opset_version=19)
    rgb, labels = photo()
    with pytest.raises(InputError, match="--input-size"):
        imported(source, PLAIN, "bean", [rgb], None, "")
    imported(source, PLAIN, "bean", [rgb], 480, "").write(tmp_path / "m.onnx")
    mask = Segmenter(Settings(model=tmp_path / "m.onnx")).segment(rgb).source_mask()
    assert np.mean((mask == 2) == (labels > 0)) > 0.95


def test_other_files_are_refused(tmp_path):
    (tmp_path / "text.onnx").write_text("no model")
    two = saved(nn.Conv2d(3, 2, 1), (1, 3, 64, 64), tmp_path / "two.onnx")
    for path, words in (
        (tmp_path / "text.onnx", "not an ONNX"),
        (two, "three classes"),
        (named_model("peanut"), "one input"),
    ):
        with pytest.raises(InputError, match=words):
            imported(path, PLAIN, "bean", [photo()[0]], None, "")
