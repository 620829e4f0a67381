import pytest
import torch

from support.cli import figures
from support.encodings import agreement
from support.fields import photo
from support.rig import Rig, listen, live_nodes
from weed_perception.learning.ahff import AhffNet, dice_loss
from weed_perception.learning.explain import grad_cam
from weed_perception.learning.export import in_float
from weed_perception.learning.model import Model
from weed_perception.learning.network import probabilities
from weed_perception.settings import Settings
from weed_perception.vision.segmenter import Segmenter

BLOCKS = "perb", "hmfb", "afeb"


def parameters(width, blocks):
    with torch.device("meta"):
        return sum(p.numel() for p in AhffNet(width, blocks).parameters())


def test_it_has_the_published_size_and_without_its_blocks_that_of_u_net():
    assert round(parameters(64, BLOCKS) / 1e6, 3) == 47.875
    assert round(parameters(64, ()) / 1e6, 2) == 31.04
    assert parameters(8, ()) < min(parameters(8, (block,)) for block in BLOCKS)


def test_its_two_answers_are_the_softmax_of_its_three_logits():
    logits = 5 * torch.randn(2, 3, 8, 8, generator=torch.Generator().manual_seed(0))
    found = torch.cat(probabilities(*AhffNet(2, ()).answers(logits)), 1)
    assert torch.allclose(found, logits.softmax(1), atol=1e-5)


def test_the_dice_loss_is_the_mean_over_three_classes():
    thirds = torch.arange(3).repeat_interleave(3000).reshape(1, 1, 90, 100)
    truth = torch.cat([thirds == 1, thirds == 2, thirds >= 0, thirds >= 0], 1).float()
    plant, weed = 60.0 * (thirds > 0) - 30, 60.0 * (thirds == 2) - 30
    assert dice_loss(plant, weed, truth) == pytest.approx(0, abs=1e-3)
    # With every plant called a weed, Dice is 1 for soil, 0 for crop and 2/3 for weed.
    assert dice_loss(plant, plant, truth) == pytest.approx(1 - (5 / 3) / 3, abs=1e-3)


def test_it_trains_exports_explains_and_runs_in_the_nodes(tmp_path, dataset):
    model = tmp_path / "ahff.onnx"
    shape = "--network", "ahff", "--width", 4, "--without", "hmfb", "--input-size", 480
    card = figures("train", "segmenter", dataset, *shape, "--steps", 100, "--out", model)
    assert (card["network"], card["width"], card["blocks"]) == ("ahff", 4, ["perb", "afeb"])
    assert figures("evaluate", dataset, "--model", model)["iou"]["soil"] > 0.85

    in_float(Model.read(model)).write(tmp_path / "float.onnx")
    int8, exact = (Segmenter(Settings(model=path)) for path in (model, tmp_path / "float.onnx"))
    seen = int8.segment(photo()[0]).classes
    assert (seen > 0).mean() > 0.02
    assert agreement(seen > 0, exact.segment(photo()[0]).classes > 0) > 0.8

    assert grad_cam(Model.read(model), photo()[0], "soil", "decoder.3")[0].max() == 1

    with live_nodes(Settings(model=model)) as (graph, node):
        masks = listen(node, {"camera/mask": "sensor_msgs/msg/Image"})["camera/mask"]
        Rig(graph, node).drive_until(lambda: masks)
    assert set(masks[0].data) > {0}
