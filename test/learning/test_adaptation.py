import numpy as np
import pytest
import torch
from PIL import Image

from support.cli import call, figures, refusal
from support.encodings import agreement
from support.fields import photo
from weed_perception.classes import CROP, WEED
from weed_perception.errors import InputError
from weed_perception.formats.model_file import named_model
from weed_perception.learning.colour import Reinhard, typical_colour
from weed_perception.learning.explain import grad_cam
from weed_perception.learning.model import Model
from weed_perception.learning.paper_adaptation import patches, training_images
from weed_perception.learning.variation import lit
from weed_perception.settings import Settings
from weed_perception.vision.segmenter import Segmenter


def pair(dataset):
    return "--image", dataset / "images/0.png", "--mask", dataset / "masks/0.png"


def test_the_colour_transfer_gives_the_targets_moments_and_leaves_the_target_alone():
    rgb = photo()[0][::4, ::4].repeat(4, 0).repeat(4, 1)
    target = typical_colour([rgb])
    moved = Reinhard(target)(torch.tensor(lit(rgb, (0.6, 0.8, 1.0), 1.3))).numpy()
    assert typical_colour([moved]).mean == pytest.approx(target.mean, abs=0.02)
    assert typical_colour([moved]).spread == pytest.approx(target.spread, rel=0.05)
    assert np.abs(Reinhard(target)(torch.tensor(rgb)).numpy() - rgb.astype(int)).max() <= 1


def test_the_papers_patches_cover_the_image_and_seven_images_are_trained_on():
    rgb, labels = photo()
    where = np.arange(labels.size, dtype=np.float32).reshape(labels.shape)
    assert np.unique([cut for _, cut in patches(rgb, where)]).size == labels.size
    images = training_images(rgb, labels)
    assert [mask.shape for _, mask in images] == [(512, 512)] * 7
    assert agreement(images[1][1][::-1, ::-1], images[0][1]) > 0.9


def test_the_papers_colour_transfer_travels_in_the_model_file(tmp_path, dataset):
    options = "--method", "paper", "--base", "peanut", "--steps", 4, "--out", tmp_path / "b.onnx"
    assert figures("adapt", *pair(dataset), *options)["recolours"]
    segmenter, rgb = Segmenter(Settings(model=tmp_path / "b.onnx")), photo(1)[0]
    plain, tinted = (segmenter.segment(x).classes for x in (rgb, lit(rgb, (1.0, 0.55, 0.9))))
    assert (plain > 0).mean() > 0.02
    assert agreement(plain > 0, tinted > 0) > 0.8


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda mask: mask[::2, ::2], "the labels are 480x360 but the photograph is 960x720"),
        (lambda mask: mask * 7, "cannot tell what 7, 14 stands for"),
        (lambda mask: mask % 2, "hold no weed"),
        (lambda mask: mask // 2 * 2, "hold no crop"),
    ],
)
def test_a_bad_mask_is_refused_before_training(tmp_path, dataset, change, cause):
    Image.fromarray(change(photo()[1])).save(tmp_path / "mask.png")
    command = "adapt", *pair(dataset)[:3], tmp_path / "mask.png", "--out", tmp_path / "b.onnx"
    assert cause in refusal(*command)
    assert [path.name for path in tmp_path.iterdir()] == ["mask.png"]


def test_a_files_name_cannot_make_a_model_that_sprays_everything(tmp_path, dataset):
    assert "--crop" in refusal("adapt", *pair(dataset), "--out", tmp_path / "Fallow.onnx")
    checking = "adapt", "--base", "fallow", "--check", dataset, "--out", tmp_path / "bean.onnx"
    assert "sprays every plant" in refusal(*checking)


def test_one_real_photograph_teaches_a_crop_that_no_shipped_model_has_seen(tmp_path, data):
    train, model = data / "cwfid/train", tmp_path / "carrot.onnx"
    taught = "--image", train / "images/006.jpg", "--mask", train / "masks/006.png"
    card = figures("adapt", *taught, "--unlabelled", train, "--steps", 60, "--out", model)
    assert (card["crop"], card["crop_risk"]) == ("carrot", None)
    found = figures("evaluate", train, "--model", model)
    assert found["miou"] > 0.6
    assert found["held"] <= 2
    assert found["duplicates"] == ["images/006.jpg"]


def test_grad_cam_is_hottest_on_the_class_asked_about(tmp_path, dataset):
    rgb, labels = photo()
    model, small = Model.read(named_model("peanut")), labels[::2, ::2]
    for name, own, other in ("crop", CROP, WEED), ("weed", WEED, CROP):
        heat = grad_cam(model, rgb, name, None)[0]
        assert heat[small == own].mean() > 2 * max(heat[small == c].mean() for c in (0, other))
    command = "explain", dataset / "images/0.png", "--crop", "peanut", "--out", tmp_path
    assert call(*command, "--class", "weed", "--layer", "to_16").returncode == 0
    assert Image.open(tmp_path / "0-weed-to_16.png").size == (960, 720)
    with pytest.raises(InputError, match="to_4, to_8"):
        grad_cam(model, rgb, "weed", "last")
