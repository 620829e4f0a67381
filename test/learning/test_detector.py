import shutil

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from support.cli import figures, refusal
from support.fields import photo
from weed_perception.formats.labels.shapes import Labels
from weed_perception.formats.model_file import Architecture, named_model
from weed_perception.learning.detector import scenes
from weed_perception.learning.detector.deployed import DeployedDetector
from weed_perception.learning.detector.lesson import DetectorLesson
from weed_perception.learning.detector.losses import detection_losses, hints_for
from weed_perception.learning.detector.network import DetectorNet
from weed_perception.learning.detector.teacher import Teacher, filtered
from weed_perception.learning.export import in_float
from weed_perception.learning.model import Model
from weed_perception.learning.network import channels_first, normalised
from weed_perception.settings import Settings
from weed_perception.vision.detector import Detector
from weed_perception.vision.network_input import fitted, network_inputs

FULL = Architecture(network="small", blocks=("generative",))


def scene(seed=0):
    rgb, mask = photo(seed)
    rows = [
        (*np.divide(b.corners, 2), b.class_id == 1, b.class_id == 2)
        for b in Labels.of_mask(mask).boxes
    ]
    return scenes.Scene(rgb[::2, ::2].copy(), np.array(rows))


@settings(max_examples=40)
@given(st.integers(0, 10**6))
def test_boxes_stay_on_their_plants_however_a_tile_is_cut(seed):
    rgb = np.zeros((150, 200, 3), np.uint8)
    rgb[30:90, 100:180, 1] = 255
    one = scenes.Scene(rgb, np.array([[100.0, 30, 180, 90, 0, 1]]))
    tile = scenes.tile(lambda: one, 224, np.random.default_rng(seed), harsh=True)
    green = tile.rgb[..., 1] > tile.rgb[..., 0].astype(int) + 8
    for x0, y0, x1, y1 in tile.truth[:, :4].round().astype(int):
        assert green[y0:y1, x0:x1].mean() > 0.3
    assert (tile.truth[:, :4] >= 0).all() and (tile.truth[:, :4] <= 224).all()


def test_cutout_gridmask_and_mixup():
    rng, dark = np.random.default_rng(0), np.zeros((224, 224, 3), np.uint8)
    crop = scenes.Scene(dark, np.array([[0.0, 0, 9, 9, 1, 0]]))
    weed = scenes.Scene(dark + 200, np.array([[9.0, 9, 20, 20, 0, 1]]))
    for hide in scenes.cut_out, scenes.grid_mask:
        assert 0 < hide(crop, rng).rgb.any(2).mean() < 0.3
    mixed = scenes.mix_up(crop, weed, rng)
    assert mixed.truth[:, 4:].sum() == pytest.approx(1)
    assert mixed.rgb.mean() == pytest.approx(200 * mixed.truth[1, 5], abs=1)


@pytest.mark.parametrize(
    ("repeats", "label", "kept"),
    [
        ((0.8, 0.7, 0.75), 1, 1),
        ((0.95, 0.4, 0.9), 0, 1),
        ((0.4, 0.4, 0.4), 0, 1),
        ((0.05,) * 3, 0, 0),
    ],
)
def test_a_pseudo_label_needs_confidence_and_little_spread(repeats, label, kept):
    scores = torch.tensor([[[[0.01, score]]] for score in repeats])
    [[row]] = filtered(scores, torch.tensor([10.0, 10, 50, 50]).expand(3, 1, 1, 4))
    assert row.tolist() == pytest.approx([10 * kept, 10 * kept, 50 * kept, 50 * kept, 0, label])


def test_the_teacher_follows_at_0_999():
    student = DetectorNet(FULL)
    teacher = Teacher(student)
    teacher.steps += 10**5
    student.hint.data += 1
    teacher.follow(student)
    assert teacher.net.hint.mean() == pytest.approx(0.001, rel=1e-3)


