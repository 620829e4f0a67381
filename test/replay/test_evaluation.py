import shutil

import numpy as np
import pytest
from PIL import Image

from support.bags import write_bag
from support.cli import figures, refusal
from support.fields import photo
from weed_perception.formats import messages

PEANUT = "--crop", "peanut"


def test_a_bag_is_scored_on_its_labelled_frames_as_the_same_photographs_are(tmp_path, dataset):
    order = [3, 0, 3, 1, 2, 3]
    write_bag(
        tmp_path / "bag",
        [
            ("/cam", i, messages.image_message(messages.header(i), photo(n)[0]))
            for i, n in enumerate(order)
        ],
    )
    (tmp_path / "labels").mkdir()
    for name, seed in (("000001", 0), ("frame_3", 1), ("4", 2), ("5", 3)):
        shutil.copy(dataset / f"masks/{seed}.png", tmp_path / f"labels/{name}.png")
    command = "evaluate", tmp_path / "bag", "--labels", tmp_path / "labels", *PEANUT
    direct = figures("evaluate", dataset, *PEANUT)
    assert direct["miou"] > 0.85
    assert direct["map50"] > 0.6
    assert figures(*command) == direct
    shutil.copy(dataset / "masks/0.png", tmp_path / "labels/9.png")
    assert "has no frame 9" in refusal(*command)


def test_swapped_ids_are_pointed_out_and_a_mapping_mends_them(tmp_path, dataset):
    shutil.copytree(dataset, tmp_path / "swapped")
    for path in (tmp_path / "swapped/masks").iterdir():
        Image.fromarray((3 - np.asarray(Image.open(path))) % 3).save(path)
    assert "swapped" in figures("evaluate", tmp_path / "swapped", *PEANUT)["notes"][0]
    mended = figures("evaluate", tmp_path / "swapped", *PEANUT, "--classes", "1=weed,2=crop")
    assert mended["miou"] > 0.85


def test_a_folder_a_class_gives_an_accuracy(tmp_path):
    rgb, labels = photo()
    for name in ("peanut", "weed"):
        (tmp_path / name).mkdir()
        Image.fromarray(rgb).save(tmp_path / name / "1.jpg")
    assert (labels == 1).sum() > (labels == 2).sum()
    assert figures("evaluate", tmp_path, *PEANUT)["accuracy"] == 0.5


def test_boxes_give_map_and_no_mask_figures(data):
    found = figures("evaluate", data / "sesame", *PEANUT)
    assert found["photographs"] == 50
    assert "miou" not in found
    assert 0 <= found["map75"] <= found["map50"] < 0.5  # a peanut model does not know sesame


def test_the_shipped_model_on_peanut_test(data):
    found = figures("evaluate", data / "peanut/test", *PEANUT)
    assert found["miou"] == pytest.approx(np.mean(list(found["iou"].values())))
    assert found["miou"] >= 0.85
    assert found["crop_called_weed"] <= 0.01
