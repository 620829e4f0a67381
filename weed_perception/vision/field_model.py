"""What a segmenter and a detector share: a checked file, its card, and the checks of each view."""

import hashlib
import zlib
from pathlib import Path
from typing import Any, ClassVar

import onnxruntime

from weed_perception.classes import FALLOW, Array
from weed_perception.errors import InputError
from weed_perception.formats import model_file
from weed_perception.formats.model_file import ModelCard
from weed_perception.settings import Settings
from weed_perception.vision.duplicates import seen_by
from weed_perception.vision.familiarity import Familiarity, descriptors
from weed_perception.vision.network_input import (
    MIN_INPUT_SIDE,
    fitted,
    input_size,
    network_inputs,
    resample,
)
from weed_perception.vision.observation import Observation
from weed_perception.vision.runtime import open_session
from weed_perception.vision.view_quality import view_fault


def describe(session: onnxruntime.InferenceSession, card: ModelCard, rgb: Array) -> Array:
    """A view's familiarity descriptors, without the cost of segmenting it."""
    feed = network_inputs(fitted(rgb, max(card.input_size)), card.stride)
    feed["image"] = feed["image"][:, :MIN_INPUT_SIDE, :MIN_INPUT_SIDE].copy()
    return descriptors(session.run(["features"], feed)[0])


class FieldModel:
    task: ClassVar[str]

    def __init__(self, path: Path, settings: Settings) -> None:
        self.sha256 = hashlib.sha256(model_file.read_sealed(path)).hexdigest()
        self._session = open_session(str(path), settings.inference)
        metadata = self._session.get_modelmeta().custom_metadata_map
        self.card = model_file.parse_card(metadata, path, self.task)
        self.crop = settings.crop or self.card.crop
        if self.crop not in (self.card.crop, FALLOW):
            raise InputError(f"{path}: the model is for {self.card.crop}, not {self.crop}")
        self.seen = seen_by(metadata)
        self._familiar = Familiarity(**model_file.unpack_arrays(metadata[model_file.FAMILIAR_KEY]))

    @property
    def crop_risk(self) -> float | None:
        return self.card.crop_risk.pixels if self.card.crop_risk else None

    def identity(self) -> dict[str, Any]:
        """What a run or a recording needs to say which model it used."""
        return {"crop": self.crop, "crop_risk": self.crop_risk, "sha256": self.sha256}

    def describe(self, rgb: Array) -> Array:
        return describe(self._session, self.card, rgb)

    def unreadable(self, stamp: float, cause: object) -> Observation:
        return Observation(stamp, self.crop, self.crop_risk, hold_reason=f"unreadable: {cause}")

    def segment(self, rgb: Array, stamp: float = 0.0, m_per_px: float | None = None) -> Observation:
        """Classify (rows, columns, 3) RGB bytes, whose ground scale is `m_per_px` if known."""
        source = rgb.shape[1], rgb.shape[0]
        size = input_size(self.card, source, m_per_px)
        inputs = network_inputs(resample(rgb, size), self.card.stride)
        *answers, features = self._session.run(None, inputs)
        thumbnail = inputs["thumbnail"][0]
        blank = Observation(
            stamp=stamp,
            crop=self.crop,
            crop_risk=self.crop_risk,
            source_size=source,
            hold_reason=view_fault(thumbnail) or self._familiar.objection(features),
            fingerprint=zlib.crc32(thumbnail[::4].tobytes()) or 1,
        )
        return self._filled(blank, answers, rgb, size)

    def _filled(
        self, blank: Observation, answers: list[Array], rgb: Array, size: tuple[int, int]
    ) -> Observation:
        """Add what the graph answered for `rgb`, which it saw at `size`."""
        raise NotImplementedError
