"""Texture features: GLCM, LBP and Gabor, the same whichever way the plant is turned."""

import cv2
import numpy as np

from weed_perception.classes import Array
from weed_perception.species.colour import Named, histogram, mean_and_spread

LEVELS = 16
_ROW, _COLUMN = np.indices((LEVELS, LEVELS)).reshape(2, -1)
_GAP = (_ROW - _COLUMN) ** 2
_AROUND = (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1)
# A pattern with at most two changes around its ring is named by its ones, and any other is 9.
_UNIFORM = np.array(
    [
        code.bit_count() if (code ^ (code >> 1 | code << 7 & 255)).bit_count() <= 2 else 9
        for code in range(256)
    ],
    np.uint8,
)
_GABORS = [
    kernel - kernel.mean()
    for turn in range(4)
    for kernel in [cv2.getGaborKernel((5, 5), 1.3, turn * np.pi / 4, 4, 0.7, 0, cv2.CV_32F)]
]


def _moved(image: Array, dy: int, dx: int, rim: int) -> Array:
    rows, columns = image.shape
    return image[rim + dy : rows - rim + dy, rim + dx : columns - rim + dx]


def glcm(grey: Array, mask: Array, distance: int) -> Array:
    """Contrast, homogeneity, energy and entropy of the symmetric matrix over four directions."""
    here, inside = _moved(grey, 0, 0, distance), _moved(mask, 0, 0, distance)
    counts = sum(
        cv2.calcHist(
            [here, _moved(grey, dy * distance, dx * distance, distance)],
            [0, 1],
            inside,
            [LEVELS, LEVELS],
            [0, 256, 0, 256],
        )
        for dy, dx in _AROUND[:4]
    )
    both = np.ravel(counts + np.transpose(counts))
    p = both / max(both.sum(), 1)
    return np.array([p @ _GAP, p @ (1 / (1 + _GAP)), np.sqrt(p @ p), -p @ np.log(p + 1e-12)])


def lbp(grey: Array, radius: int) -> Array:
    """Rotation-invariant uniform patterns of the eight neighbours on a square, less the rim."""
    here = _moved(grey, 0, 0, radius)
    codes = np.zeros(here.shape, np.uint8)
    for dy, dx in _AROUND:
        codes += codes
        codes += _moved(grey, dy * radius, dx * radius, radius) >= here
    return cv2.LUT(codes, _UNIFORM)


def _gabor(grey: Array) -> tuple[Array, Array]:
    """The strongest and the weakest response over four directions."""
    a, b, c, d = (cv2.absdiff(cv2.filter2D(grey, cv2.CV_32F, k), 0) for k in _GABORS)
    return cv2.max(cv2.max(a, b), cv2.max(c, d)), cv2.min(cv2.min(a, b), cv2.min(c, d))


def _covariance(layers: list[Array], plant: Array) -> Array:
    """The logarithm of the layers' covariance over the plant: how colour and relief go together."""
    places = np.flatnonzero(plant)
    places = places[:: len(places) // 1500 + 1]
    values = np.array([layer.take(places) for layer in layers], np.float32)
    values -= values.sum(1, keepdims=True) / max(len(places), 1)
    sizes, axes = np.linalg.eigh(values @ values.T / max(len(places), 1))
    return ((axes * np.log(sizes.clip(0) + 0.1)) @ axes.T)[np.triu_indices(len(layers))]


def texture_features(lab: Array, plant: Array, depth: Array) -> Named:
    light, a, b = cv2.split(lab)
    even = cv2.createCLAHE(2.0, (4, 4)).apply(light)
    inner, ground = (depth >= 2).view(np.uint8), 1 - plant
    for distance in 1, 3:
        yield f"plant GLCM at {distance}", glcm(even, plant, distance)
    yield "leaf GLCM", glcm(even, inner, 1)
    yield "ground GLCM", glcm(light, ground, 1)
    for radius in 1, 3:
        patterns = lbp(light, radius)
        for name, mask in ("plant", plant), ("leaf", inner), ("ground", ground):
            yield (
                f"{name} LBP at {radius}",
                histogram(patterns, _moved(mask, 0, 0, radius), 10, (0, 10)),
            )
    yield "green LBP", histogram(lbp(a, 2), _moved(plant, 0, 0, 2), 10, (0, 10))
    strongest, weakest = _gabor(light)
    green_ridges = cv2.Laplacian(a, cv2.CV_32F, ksize=3)
    for name, mask in ("plant", plant), ("leaf", inner), ("ground", ground):
        responses = [mean_and_spread(response, mask) for response in (strongest, weakest)]
        yield f"{name} Gabor", np.log1p(np.concatenate(responses))
    coarse, grain = lab, []
    for _ in range(4):  # the size of the soil's grain tells the plant's real size
        smoother = cv2.pyrDown(coarse)
        grain.append(cv2.mean(cv2.absdiff(coarse, cv2.pyrUp(smoother)))[:3])
        coarse = smoother
    yield "grain", np.diff(np.log(np.add(grain, 0.1)), axis=0, prepend=0).ravel()
    ridges = cv2.Laplacian(light, cv2.CV_32F, ksize=3)
    outward = np.hypot(*np.ogrid[-1:1:128j, -1:1:128j], dtype=np.float32)
    relief = [
        strongest / 4,
        weakest,
        ridges / 8,
        green_ridges / 4,
        4 * np.sqrt(depth),
        20 * outward,
    ]
    yield "colour and relief covariance", _covariance([light // 2, a, b, *relief], plant)
