"""The robot description, as every simulation takes it."""

from weed_perception.errors import InputError
from weed_perception.settings import Settings
from weed_perception.simulation.drawn import DRAWN_CROP


def for_simulation(settings: Settings) -> Settings:
    if settings.tf.base_frame:
        raise InputError("tf.base_frame: a simulation has no transforms; give mounts instead")
    if settings.crop or settings.model or settings.detector:
        return settings
    return settings.with_segmenter(DRAWN_CROP, None)  # no real crop is at stake
