"""Recognises a photograph again after resizing, recompression, mirroring or a quarter turn."""

from collections.abc import Mapping

import cv2
import numpy as np

from weed_perception.classes import Array
from weed_perception.formats import model_file

PRINT_BYTES = 32
# Of 256 bits. Unrelated photographs of one field differ in about half.
_MOST_DIFFERENT_BITS = 32


def _grey(rgb: Array) -> Array:
    small = cv2.resize(rgb, (32, 32), interpolation=cv2.INTER_AREA)
    return small.mean(axis=2, dtype=np.float32)


def _bits(grey: Array) -> Array:
    return np.packbits(cv2.dct(np.ascontiguousarray(grey))[1:17, 1:17] > 0)


def prints(photos: list[Array]) -> Array:
    """A perceptual hash of each: (photographs, `PRINT_BYTES`)."""
    return np.array([_bits(_grey(rgb)) for rgb in photos], np.uint8).reshape(-1, PRINT_BYTES)


def seen_by(metadata: Mapping[str, str]) -> Array:
    """The prints of a model's labelled training photographs, where its file has them."""
    packed = metadata.get(model_file.SEEN_KEY)
    return model_file.unpack_arrays(packed)["prints"] if packed else prints([])


def is_among(rgb: Array, known: Array) -> bool:
    grey = _grey(rgb)
    views = np.array(
        [_bits(np.rot90(side, turns)) for side in (grey, grey.T) for turns in range(4)]
    )
    differences = np.unpackbits(views[:, None] ^ known, axis=2).sum(axis=2)
    return bool((differences <= _MOST_DIFFERENT_BITS).any())


def duplicates_note(names: list[str], kind: str) -> list[str]:
    listed = ", ".join(names[:5]) + ", ..." * (len(names) > 5)
    return [f"{len(names)} {kind} photographs duplicate training ones: {listed}"] * bool(names)
