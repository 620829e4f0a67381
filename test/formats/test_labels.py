import base64
import io
import json

import cv2
import numpy as np
import pytest
from faster_coco_eval.core import mask as coco_mask
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from weed_perception.errors import InputError
from weed_perception.formats.labels.dataset import read_dataset
from weed_perception.formats.labels.names import ClassMap
from weed_perception.formats.labels.shapes import Labels

SHAPES = {
    "crop": [[10, 10], [90, 10], [90, 60], [10, 60]],
    "weed": [[120, 70], [180, 80], [150, 140]],
}
MASK = np.zeros((150, 200), np.uint8)
for _id, _points in enumerate(SHAPES.values(), 1):
    cv2.fillPoly(MASK, [np.array(_points)], _id)
RGB = np.array([(120, 100, 80), (60, 160, 60), (90, 170, 50)], np.uint8)[MASK]
COLOURS = np.array([(0, 0, 0), (0, 255, 0), (255, 0, 0)], np.uint8)


def put(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray):
            Image.fromarray(content).save(path)
        elif isinstance(content, Image.Image):
            content.save(path, exif=content.getexif())
        else:
            path.write_text(
                content if isinstance(content, str) else json.dumps(content), newline=""
            )
    return folder


def load(folder, files, mapping=""):
    photos, _ = read_dataset(
        put(folder, {"images/a é.PNG": RGB, ".DS_Store": "x", **files}), ClassMap(mapping, "peanut")
    )
    return photos[0].load()[1]


def palette(mask, colours):
    image = Image.fromarray(mask)
    image.putpalette(np.ravel(colours).tolist())
    return image


def coco(outline, names=("Weed", "peanut")):
    return {
        "images": [{"id": 7, "file_name": "C:\\data\\a é.png", "width": 200, "height": 150}],
        "categories": [
            {"id": 0, "name": "plants"},
            *({"id": i, "name": n} for i, n in enumerate(names, 1)),
        ],
        "annotations": [
            {"image_id": 7, "category_id": 3 - i, "segmentation": outline(i, points)}
            for i, points in enumerate(SHAPES.values(), 1)
        ],
    }


def packed_runs(class_id, _):
    encoded = coco_mask.encode(np.asfortranarray(class_id == MASK, np.uint8))
    return {"size": [150, 200], "counts": encoded["counts"].decode()}


def plain_runs(class_id, _):
    edges = np.flatnonzero(np.diff((class_id == MASK).T.ravel())) + 1
    return {"size": [150, 200], "counts": np.diff([0, *edges, MASK.size]).tolist()}


def labelme_mask(name, class_id):
    buffer = io.BytesIO()
    Image.fromarray((class_id == MASK)[5:, 8:]).save(buffer, "PNG")
    text = base64.b64encode(buffer.getvalue()).decode()
    return {"label": name, "shape_type": "mask", "points": [[8, 5], [199, 149]], "mask": text}


YOLO = "".join(
    f"{1 - i} {' '.join(map(str, np.ravel(np.divide(p, (200, 150)))))}\r\n\r\n"
    for i, p in enumerate(SHAPES.values())
)
SAME_LABELS = {
    "index": ({"masks/a é.png": MASK}, ""),
    "16 bit": ({"Masks/A é.PNG": MASK.astype(np.uint16)}, ""),
    "index as RGB": ({"labels/a é_mask.png": np.dstack([MASK] * 3)}, ""),
    "palette": ({"masks/a é.png": palette(MASK, COLOURS)}, ""),
    "other ids": ({"masks/a é.png": np.array([0, 3, 1], np.uint8)[MASK]}, "1=weed, 3=Crop"),
    "ids with names": (
        {"masks/a é.png": (3 - MASK) % 3, "classes.txt": "_background_\nweed\npeanut\n"},
        "",
    ),
    "ids in a spreadsheet": (
        {"masks/a é.png": (3 - MASK) % 3, "_classes.csv": "Plot 4\nClass;Id\nweed;1\ncrop;2"},
        "",
    ),
    "colour": ({"masks/a é.png": COLOURS[MASK]}, "#00FF00=crop,#ff0000=weed"),
    "CVAT": (
        {
            "SegmentationClass/a é.png": COLOURS[MASK],
            "labelmap.txt": "# a\nweed:255,0,0::\ncrop:0,255,0::",
        },
        "",
    ),
    "COCO polygons": (
        {"all.json": coco(lambda _, points: [(np.ravel(points) + 0.5).tolist()])},
        "",
    ),
    "COCO packed runs": ({"annotations/all.json": coco(packed_runs)}, ""),
    "COCO plain runs": ({"all.json": coco(plain_runs)}, ""),
    "YOLO": ({"labels/a é.txt": "\ufeff" + YOLO, "data.yaml": "names: [weed, crop]"}, ""),
    "LabelMe": (
        {"images/a é.json": {"shapes": [{"label": n, "points": p} for n, p in SHAPES.items()]}},
        "",
    ),
    "LabelMe masks": (
        {"images/a é.json": {"shapes": [labelme_mask("crop", 1), labelme_mask("weed", 2)]}},
        "",
    ),
}


