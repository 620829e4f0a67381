"""Shape features."""

import cv2
import numpy as np

from weed_perception.classes import Array
from weed_perception.species.colour import Named, histogram

_NO_OUTLINE = np.zeros((1, 1, 2), np.int32)


def _outline_figures(points: Array, area: float, perimeter: float) -> Array:
    """Size, aspect ratio, solidity, perimeter to area, roundness, elongation and extent."""
    short, long = np.sort(cv2.minAreaRect(points)[1]) + 1
    hull = cv2.convexHull(points)
    area, perimeter, radius = area + 1, perimeter + 1, cv2.minEnclosingCircle(hull)[1] + 1
    hull_area, hull_perimeter = cv2.contourArea(hull) + 1, cv2.arcLength(hull, True) + 1
    figures = (
        area,
        short / long,
        area / hull_area,
        perimeter / area,
        4 * np.pi * area / perimeter**2,
        radius**2 / area,
        area / (short * long),
        hull_perimeter / perimeter,
        long,
    )
    return np.log(figures)


def _outlines(mask: Array) -> list[tuple[float, Array]]:
    """Largest first, each with its area."""
    found = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0] or [_NO_OUTLINE]
    return sorted(((cv2.contourArea(o), o) for o in found), key=lambda pair: -pair[0])


def _parts(name: str, outlines: list[tuple[float, Array]]) -> Named:
    areas = np.array([area for area, _ in outlines]) + 1
    yield (
        f"{name} count",
        np.log([len(areas), (areas > areas[0] / 4).sum(), areas.sum() / areas[0]]),
    )
    for rank, word in enumerate(("largest", "second")):
        area, outline = outlines[min(rank, len(outlines) - 1)]
        yield f"{word} {name}", _outline_figures(outline, area, len(outline))


def _bends(outlines: list[tuple[float, Array]]) -> Named:
    """How the outline turns, over several spans: lobes, teeth and pointed tips."""
    rings = [o[:, 0] @ np.array([1, 1j], np.complex64) for _, o in outlines[:4]]
    for span in 3, 7, 15:
        chords = [ring.take(np.arange(len(ring) + 2 * span), mode="wrap") for ring in rings]
        turns = [
            (c[2 * span :] - c[span:-span]) * (c[span:-span] - c[: -2 * span]).conj()
            for c in chords
        ]
        bins = ((np.angle(np.concatenate(turns)) + np.pi) * (8.99 / (2 * np.pi))).astype(int)
        yield f"outline bends over {span}", np.sqrt(np.bincount(bins, minlength=9) / len(bins))


def shape_features(plant: Array, depth: Array) -> Named:
    outlines = _outlines(plant)
    points, area = np.concatenate([o for _, o in outlines]), cv2.countNonZero(plant)
    yield "whole plant", _outline_figures(points, area, len(points))
    yield from _parts("patch", outlines)
    deepest = float(depth.max())
    yield from _parts("leaf", _outlines((depth > 0.4 * deepest).view(np.uint8)))
    yield from _bends(outlines)
    yield "leaf width", np.log1p([deepest, *np.ravel(cv2.meanStdDev(depth, mask=plant))])
    yield "leaf width histogram", histogram(depth / (deepest + 0.01), plant, 6, (0, 1))
    moments = cv2.moments(plant, True)
    yield "Hu moments", np.log(np.abs(cv2.HuMoments(moments)[:4, 0]) + 1e-7)
    centre = tuple(moments[name] / max(area, 1) for name in ("m10", "m01"))
    polar = cv2.warpPolar(plant * np.uint8(255), (32, 64), centre, 64, cv2.WARP_FILL_OUTLIERS)
    yield "cover by radius", np.sqrt(polar.reshape(64, 8, 4).mean((0, 2)))
    spectrum = np.abs(np.fft.rfft(polar.sum(1)))
    yield "symmetry", np.sqrt(spectrum[1:11] / (spectrum[0] + 1))
