"""Plant boxes: a detector's, or else those of the mask's connected regions."""

from itertools import repeat

import cv2
import numpy as np

from weed_perception.classes import CLASS_NAMES, PLANTS, Array
from weed_perception.formats import messages
from weed_perception.formats.messages import Message
from weed_perception.vision.observation import Observation, Plant

PUBLISHED_SCORE = 0.35  # of a detector's box
MIN_AREA_PX = 20  # of the mask: 0.2 cm² at the shipped model's scale


def surest(guesses: list[Plant]) -> list[Plant]:
    """The boxes that are worth publishing, each as its likelier class."""
    rising = sorted(guesses, key=lambda plant: plant.score)
    return [*{p.box: p for p in rising if p.score >= PUBLISHED_SCORE}.values()][::-1]


def find_plants(observation: Observation) -> list[Plant]:
    if observation.plants is not None:
        return surest(observation.plants)
    if not observation.readable:
        return []
    classes = observation.classes
    rows, columns = classes.shape
    # Statistics over runs of equal pixels take a third of connectedComponentsWithStats's time.
    flat = classes.ravel()
    breaks = np.empty(flat.size, bool)
    np.not_equal(flat[1:], flat[:-1], out=breaks[1:])
    breaks[::columns] = True
    starts = np.flatnonzero(breaks)
    lengths = np.diff(starts, append=flat.size)
    starts, lengths = starts[is_plant := flat[starts] > 0], lengths[is_plant]
    if not len(starts):
        return []
    confidence = observation.confidence.ravel()[flat > 0]
    sums = np.add.reduceat(confidence, lengths.cumsum() - lengths, dtype=np.uint32)
    region_type = cv2.CV_16U if flat.size < 3 * 2**16 else cv2.CV_32S
    scale = np.tile(np.divide(observation.source_size, (columns, rows)), 2)

    plants: list[Plant] = []
    for class_id in PLANTS.values():
        runs = flat[starts] == class_id
        count, regions = cv2.connectedComponents(
            (classes == class_id).view(np.uint8), ltype=region_type
        )
        region = regions.ravel()[starts[runs]]
        y, x = np.divmod(starts[runs], columns)
        area = np.bincount(region, lengths[runs], count)
        kept = area >= MIN_AREA_PX
        scores = np.bincount(region, sums[runs], count)[kept] / (255 * area[kept])
        edges = [-_greatest(-x, region, count), -_greatest(-y, region, count)]
        edges += [_greatest(x + lengths[runs], region, count), _greatest(y + 1, region, count)]
        boxes = zip(*(np.column_stack(edges)[kept] * scale).round(1).T.tolist(), strict=True)
        plants += map(
            Plant._make, zip(repeat(CLASS_NAMES[class_id]), scores.round(3).tolist(), boxes)
        )
    return plants


def _greatest(values: Array, group: Array, groups: int) -> Array:
    result = np.full(groups, np.iinfo(np.int32).min, values.dtype)
    np.maximum.at(result, group, values)
    return result


def plant_messages(plants: list[Plant]) -> list[Message]:
    kind = messages.typestore().types["weed_perception/msg/Plant"]
    labels, scores, boxes = zip(*plants, strict=True) if plants else ((), (), ())
    return [*map(kind, labels, scores, np.array(boxes, np.float32))]


def plants_message(plants: list[Plant], header: Message) -> Message:
    return messages.make(messages.PLANTS, header=header, plants=plant_messages(plants))


def plants_from_message(message: Message) -> list[Plant]:
    return [Plant(item.label, item.score, tuple(item.box.tolist())) for item in message.plants]
