"""What a species model's file says of itself."""

from typing import Literal

from pydantic import BaseModel, Field

from weed_perception.formats.model_file import FORMAT_VERSION
from weed_perception.species import features

ENSEMBLE_KEY = "ensemble"
TREES = "forest", "xgboost", "lightgbm"  # the graph's outputs, before any network's


class SpeciesCard(BaseModel):
    format_version: int = FORMAT_VERSION
    task: Literal["species"] = "species"
    features: Literal[1] = features.VERSION
    species: list[str] = Field(min_length=2)
    selection: str
    has_network: bool
    training_data: str
    scores: dict[str, float] = {}