@pytest.mark.parametrize("tool", SAME_LABELS)
def test_every_tool_gives_the_same_labels(tmp_path, tool):
    labels = load(tmp_path, *SAME_LABELS[tool])
    assert (labels.mask != MASK).mean() <= (0.01 if tool == "COCO polygons" else 0)
    boxes = {box.class_id: box.corners for box in labels.boxes}
    np.testing.assert_allclose(
        [boxes[1], boxes[2]], [(10, 10, 91, 61), (120, 70, 181, 141)], atol=1
    )


NAMES = {"classes.txt": "crop\nweed"}


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"masks/a é.png": COLOURS[MASK]}, "#00ff00, #ff0000 stands for; give --classes"),
        ({"masks/a é.png": np.array([0, 3, 1], np.uint8)[MASK]}, "1, 3 stands for"),
        ({"masks/a é.png": MASK * 127}, "127, 254 stands for"),
        ({"masks/a é.png": palette(MASK, [0, 0, 0, 128, 0, 0, 0, 128, 0])}, "1, 2 stands for"),
        ({"masks/a é.png": MASK[:100]}, "labels are 200x100 but the photograph is 200x150"),
        ({"masks/b.png": MASK}, "no photograph 'b'"),
        ({"masks/a é.png": MASK, "images/a é.jpg": RGB}, "fits both"),
        ({"all.json": coco(plain_runs, ("thistle", "crop"))}, "thistle stands for"),
        ({"all.json": "{"}, "not valid JSON"),
        ({"labels/a é.txt": "0 0.5 0.5 0.1 0.1"}, "line 1: cannot tell what 0"),
        ({"labels/a é.txt": "\n0 0.5 0.5 0 0.1", **NAMES}, "line 2: the box has no size"),
        ({"labels/a é.txt": "0 50 50 10 10", **NAMES}, "outside the image"),
        ({"labels/a é.txt": "0 0,5 0,5 0,1 0,1", **NAMES}, "line 1: needs a class id"),
        ({}, "no labels found"),
    ],
)
def test_it_asks_rather_than_guess(tmp_path, files, words):
    with pytest.raises(InputError) as error:
        load(tmp_path, files)
    assert words in str(error.value)


def test_half_a_mapping_does_not_leave_the_rest_to_our_own_ids(tmp_path):
    with pytest.raises(InputError, match="what 1 stands for"):
        load(tmp_path, {"masks/a é.png": np.array([0, 3, 1], np.uint8)[MASK]}, "3=crop")


def test_boxes_are_not_mistaken_for_outlines(tmp_path):
    labels = load(tmp_path, {"labels/a é.txt": "1 0.5 0.5 0.2 0.4", **NAMES})
    assert labels.mask is None
    assert (labels.boxes[0].class_id, labels.boxes[0].corners) == (
        2,
        pytest.approx((80, 45, 120, 105)),
    )


def test_a_folder_a_class(tmp_path):
    photos, _ = read_dataset(
        put(tmp_path, {"Crop/1.jpg": RGB, "dock/1.jpg": RGB}), ClassMap("dock=weed")
    )
    assert [photo.load()[1].whole for photo in photos] == [1, 2]


def test_splits_are_kept_apart_even_where_names_repeat(tmp_path):
    files = {f"images/{split}/1.png": RGB for split in ("train", "test")}
    put(tmp_path, files | {"labels/train/1.txt": YOLO, "labels/test/1.txt": "", **NAMES})
    photos, _ = read_dataset(tmp_path, ClassMap())
    assert {p.split: len(p.load()[1].boxes) for p in photos} == {"train": 2, "test": 0}
    assert len(read_dataset(tmp_path / "images/train", ClassMap())[0]) == 1


def tagged(pixels, tag):
    image = Image.fromarray(pixels)
    image.getexif()[0x0112] = tag
    return image


@pytest.mark.parametrize("tag", range(2, 9))
@pytest.mark.parametrize("labelled", ["as stored", "as shown"])
def test_a_mask_follows_its_photograph_s_rotation_tag(tmp_path, tag, labelled):
    upright = np.asarray(ImageOps.exif_transpose(tagged(MASK, tag)))
    files = {
        "images/a é.PNG": tagged(RGB, tag),
        "masks/a é.png": MASK if labelled == "as stored" else upright,
    }
    np.testing.assert_array_equal(load(tmp_path, files).mask, upright)


@given(st.integers(1, 8))
def test_boxes_turn_with_their_mask(tag):
    turned = Labels.of_mask(MASK).turned(tag)
    assert turned.boxes == Labels.of_mask(turned.mask).boxes


def test_the_public_box_set(data):
    photos, _ = read_dataset(data / "sesame", ClassMap())
    test = [photo.load()[1] for photo in photos if photo.split == "test"]
    assert len(test) == 50
    assert {box.class_id for labels in test for box in labels.boxes} == {1, 2}
