"""A model file: one ONNX graph whose metadata says what it is and proves that it is whole."""

import base64
import hashlib
import io
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from weed_perception.classes import Array
from weed_perception.errors import InputError
from weed_perception.settings import Settings, Share, validated

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent.parent / "models"
CARD_KEY, FAMILIAR_KEY, WEIGHTS_KEY, SEAL_KEY = "card", "familiar", "weights", "seal"
SEEN_KEY = "seen"
_SEAL_MARK = b"weed_perception sha256 "
BLANK_SEAL = _SEAL_MARK + b"0" * 64


class CropRisk(BaseModel):
    """Crop called weed in the worst ordinary light, on photographs that shaped nothing."""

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
    task: Literal["segmenter"] = "segmenter"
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


def shipped_crops() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.onnx"))


def model_path(settings: Settings) -> Path:
    if settings.model:
        return settings.model
    if settings.crop in shipped_crops():
        return SHIPPED / f"{settings.crop}.onnx"
    cause = f"no model is shipped for '{settings.crop}'" if settings.crop else "no crop is named"
    raise InputError(f"crop: {cause}; name one of {', '.join(shipped_crops())}, or give a model")


def named_model(name: str) -> Path:
    """A shipped crop's model, or else a file."""
    return SHIPPED / f"{name}.onnx" if name in shipped_crops() else Path(name)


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


def parse_card(metadata: Mapping[str, str], path: Path) -> ModelCard:
    card = json.loads(metadata[CARD_KEY])
    if card["format_version"] > FORMAT_VERSION:
        raise InputError(f"{path}: format {card['format_version']} needs a newer weed_perception")
    return validated(ModelCard, card, path)


def pack_arrays(arrays: Mapping[str, Array]) -> str:
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)  # type: ignore[arg-type]
    return base64.b64encode(buffer.getvalue()).decode()


def unpack_arrays(text: str) -> dict[str, Array]:
    return dict(np.load(io.BytesIO(base64.b64decode(text)), allow_pickle=False))
