import cv2
import numpy as np
import onnx
import pytest

from support.encodings import agreement
from support.fields import photo
from weed_perception.errors import InputError
from weed_perception.formats.images import read_photo
from weed_perception.formats.lens import Lens
from weed_perception.formats.model_file import SHIPPED
from weed_perception.learning.variation import ORDINARY_VARIATIONS
from weed_perception.observer import Observer
from weed_perception.settings import Settings
from weed_perception.spraying.camera import Cameras
from weed_perception.vision.segmenter import Segmenter

RGB, LABELS = photo()
MODEL = (SHIPPED / "peanut.onnx").read_bytes()


def observe(rgb, focal_px, changes=None):
    settings = Settings(crop="peanut").changed(changes or {})
    cameras = Cameras(settings)
    cameras.set_lens("camera", Lens.ideal(rgb.shape[1::-1], focal_px))
    return Observer(settings, cameras).observe("camera", rgb, 0)


@pytest.mark.parametrize(
    ("zoom", "rows", "columns"),
    [(1, 720, 960), (0.5, 720, 960), (2, 720, 960), (1.33, 540, 960), (2, 360, 480)],
    ids=["as trained", "half", "double", "16:9", "double the scale in the same pixels"],
)
def test_frames_are_resampled_to_the_model_s_ground_scale(zoom, rows, columns):
    rgb = cv2.resize(RGB[:rows, :columns], None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    observation = observe(rgb, 1000 * zoom)
    assert observation.classes.shape == (rows // 2, columns // 2)
    assert observation.source_mask().shape == rgb.shape[:2]
    assert agreement(observation.classes, LABELS[:rows:2, :columns:2]) > 0.8


def test_a_wheel_in_view_is_ignored():
    rgb = RGB.copy()
    rgb[:, :380] = 20, 200, 20
    assert observe(rgb, 1000).hold_reason
    observation = observe(rgb, 1000, {"ignore.camera.wheel": [0, 0, 0.4, 0, 0.4, 1, 0, 1]})
    assert observation.hold_reason == ""
    assert not observation.classes[:, :190].any()
    assert agreement(observation.classes[:, 200:], LABELS[::2, 400::2]) > 0.8


def half_covered(rgb):
    return np.vstack([np.full_like(rgb[:400], 70), rgb[400:]])


SPOILED = {
    "dark": lambda rgb: rgb // 8,
    "glaring": lambda rgb: cv2.convertScaleAbs(rgb, alpha=4),
    "covered": half_covered,
    "blurred|out of focus": lambda rgb: cv2.blur(rgb, (1, 31)),
    "out of focus|blurred": lambda rgb: cv2.GaussianBlur(rgb, (0, 0), 6),
    "unfamiliar": lambda rgb: rgb[..., ::-1].copy(),
}


@pytest.mark.parametrize("words", SPOILED)
def test_a_spoiled_view_is_held_and_still_gets_its_mask(segmenter, words):
    observation = segmenter.segment(SPOILED[words](RGB))
    assert any(word in observation.hold_reason for word in words.split("|"))
    assert observation.classes.shape == (360, 480)


def test_under_fallow_every_plant_is_a_weed(segmenter):
    fallow = Segmenter(Settings(crop="fallow", model=SHIPPED / "peanut.onnx"))
    np.testing.assert_array_equal(
        fallow.segment(RGB).classes, 2 * (segmenter.segment(RGB).classes > 0)
    )


@pytest.mark.parametrize(
    ("content", "changes", "words"),
    [
        (MODEL[:-1000], {}, "damaged"),
        (MODEL[:200_000] + bytes([MODEL[200_000] ^ 1]) + MODEL[200_001:], {}, "checksum"),
        (b"", {}, "not a weed_perception model"),
        (MODEL, {"crop": "maize"}, "is for peanut, not maize"),
        (MODEL, {"model": None}, "no crop is named"),
        (MODEL, {"model": None, "crop": "kale"}, "no model is shipped for 'kale'"),
        (MODEL, {"inference.providers": ["TensorrtExecutionProvider"]}, "Tensorrt.* is missing"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_model_that_cannot_be_trusted_stops_start_up(tmp_path, content, changes, words):
    (tmp_path / "m.onnx").write_bytes(content)
    with pytest.raises(InputError, match=words):
        Segmenter(Settings(model=tmp_path / "m.onnx").changed(changes))


def test_the_shipped_model_is_int8_for_older_runtimes_and_may_arm(segmenter):
    model = onnx.load_from_string(MODEL)
    assert (model.ir_version, model.opset_import[0].version) == (9, 17)
    assert any(tensor.data_type == onnx.TensorProto.INT8 for tensor in model.graph.initializer)
    assert 0 < segmenter.crop_risk <= 0.02


def held(segmenter, folder, change=lambda rgb: rgb):
    paths = sorted(folder.glob("images/*"))
    return [bool(segmenter.segment(change(read_photo(path))).hold_reason) for path in paths]


def test_other_fields_are_held(data, segmenter):
    frames = [held(segmenter, data / crop / "test") for crop in ("maize", "sugar_beet", "cwfid")]
    assert np.mean(np.concatenate(frames)) >= 0.95


@pytest.mark.parametrize("variation", ORDINARY_VARIATIONS)
def test_ordinary_peanut_frames_are_not_held(data, segmenter, variation):
    count = sum(held(segmenter, data / "peanut/test", ORDINARY_VARIATIONS[variation]))
    assert count <= (1 if variation == "as taken" else 0.05 * 49)
