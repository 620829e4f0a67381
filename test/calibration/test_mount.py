import json

import numpy as np
import pytest
from PIL import Image

from support.bags import write_bag
from support.boards import LENSES, ground_error, random_shot, shot
from support.cli import call, figures, refusal
from weed_perception.calibration.mount import Placement, fit_mount
from weed_perception.errors import InputError
from weed_perception.formats import messages
from weed_perception.formats.description import load_settings
from weed_perception.formats.lens import Lens, lens_message
from weed_perception.settings import Mount

TILTED = Mount(xyz=(0.4, 0.03, 0.55), rpy=(0.05, 1.3, -0.1))


@pytest.mark.parametrize("seed", range(9))
def test_a_board_places_the_whole_view_to_three_millimetres(seed):
    rgb, lens, mount, placement = random_shot(seed)
    assert ground_error(fit_mount(rgb, lens, placement).mount, mount, lens) <= 0.003


def test_a_board_printed_small_and_laid_on_a_plank_is_allowed_for():
    placement = Placement(0.55, 0.0, 0.2, height=0.02, width=0.225)
    lens = LENSES[0]
    fit = fit_mount(shot(TILTED, lens, placement), lens, placement)
    assert ground_error(fit.mount, TILTED, lens) <= 0.003


def test_another_cameras_lens_is_noticed():
    rgb = shot(TILTED, LENSES[2], Placement(0.55, 0.15), paper="a3")
    with pytest.raises(InputError, match="lens calibration"):
        fit_mount(rgb, Lens.ideal((960, 720), 1500), Placement(0.55, 0.15))


def test_the_printed_lines_paste_into_a_description_and_a_bag_gives_the_same(tmp_path):
    lens, photo = LENSES[1], tmp_path / "board.jpg"
    rgb = shot(TILTED, lens, Placement(0.55, -0.02))
    Image.fromarray(rgb).save(photo, quality=90)
    calibration = {
        "image_width": lens.width,
        "image_height": lens.height,
        "camera_matrix": {"data": lens.matrix().ravel().tolist()},
        "distortion_coefficients": {"data": lens.distortion},
    }
    (tmp_path / "lens.yaml").write_text(json.dumps(calibration))
    command = "calibrate", "mount", photo, "--at", 0.55, -0.02
    assert "--intrinsics" in refusal(*command)
    printed = call(*command, "--intrinsics", tmp_path / "lens.yaml").stdout
    (tmp_path / "robot.yaml").write_text(f"/**:\n  ros__parameters:\n{printed}")
    found = load_settings(tmp_path / "robot.yaml").mounts["camera"]
    assert ground_error(found, TILTED, lens) <= 0.003

    header = messages.header(1.0, "lens")
    records = [
        ("/camera/camera_info", 1.0, lens_message(lens, header)),
        ("/camera/image_raw", 1.0, messages.image_message(header, 0 * rgb)),
        ("/camera/image_raw", 1.1, messages.image_message(header, rgb)),
    ]
    from_bag = figures("calibrate", "mount", write_bag(tmp_path / "bag", records), *command[3:])
    assert ground_error(Mount(**from_bag["mount"]), TILTED, lens) <= 0.003

    Image.fromarray(np.ascontiguousarray(rgb[:, ::-1])).save(photo)
    assert "not mirrored" in refusal(*command, "--intrinsics", tmp_path / "lens.yaml")


def test_the_board_prints_at_its_true_size(tmp_path):
    assert call("calibrate", "board", "--out", tmp_path / "board.pdf").returncode == 0
    assert b"/MediaBox [ 0 0 841.8" in (tmp_path / "board.pdf").read_bytes()  # 297 mm in points
    assert "already exists" in refusal("calibrate", "board", "--out", tmp_path / "board.pdf")
