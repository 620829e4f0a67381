"""A model file: one ONNX graph whose metadata says what it is and proves that it is whole."""

import base64
import hashlib
import io
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from weed_perception.classes import Array
from weed_perception.errors import InputError
from weed_perception.settings import Settings, Share, crop_name, is_name, validated

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent.parent / "models"
CARD_KEY, FAMILIAR_KEY, WEIGHTS_KEY, SEAL_KEY = "card", "familiar", "weights", "seal"
SEEN_KEY = "seen"
_FOLDERS = {"segmenter": "", "detector": "detectors", "species": "species"}
_KINDS = {"segmenter": "segmenter", "detector": "detector", "species": "species model"}
_SEAL_MARK = b"weed_perception sha256 "
BLANK_SEAL = _SEAL_MARK + b"0" * 64


class CropRisk(BaseModel):
    """Crop called weed in the worst ordinary light, on photographs that shaped nothing.

    For a detector, both shares are that of the crop's boxes.
    """

    pixels: Share
    plants: Share
    light: str
    photographs: int


class Colour(BaseModel):
    """In Reinhard's l-alpha-beta space."""

    mean: tuple[float, float, float]
    spread: tuple[float, float, float]


class Architecture(BaseModel):
    network: str
    width: int | None = None
    blocks: tuple[str, ...] = ()


class ModelCard(Architecture):
    format_version: int = FORMAT_VERSION
    task: Literal["segmenter", "detector"] = "segmenter"
    classes: tuple[Literal["soil"], Literal["crop"], Literal["weed"]] = ("soil", "crop", "weed")
    crop: str
    input_size: tuple[int, int]
    """Width and height to which a frame of unknown ground scale is fitted."""
    stride: int = Field(ge=1)
    m_per_px: float | None = Field(None, gt=0)
    """Ground scale of the network's input."""
    weed_threshold: Share = 0.5
    colour: Colour | None = None
    """Typical of the training photographs."""
    recolours: bool = False
    """Whether the graph first gives each frame that colour."""
    training_data: str
    steps: int | None = None
    """Of the last training, where its seed and this number repeat it."""
    scores: dict[str, float] = {}
    crop_risk: CropRisk | None = None


def shipped(task: str = "segmenter") -> dict[str, Path]:
    return {path.stem: path for path in sorted((SHIPPED / _FOLDERS[task]).glob("*.onnx"))}


def named_model(name: str, task: str = "segmenter") -> Path:
    """A shipped model, or else a file."""
    known, path = shipped(task), Path(name)
    if crop_name(name) not in known and is_name(name) and not path.exists():
        raise InputError(f"{name}: is no file, and no shipped {_KINDS[task]}: {', '.join(known)}")
    return known.get(crop_name(name), path)


def model_path(settings: Settings) -> Path:
    if path := settings.model or shipped().get(settings.crop or ""):
        return path
    if settings.crop in shipped("detector"):
        raise InputError(
            f"crop: {settings.crop} has a shipped detector, but this needs a segmenter"
        )
    cause = f"no model is shipped for '{settings.crop}'" if settings.crop else "no crop is named"
    crops = ", ".join(sorted(shipped() | shipped("detector")))
    raise InputError(f"crop: {cause}; name one of {crops}, or give a model")


def _names_segmenter(settings: Settings) -> bool:
    return bool(settings.model) or settings.crop in shipped()


def detector_path(settings: Settings) -> Path | None:
    """The one that is named, or else that of a crop for which no segmenter is shipped."""
    if settings.detector:
        return named_model(settings.detector, "detector")
    return None if _names_segmenter(settings) else shipped("detector").get(settings.crop or "")


def sprays_by_boxes(settings: Settings) -> bool:
    return not _names_segmenter(settings) and detector_path(settings) is not None


def sealed(content: bytes) -> bytes:
    """Fill in the checksum of a serialised model that holds `BLANK_SEAL`."""
    return content.replace(BLANK_SEAL, _SEAL_MARK + hashlib.sha256(content).hexdigest().encode())


def read_sealed(path: Path) -> bytes:
    """A flipped bit in the weights would still load and run, so the checksum comes first."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    start = content.rfind(_SEAL_MARK)
    if start < 0:
        raise InputError(f"{path}: damaged, or not a weed_perception model")
    if sealed(content[:start] + BLANK_SEAL + content[start + len(BLANK_SEAL) :]) != content:
        raise InputError(f"{path}: damaged: its checksum does not match")
    return content


def task_of(path: Path) -> str:
    """What a file is for, without the cost of loading it. Its card is JSON near its end."""
    return re.findall(rb'"format_version":\d+,"task":"(\w+)"', read_sealed(path))[-1].decode()


def card_fields(metadata: Mapping[str, str], path: Path, *tasks: str) -> dict[str, Any]:
    card = json.loads(metadata[CARD_KEY])
    if card["format_version"] > FORMAT_VERSION:
        raise InputError(f"{path}: format {card['format_version']} needs a newer weed_perception")
    if card["task"] not in tasks:
        found = _KINDS.get(card["task"], card["task"])
        raise InputError(f"{path}: is a {found}, where a {_KINDS[tasks[0]]} is needed")
    return card


def parse_card(metadata: Mapping[str, str], path: Path, *tasks: str) -> ModelCard:
    return validated(ModelCard, card_fields(metadata, path, *tasks), path)


def seal_fields(card: BaseModel) -> dict[str, str]:
    """Metadata for a graph whose bytes will go through `sealed`."""
    return {CARD_KEY: card.model_dump_json(), SEAL_KEY: BLANK_SEAL.decode()}


def pack_arrays(arrays: Mapping[str, Array]) -> str:
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)  # type: ignore[arg-type]
    return base64.b64encode(buffer.getvalue()).decode()


def unpack_arrays(text: str) -> dict[str, Array]:
    return dict(np.load(io.BytesIO(base64.b64decode(text)), allow_pickle=False))
