import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from support.bags import START, drive_messages, write_bag
from support.fields import field, scenario
from support.frames import OPTICAL, axle_high_robot, transforms_message
from weed_perception.errors import InputError
from weed_perception.formats.lens import Lens
from weed_perception.formats.transforms import StaticTransforms
from weed_perception.replay.request import Request
from weed_perception.replay.run import run
from weed_perception.settings import Mount, Settings
from weed_perception.spraying.camera import Cameras, mount_from_tf

FROM_TF = Settings(crop="peanut", tf={"base_frame": "base_link", "base_height": 0.21})
TURNS = st.floats(-3.1, 3.1)


@given(TURNS, st.floats(0.5, 2.6) | st.just(np.pi / 2), TURNS)
def test_the_chain_from_a_base_link_at_axle_height_gives_the_mount(roll, pitch, yaw):
    true, transforms = Mount(xyz=(0.5, 0.1, 0.6), rpy=(roll, pitch, yaw)), StaticTransforms()
    for link in axle_high_robot(true):
        transforms.add(transforms_message([link]))
    found = mount_from_tf(FROM_TF, transforms, "/lens")
    assert found.xyz == pytest.approx(true.xyz)
    error = Rotation.from_euler("xyz", found.rpy) * Rotation.from_euler("xyz", true.rpy).inv()
    assert error.magnitude() < 1e-6


@pytest.mark.parametrize(
    ("links", "words"),
    [
        ([("pole", "lens", (0.5, 0, 0.4), OPTICAL)], "no chain from 'base_link'.*'lens' < 'pole'"),
        ([("base_link", "lens", (0.5, 0, 0.4), (0, 1.57, 0))], "taken as an optical frame"),
        ([("base_link", "lens", (np.nan, 0, 0.4), (3.14, 0, 0))], "NaN"),
        ([("base_link", "lens", (-1, 0, 0.4), (3.14, 0, 0))], "ahead of boom.x"),
        ([("a", "lens", (0, 0, 0), OPTICAL), ("lens", "a", (0, 0, 0), OPTICAL)], "loop"),
    ],
)
def test_a_camera_has_a_view_only_while_its_chain_is_sound(links, words):
    cameras, sound = Cameras(FROM_TF), axle_high_robot(Settings().mounts["camera"])
    cameras.set_lens("camera", Lens.ideal((160, 120), 160))
    cameras.set_frame("camera", "lens")
    assert not cameras.views
    cameras.add_transforms(transforms_message(sound))
    assert cameras.views["camera"].height == pytest.approx(0.5)
    assert not cameras.faults
    cameras.add_transforms(transforms_message(links))
    assert not cameras.views
    assert re.search(words, cameras.faults["camera"])


def test_a_bag_s_tf_static_sprays_as_the_written_mount_does(tmp_path):
    drive = scenario({"mounts.camera.rpy": [0.02, 1.3, -0.03]}, field(length=0.6))
    records = [*drive_messages(drive)]
    links = axle_high_robot(drive.settings.mounts["camera"])
    frames = [("/tf_static", START, transforms_message(part)) for part in (links[:2], links[2:])]
    bag, pulses = write_bag(tmp_path / "bag", frames + records), []
    for name, settings in {"written": drive.settings, "tf": FROM_TF}.items():
        run([bag], tmp_path / name, Request(settings))
        pulses.append(np.loadtxt(tmp_path / name / "spray.csv", delimiter=",", skiprows=1))
    assert len(pulses[0]) > 10
    np.testing.assert_allclose(*pulses, rtol=0, atol=1e-4)
    with pytest.raises(InputError, match="has no /tf_static"):
        run([write_bag(tmp_path / "bare", records[:9])], tmp_path / "out", Request(FROM_TF))