def test_the_teacher_s_views_agree_on_a_real_plant(data):
    from weed_perception.formats.images import read_photo

    net = DeployedDetector.stored_in(
        Model.read(named_model("sesame", "detector"), ("detector",))
    ).net
    rgb = fitted(read_photo(data / "sesame/images/train/083.jpg"), 224)
    rgb = np.roll(rgb, (30, -20), (0, 1))  # off centre, so that a view left flipped would disagree
    image = normalised(channels_first(network_inputs(rgb, 32)["image"]))
    [[best, *_]], (scores, boxes) = Teacher(net).label(image), net(image).layers[-1]
    assert best[4:].sum() == 1
    assert best[:4].tolist() == pytest.approx(boxes[0, scores[0].amax(1).argmax()].tolist(), abs=15)


def test_every_part_of_the_full_recipe_learns():
    torch.manual_seed(0)
    lesson = DetectorLesson(DetectorNet(FULL), [scene()], [scene(1).rgb], "full").train()
    for parameter in lesson.net.parameters():  # branches that start at zero would hide their inputs
        parameter.data += 0.01 * torch.randn_like(parameter)
    lesson(np.random.default_rng(0), 0.5).backward()
    learning = ((n, p) for n, p in lesson.named_parameters() if p.requires_grad)
    assert [name for name, p in learning if p.grad is None or not p.grad.isfinite().all()] == []
    assert lesson.net.encoder.attentions[0].embed.weight.grad.abs().sum() > 0


def test_the_paper_s_size_has_its_shapes_and_takes_a_bare_image():
    net = DetectorNet(Architecture(network="paper", blocks=("generative",)))
    with torch.no_grad():
        generated = net.denoiser.features(torch.zeros(1, 3, 256, 256))
    assert [f.shape[1:] for f in generated] == [(128, 64, 64), (256, 32, 32), (512, 16, 16)]
    attention = net.encoder.attentions[1]
    assert (attention.embed.out_channels, attention.out.out_channels) == (128, 256)
    truth = torch.zeros(2, 1, 6)
    with torch.no_grad():
        output = net.eval()(torch.randn(2, 4, 64, 64), hints_for(truth))
    assert len(output.layers) == 6
    assert detection_losses(output, truth)[0].isfinite().all()


def test_training_from_masks_gives_a_detector_and_a_sheet_of_samples(tmp_path, dataset):
    model = tmp_path / "bean.onnx"
    options = "--recipe", "full", "--steps", 24, "--crop", "bean", "--input-size", 320
    card = figures("train", "detector", dataset, "--unlabelled", dataset, "--out", model, *options)
    assert (card["task"], card["blocks"], card["crop_risk"]) == ("detector", ["generative"], None)
    assert "data:image/jpeg" in (tmp_path / "bean.report.html").read_text()
    learnt, before = (figures("evaluate", dataset, "--detector", d) for d in (model, "sesame"))
    assert learnt["map50"] > before["map50"] + 0.1
    in_float(Model.read(model, ("detector",))).write(tmp_path / "float.onnx")
    int8, exact = (
        Detector(Settings(detector=str(path))).segment(photo()[0][:600]).classes
        for path in (model, tmp_path / "float.onnx")
    )
    assert (int8 == exact).mean() > 0.85


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("0 0.9 0.5 0.4 0.2", "outside"),
        ("1 0.5 0.5 0 0.2", "no size"),
        ("7 0.5 0.5 0.2 0.2", "what 7"),
    ],
)
def test_a_bad_box_is_named_by_file_and_line(tmp_path, dataset, line, words):
    shutil.copytree(dataset / "images", tmp_path / "bean/images")
    (tmp_path / "bean/labels").mkdir()
    (tmp_path / "bean/classes.txt").write_text("crop\nweed\n")
    (tmp_path / "bean/labels/0.txt").write_text(f"0 0.5 0.5 0.2 0.2\n\n{line}\n")
    message = refusal("train", "detector", tmp_path / "bean", "--out", tmp_path / "m.onnx")
    assert "0.txt, line 3" in message and words in message
