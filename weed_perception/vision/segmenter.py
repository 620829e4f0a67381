"""A model file, run by ONNX Runtime."""

import hashlib
import zlib
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
import onnxruntime

from weed_perception.classes import FALLOW, WEED, Array
from weed_perception.errors import InputError
from weed_perception.formats import model_file
from weed_perception.formats.model_file import ModelCard
from weed_perception.settings import Inference, Settings
from weed_perception.vision.duplicates import seen_by
from weed_perception.vision.familiarity import Familiarity, descriptors
from weed_perception.vision.observation import Observation
from weed_perception.vision.view_quality import view_fault

MAX_INPUT_PIXELS = 2048 * 2048
MIN_INPUT_SIDE = 32


def check_providers(wanted: list[str], present: list[str] | None = None) -> None:
    present = present or onnxruntime.get_available_providers()
    for provider in wanted:
        if provider not in present:
            usable = ", ".join(present)
            raise InputError(f"inference.providers: {provider} is missing; this has {usable}")


def open_session(graph: bytes | str, inference: Inference) -> onnxruntime.InferenceSession:
    check_providers(inference.providers)
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = inference.threads
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # it would keep a second copy of every buffer
    # Spinning between frames would take the cores from the planner and the valve driver.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(graph, options, inference.providers)
    session.disable_fallback()
    # A provider whose libraries fail to load is dropped with no more than a warning.
    check_providers(inference.providers, session.get_providers())
    return session


def resample(rgb: Array, size: tuple[int, int]) -> Array:
    """Resize without aliasing. Halving is OpenCV's fast case, so it does most of the work."""
    while rgb.shape[1] >= 2 * size[0] and rgb.shape[0] >= 2 * size[1]:
        rows, columns = rgb.shape[0] // 2, rgb.shape[1] // 2
        rgb = cv2.resize(rgb, (columns, rows), interpolation=cv2.INTER_LINEAR)
    return rgb if rgb.shape[1::-1] == size else cv2.resize(rgb, size)


def fitted(rgb: Array, long_side: int) -> Array:
    rows, columns = (round(side * long_side / max(rgb.shape[:2])) for side in rgb.shape[:2])
    return resample(rgb, (max(columns, MIN_INPUT_SIDE), max(rows, MIN_INPUT_SIDE)))


def input_size(card: ModelCard, source: tuple[int, int], m_per_px: float | None) -> tuple[int, int]:
    """The size at which a frame has the model's ground scale, or failing that its long side."""
    known = m_per_px and card.m_per_px and m_per_px / card.m_per_px
    zoom = known or max(card.input_size) / max(source)
    # The network cannot tell a few per cent of scale, and whole halvings are faster and sharper.
    halvings = 2.0 ** round(np.log2(zoom))
    zoom = halvings if abs(zoom / halvings - 1) < 0.05 else zoom
    width, height = (max(round(side * zoom), MIN_INPUT_SIDE) for side in source)
    if width * height > MAX_INPUT_PIXELS:
        raise InputError(f"at the model's scale the view is {width}x{height}, over 4 megapixels")
    return width, height


def network_inputs(small_rgb: Array, stride: int) -> dict[str, Array]:
    rows, columns = small_rgb.shape[:2]
    rgba = cv2.cvtColor(small_rgb, cv2.COLOR_RGB2RGBA)
    padded = cv2.copyMakeBorder(rgba, 0, -rows % stride, 0, -columns % stride, cv2.BORDER_REFLECT)
    whole = rgba[: rows - rows % 32, : columns - columns % 32]  # so that its quarters are equal
    return {"image": padded[None], "thumbnail": cv2.resize(whole, None, fx=0.5, fy=0.5)[None]}


def describe(session: onnxruntime.InferenceSession, card: ModelCard, rgb: Array) -> Array:
    """A view's familiarity descriptors, without the cost of segmenting it."""
    feed = network_inputs(fitted(rgb, max(card.input_size)), card.stride)
    feed["image"] = feed["image"][:, :MIN_INPUT_SIDE, :MIN_INPUT_SIDE].copy()
    return descriptors(session.run(["features"], feed)[0])


class Segmenter:
    def __init__(self, settings: Settings) -> None:
        path = model_file.model_path(settings)
        self.sha256 = hashlib.sha256(model_file.read_sealed(path)).hexdigest()
        self._session = open_session(str(path), settings.inference)
        metadata = self._session.get_modelmeta().custom_metadata_map
        self.card = model_file.parse_card(metadata, path)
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
        columns, rows = input_size(self.card, source, m_per_px)
        inputs = network_inputs(resample(rgb, (columns, rows)), self.card.stride)
        classes, confidence, features = self._session.run(None, inputs)
        thumbnail = inputs["thumbnail"][0]
        observation = Observation(
            stamp=stamp,
            crop=self.crop,
            crop_risk=self.crop_risk,
            classes=np.ascontiguousarray(classes[:rows, :columns]),
            confidence=np.ascontiguousarray(confidence[:rows, :columns]),
            source_size=source,
            hold_reason=view_fault(thumbnail) or self._familiar.objection(features),
            fingerprint=zlib.crc32(thumbnail[::4].tobytes()) or 1,
        )
        if self.crop == FALLOW:
            return replace(observation, classes=np.sign(observation.classes) * np.uint8(WEED))
        return observation
