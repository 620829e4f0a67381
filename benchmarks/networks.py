"""Networks on CWFID at 480 pixels: parameters, test mIoU, and int8 time for a frame."""

import timeit
from collections.abc import Iterator
from functools import partial

from common import DATA, Row
from models import before_threshold
from trained import together

from weed_perception.formats.images import read_photo
from weed_perception.learning.deployed import Deployed
from weed_perception.learning.model import Model
from weed_perception.settings import Settings
from weed_perception.vision.segmenter import Segmenter

STEPS, WIDTH = 200, 8
BLOCKS = "perb", "hmfb", "afeb"


def only(block: str) -> tuple[object, ...]:
    left_out = (word for other in BLOCKS if other != block for word in ("--without", other))
    return "--network", "ahff", "--width", WIDTH, *left_out


SHAPES = {
    "U-Net": ("--network", "unet", "--width", WIDTH),
    **{f"U-Net with {block.upper()}": only(block) for block in BLOCKS},
    "AHFF-Net": ("--network", "ahff", "--width", WIDTH),
    "Compact, from ImageNet": ("--base", "imagenet"),
}


def measure() -> Iterator[Row]:
    common = "train", "segmenter", DATA / "cwfid/train", "--input-size", 480
    models = together({name: (*common, "--steps", STEPS, *shape) for name, shape in SHAPES.items()})
    rgb = read_photo(DATA / "cwfid/train/images/002.jpg")
    for name, path in models.items():
        count = sum(p.numel() for p in Deployed(Model.read(path)).net.parameters())
        seconds = min(
            timeit.repeat(partial(Segmenter(Settings(model=path)).segment, rgb), number=1)
        )
        accuracy = before_threshold(path, "cwfid")
        yield Row(name, f"{count / 1e6:.2f} M; {accuracy:.3f}; {1000 * seconds:.1f} ms")
