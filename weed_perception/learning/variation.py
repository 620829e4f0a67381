"""The ways in which ordinary frames of one field differ from each other."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from weed_perception.classes import Array


def lit(rgb: Array, gains: tuple[float, float, float] | Array, gamma: float = 1.0) -> Array:
    levels = 255 * (np.arange(256) / 255) ** gamma
    table = (levels[:, None, None] * np.asarray(gains)).clip(0, 255).round().astype(np.uint8)
    return cv2.LUT(rgb, table)


def shadowed(rgb: Array, angle: float = 0.6, offset: float = 0.0, depth: float = 0.5) -> Array:
    """Darken one side of a soft straight edge, `offset` image sides from the centre."""
    y, x = np.mgrid[-0.5:0.5:48j, -0.5:0.5:48j]
    light = np.where(x * np.cos(angle) + y * np.sin(angle) > offset, 255 * depth, 255)
    shade = cv2.resize(np.dstack([light] * 3).astype(np.uint8), rgb.shape[1::-1])
    return cv2.multiply(rgb, shade, scale=1 / 255)


def compressed(rgb: Array, quality: int = 60) -> Array:
    _, data = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])
    return cv2.cvtColor(np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR)), cv2.COLOR_BGR2RGB)


ORDINARY_LIGHTS: dict[str, Callable[[Array], Array]] = {
    "as taken": lambda rgb: rgb,
    "gain 0.7": lambda rgb: lit(rgb, (0.7, 0.7, 0.7)),
    "gain 1.3": lambda rgb: lit(rgb, (1.3, 1.3, 1.3)),
    "warm": lambda rgb: lit(rgb, (1.08, 1, 0.92)),
    "cool": lambda rgb: lit(rgb, (0.92, 1, 1.08)),
    "shadow": shadowed,
}


def zoomed(rgb: Array, zoom: float) -> Array:
    size = rgb.shape[1], rgb.shape[0]
    warp = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), 0, zoom)
    return cv2.warpAffine(rgb, warp, size, borderMode=cv2.BORDER_REFLECT)


ORDINARY_VARIATIONS: dict[str, Callable[[Array], Array]] = ORDINARY_LIGHTS | {
    "JPEG 60": compressed,
    "3 px of motion blur": lambda rgb: cv2.blur(rgb, (1, 3)),
    "zoom 1.33": lambda rgb: zoomed(rgb, 1.33),
}


def other_field(rgb: Array, soil: Array, rng: Generator) -> Array:
    """Give soil and plants each another brightness, saturation and tint."""

    def recoloured(tint: float) -> Array:
        saturation = rng.uniform(0.3, 1.4) if tint > 0.05 else rng.uniform(0.7, 1.6)
        mix = saturation * np.eye(3) + (1 - saturation) / 3
        gains = np.exp(rng.normal(-0.1, 0.25) + rng.normal(0, (tint, tint / 2, tint)))
        return cv2.transform(rgb, gains[:, None] * mix)

    # A soft seam, so that no edge gives the labels away.
    share = cv2.blur(soil.astype(np.float32), (5, 5))
    return cv2.blendLinear(recoloured(0.08), recoloured(0.04), share, 1 - share)


def varied(rgb: Array, rng: Generator) -> Array:
    """Change light, sharpness and compression at random; `rgb` is at the network's scale."""
    if rng.random() < 0.2:
        rgb = shadowed(rgb, rng.uniform(0, 7), rng.uniform(-0.3, 0.3), rng.uniform(0.4, 0.8))
    if rng.random() < 0.7:
        gains = rng.uniform(0.65, 1.35) * (1 + rng.uniform(-1, 1, 3) * (0.1, 0.04, 0.1))
        rgb = lit(rgb, gains, float(np.exp(rng.normal(0, 0.08))))
    if rng.random() < 0.5:
        across, along = (np.array([a, 1 - 2 * a, a]) for a in 0.33 * rng.random(2) ** 2)
        rgb = cv2.sepFilter2D(rgb, -1, across, along)
    if rng.random() < 0.1:
        rgb = compressed(rgb, int(rng.integers(70, 95)))
    return rgb
