"""Masks drawn over their photographs, in colours that colour-blind readers can tell apart."""

import cv2
import numpy as np

from weed_perception.classes import Array

CROP_RGB, WEED_RGB = (0, 158, 255), (255, 140, 0)


def tint(rgb: Array, ids: Array, colours: list[tuple[int, int, int]]) -> Array:
    """Blend `colours[id - 1]` over the photograph wherever id > 0, at the size of `ids`."""
    photo = cv2.resize(rgb, ids.shape[::-1], interpolation=cv2.INTER_AREA)
    palette = np.zeros((256, 1, 3), np.uint8)
    palette[1 : len(colours) + 1, 0] = colours
    blended = cv2.addWeighted(photo, 0.4, cv2.applyColorMap(ids, palette), 0.6, 0)
    return cv2.copyTo(blended, ids, photo)


def draw_overlay(rgb: Array, classes: Array) -> Array:
    return tint(rgb, classes, [CROP_RGB, WEED_RGB])


def draw_classes(classes: Array, size: tuple[int, ...]) -> Array:
    """The mask alone, on black."""
    palette = np.array([(0, 0, 0), CROP_RGB, WEED_RGB], np.uint8)
    return palette[cv2.resize(classes, size, interpolation=cv2.INTER_NEAREST)]
