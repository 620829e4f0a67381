"""Trained models on their test splits."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from common import DATA, OUT, Row, at_least, at_most
from trained import CROPS, strangers, tested, trained

from weed_perception.formats.labels.dataset import read_dataset
from weed_perception.formats.labels.names import ClassMap
from weed_perception.formats.model_file import named_model
from weed_perception.learning.model import Model
from weed_perception.scoring.masks import MaskScore


def before_threshold(model: Path, crop: str) -> float:
    Model.read(model).with_card(weed_threshold=0.5).write(path := OUT / "even.onnx")
    return tested(path, crop)["miou"]


def excess_green_error(crop: str) -> float:
    """1 - IoU of plants for 2g - r - b in chromatic coordinates with Otsu's threshold, or in plain
    RGB if that is better."""
    scores = [MaskScore(), MaskScore()]
    for rgb, mask in (p.load_mask() for p in read_dataset(DATA / crop / "test", ClassMap())[0]):
        green = rgb @ np.array([-1.0, 2.0, -1.0])
        for form, index in enumerate((255 * green / (rgb.sum(axis=2) + 1), green)):
            called = cv2.threshold(index.clip(0, 255).astype(np.uint8), 0, 1, cv2.THRESH_OTSU)[1]
            scores[form] += MaskScore.of(np.sign(mask), called)
    return 1 - max(score.iou[1] for score in scores)


def measure() -> Iterator[Row]:
    whole = trained("cwfid", "train", "segmenter", DATA / "cwfid/train", "--steps", 2500)
    yield at_least(
        "All of `cwfid/train`: mIoU before the threshold", before_threshold(whole, "cwfid"), 0.87
    )
    for crop in CROPS:
        model = named_model(crop)
        yield at_least(f"`{crop}`: mIoU before the threshold", before_threshold(model, crop), 0.78)
        found = tested(model, crop)
        yield at_most(f"`{crop}`: crop risk, from its card", found["model"]["crop_risk"], 0.02)
        yield at_most(f"`{crop}`: crop called weed", found["crop_called_weed"], 0.02)
        yield Row(
            f"`{crop}`: mIoU; weed pixels found",
            f"{found['miou']:.3f}; {found['class_recall']['weed']:.3f}",
        )
    for crop, model in strangers().items():
        error, peer = 1 - tested(model, crop)["iou"]["weed"], excess_green_error(crop)
        name = f"`fallow` made without {crop}: 1 - IoU there"
        yield Row(
            name, f"{error:.3f} (excess green {peer:.3f})", f"≤ {peer / 2:.3f}", error <= peer / 2
        )
