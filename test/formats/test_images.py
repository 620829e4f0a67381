import json
import subprocess
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from support.encodings import ENCODERS, agreement, compressed, raw
from support.fields import photo
from weed_perception.errors import InputError
from weed_perception.formats import messages
from weed_perception.formats.images import decode_message, read_photo
from weed_perception.observer import Observer
from weed_perception.settings import Settings
from weed_perception.spraying.camera import Cameras

RGB = photo()[0]


def through_the_wire(message):
    return decode_message(messages.deserialize(messages.serialize(message), message.__msgtype__))


@pytest.mark.parametrize("form", ENCODERS)
def test_every_encoding_gives_the_colours_and_mask_of_rgb8(form, segmenter):
    decoded = through_the_wire(ENCODERS[form](RGB))
    assert np.abs(decoded.mean(axis=(0, 1)) - RGB.mean(axis=(0, 1))).max() < 1.5
    observation = segmenter.segment(decoded)
    assert agreement(observation.classes, segmenter.segment(RGB).classes) > 0.93
    assert observation.hold_reason == ""


@pytest.mark.parametrize(
    ("size", "columns"), [((960, 720), 480), ((4096, 3000), 512), ((900, 676), 900)]
)
def test_a_jpeg_is_decoded_no_finer_than_the_model_needs(size, columns):
    settings, rgb = Settings(crop="peanut"), cv2.resize(photo()[0], size)
    observer, message = Observer(settings, Cameras(settings)), ENCODERS["jpeg"](rgb)
    small, whole = observer.decode("camera", message)
    assert (small.shape[1], whole) == (columns, size)
    masks = observer.observe("camera", small, 0, whole), observer.observe("camera", rgb, 0)
    assert agreement(*(observation.source_mask() for observation in masks)) > 0.9


def test_nv12_keeps_its_height():
    planar = cv2.cvtColor(RGB, cv2.COLOR_RGB2YUV_I420)
    chroma = planar[720:].reshape(2, -1).T.reshape(360, 960)
    message = replace(raw("nv12", np.vstack([planar[:720], chroma])), height=720)
    assert np.abs(through_the_wire(message).astype(int) - RGB).mean() < 3


@pytest.mark.parametrize(
    ("message", "words"),
    [
        (raw("mono8", RGB[..., 0]), "mono8"),
        (raw("16UC1", RGB[..., 0].astype(np.uint16)), "16UC1"),
        (raw("32FC1", RGB[..., 0].astype(np.float32)), "32FC1"),
        (compressed("mono8; jpeg compressed ", RGB[..., 0]), "mono"),
        (replace(raw("rgb8", RGB), height=721), "do not make an image"),
        (replace(raw("rgb8", RGB), width=60000, height=60000), "megapixels"),
        (replace(compressed("jpeg", RGB), data=np.zeros(0, np.uint8)), "not an image"),
        (replace(compressed("jpeg", RGB), data=compressed("", RGB).data[:40000]), "corrupt"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_images_are_refused_by_cause(message, words):
    with pytest.raises(InputError, match=words):
        through_the_wire(message)


@given(st.sampled_from(sorted(ENCODERS)), st.integers(0, 400), st.binary(min_size=1, max_size=8))
def test_damaged_bytes_give_an_image_or_a_clear_error(form, place, junk):
    message = ENCODERS[form](RGB[:64, :64])
    data = bytearray(messages.serialize(message))
    data[place : place + len(junk)] = junk
    try:
        assert decode_message(messages.deserialize(data, message.__msgtype__)).shape[2] == 3
    except InputError as error:
        assert "\n" not in str(error)


def test_files_as_people_save_them_give_the_same_pixels(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(RGB)).save(tmp_path / "turned é.PNG", exif=exif)
    Image.fromarray(RGB).convert("RGBA").save(tmp_path / "alpha.png")
    cv2.imwrite(str(tmp_path / "deep.png"), RGB[..., ::-1].astype(np.uint16) * 257)
    cv2.imwrite(str(tmp_path / "deep.tif"), RGB[..., ::-1].astype(np.uint16) * 257)
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(read_photo(path), RGB, path.name)


def test_a_truncated_photograph_is_refused_rather_than_filled_with_grey(tmp_path):
    (tmp_path / "cut.jpg").write_bytes(compressed("", RGB).data[:40000].tobytes())
    with pytest.raises(InputError, match=r"cut\.jpg.*truncated"):
        read_photo(tmp_path / "cut.jpg")


CV_BRIDGE = """
import json, sys, numpy
from cv_bridge import CvBridge
from sensor_msgs.msg import Image
fields = json.load(sys.stdin)
ours = Image(**{**fields, "data": bytes(fields["data"])})
pixels = CvBridge().imgmsg_to_cv2(ours, "bgr8" if ours.encoding == "rgb8" else "mono8")
theirs = CvBridge().cv2_to_imgmsg(pixels, "bgr8" if pixels.ndim == 3 else "mono8")
print(json.dumps([pixels.tolist(), theirs.encoding, theirs.step, list(theirs.data)]))
"""


@pytest.mark.parametrize(
    "pixels", [RGB[:50, :70], photo()[1][300:350, 400:470]], ids=["overlay", "mask"]
)
def test_cv_bridge_reads_what_we_publish_and_we_read_what_it_writes(pixels):
    python = ["/usr/bin/python3", "-I", "-c"]
    if subprocess.run(
        [*python, "import cv_bridge, sensor_msgs"], env={}, capture_output=True
    ).returncode:
        pytest.skip("needs Debian's python3-cv-bridge and python3-sensor-msgs")
    ours = messages.image_message(messages.header(1), pixels)
    fields = {name: getattr(ours, name) for name in ("height", "width", "encoding", "step")}
    request = json.dumps(fields | {"data": ours.data.tolist()})
    reply = subprocess.check_output([*python, CV_BRIDGE], input=request, text=True, env={})
    read, encoding, step, data = json.loads(reply)
    np.testing.assert_array_equal(read, pixels[..., ::-1] if pixels.ndim == 3 else pixels)
    if pixels.ndim == 3:
        theirs = replace(ours, encoding=encoding, step=step, data=np.array(data, np.uint8))
        np.testing.assert_array_equal(decode_message(theirs), pixels)
