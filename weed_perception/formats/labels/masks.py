"""Index, palette and colour masks."""

from functools import partial
from pathlib import Path

import numpy as np

from weed_perception.classes import CLASS_NAMES, PLANTS, SOIL, Array, Size
from weed_perception.errors import InputError
from weed_perception.formats.images import open_upright
from weed_perception.formats.labels.names import ClassMap, hex_colour
from weed_perception.formats.labels.shapes import Entry, Labels

MAX_VALUES = 64


def mask_entry(path: Path, name: str, classes: ClassMap) -> Entry:
    return Entry(path, name, partial(_read, path, classes))


def _values(path: Path) -> tuple[Array, list[int] | None, bool]:
    """Each pixel's number, the palette if there is one, and whether the numbers are colours."""
    image, _ = open_upright(path)
    if image.mode not in ("RGB", "RGBA", "LA"):
        return np.asarray(image).astype(np.int32), image.getpalette(), False
    red, green, blue, alpha = np.asarray(image.convert("RGBA")).astype(np.int32).transpose(2, 0, 1)
    if (red == green).all() and (green == blue).all():
        return red * (alpha > 0), None, False
    return (red << 16 | green << 8 | blue) * (alpha > 0), None, True


def _read(path: Path, classes: ClassMap, _: Size) -> Labels:
    pixels, palette, coloured = _values(path)
    flat = pixels.ravel()
    values = np.unique(flat[np.flatnonzero(np.diff(flat, prepend=-1))]).tolist()
    if len(values) > MAX_VALUES:
        raise InputError(
            f"{path}: holds {len(values)} values; save masks as PNG, without smoothing"
        )

    def keys(value: int) -> list[object]:
        if coloured:
            return [f"#{value:06x}"]
        rgb = palette[3 * value : 3 * value + 3] if palette else []
        return [value, hex_colour(*(rgb or [value] * 3))]

    # With nothing said about ids, they are this project's own: 0 soil, 1 crop, 2 weed. A palette
    # that paints 1 red or 2 green contradicts that, since others use green for crop.
    red_1, green_2 = (_dominant(palette, index) == channel for index, channel in ((1, 0), (2, 1)))
    said = classes.names or any(
        k.isdigit() and c in PLANTS.values() for k, c in classes.given.items()
    )
    our_ids = not (said or coloured or red_1 or green_2) and all(
        value < len(CLASS_NAMES) or classes.lookup(value) is not None for value in values
    )
    mask, unknown = np.zeros(pixels.shape, np.uint8), []
    for value in values:
        found = [class_id for key in keys(value) if (class_id := classes.lookup(key)) is not None]
        is_blank = value == 0 and str(keys(value)[0]) not in classes.names
        if found or our_ids or is_blank:
            mask[pixels == value] = found[0] if found else value if our_ids else SOIL
        else:
            unknown.append(keys(value)[0])
    if unknown:
        raise classes.question(unknown, path)
    return Labels.of_mask(mask)


def _dominant(palette: list[int] | None, index: int) -> int | None:
    """The channel that is far brighter than the others in a palette's colour."""
    rgb = (palette or [])[3 * index : 3 * index + 3]
    return rgb.index(max(rgb)) if rgb and max(rgb) > 2 * sorted(rgb)[1] + 16 else None
