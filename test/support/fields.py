"""Drawn photographs and drives that several tests share."""

from functools import cache

from PIL import Image

from weed_perception.scoring.spray import SprayScorer
from weed_perception.settings import Settings
from weed_perception.simulation import offline
from weed_perception.simulation.drawn import draw_field
from weed_perception.simulation.drive import Conditions
from weed_perception.simulation.scenario import Scenario


@cache
def field(seed=3, length=2.0, weeds_per_m2=60):
    return draw_field(seed, length, weeds_per_m2=weeds_per_m2)


def photo(seed=0):
    """A 960x720 picture of crop and weeds, and its labels."""
    drawn = field(100 + seed, 0.36, 70)
    return drawn.rgb, drawn.labels


def write_dataset(folder, count):
    for seed in range(count):
        for kind, pixels in zip(("images", "masks"), photo(seed), strict=True):
            (folder / kind).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(folder / kind / f"{seed}.png", compress_level=1)
    return folder


def scenario(changes=None, on=None, **conditions):
    settings = Settings(crop="peanut").changed(changes or {})
    return Scenario(on or field(), settings, Conditions(**{"image_size": (480, 360), **conditions}))


class Pass:
    """A scenario, sprayed offline and scored."""

    def __init__(self, drive, eye=None, latency=0.02):
        self.outcome = offline.spray(drive, eye or offline.true_masks(drive), latency)
        self.scorer = SprayScorer(drive.truth, drive.settings)
        self.wetted = self.scorer.wetted(self.outcome.pulses)
        self.reasons = " | ".join({status.reason for _, status in self.outcome.statuses})

    def score(self, extra_buffer=0.005):
        return self.scorer.score(self.wetted, extra_buffer)

    def crop_clearance(self):
        return self.scorer.distance_to(1)[self.wetted].min(initial=1)


def wide_rig(cameras, nozzles, spacing=0.04):
    """Cameras side by side, from the left, each as high as its share of the boom is wide."""
    width, names = nozzles * spacing / cameras, [f"camera{i}" for i in range(cameras)]
    mounts = {
        name: {"xyz": [0.5, ((cameras - 1) / 2 - i) * width, width], "rpy": [0, 1.5708, 0]}
        for i, name in enumerate(names)
    }
    boom = {"nozzles": nozzles, "spacing": spacing, "spray_width": spacing}
    return Settings(crop="peanut", cameras=names, mounts=mounts, boom=boom)
