"""The mount from one rendered board, with distortion, noise and up to 25° of tilt."""

import statistics
from collections.abc import Iterator

from common import Row, at_most

from support.boards import ground_error, random_shot
from weed_perception.calibration.mount import fit_mount


def measure() -> Iterator[Row]:
    errors = []
    for seed in range(100, 130):
        rgb, lens, mount, placement = random_shot(seed)
        errors.append(1000 * ground_error(fit_mount(rgb, lens, placement).mount, mount, lens))
    yield Row("Worst ground error in the view, median of 30", f"{statistics.median(errors):.2f} mm")
    yield at_most("The same, worst of 30", max(errors), 3, "{:.2f} mm")
