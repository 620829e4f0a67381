"""One labelled photograph: test mIoU, mean ± spread over three photographs."""

import statistics
import time
from collections.abc import Iterator

from common import DATA, OUT, Row, at_most
from trained import strangers, tested, together

from support.cli import figures

# Fixed beforehand: about a sixth, a half and five sixths of the way through each train split.
PHOTOS = {
    "cwfid": ("012", "034", "051"),
    "maize": ("006", "028", "046"),
    "sugar_beet": ("006", "028", "046"),
}


def command(crop: str, photo: str) -> tuple[object, ...]:
    train = DATA / crop / "train"
    image, mask = train / f"images/{photo}.jpg", train / f"masks/{photo}.png"
    return "adapt", "--image", image, "--mask", mask, "--crop", crop


def measure() -> Iterator[Row]:
    bases = strangers()
    for crop, photos in PHOTOS.items():
        methods = {
            "plain": ("--method", "plain", "--base", "peanut", "--steps", 250),
            "paper": ("--method", "paper", "--base", bases[crop]),
            "ours": ("--unlabelled", DATA / crop / "train", "--base", bases[crop]),
        }
        jobs = {
            f"{crop}-{p}-{m}": (*command(crop, p), *methods[m]) for m in methods for p in photos
        }
        models = together(jobs)
        scores = {
            m: [tested(models[f"{crop}-{p}-{m}"], crop)["miou"] for p in photos] for m in methods
        }
        mean = {method: statistics.mean(found) for method, found in scores.items()}
        goal = 0.72 if crop == "cwfid" else max(mean["plain"] + 0.05, mean["paper"])
        for method, found in scores.items():
            target = (f"≥ {goal:.3f}", mean[method] >= goal) if method == "ours" else ()
            yield Row(
                f"{crop}, {method}", f"{mean[method]:.3f} ± {statistics.stdev(found):.3f}", *target
            )
    start, options = time.monotonic(), ("--unlabelled", DATA / "cwfid/train", "--force")
    figures(*command("cwfid", PHOTOS["cwfid"][0]), *options, "--out", OUT / "timed.onnx")
    yield at_most(
        "`adapt` with 40 unlabelled photographs", time.monotonic() - start, 180, "{:.0f} s"
    )
