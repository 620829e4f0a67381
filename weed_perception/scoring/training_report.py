"""What the page beside a newly trained model shows."""

from dataclasses import dataclass, field

from weed_perception.classes import Array
from weed_perception.formats.model_file import ModelCard
from weed_perception.scoring.page import number, percent


@dataclass(frozen=True)
class Section:
    """The first of `rows` holds the headings."""

    title: str
    text: str = ""
    rows: list[list[str]] = field(default_factory=list)
    picture: Array | None = None


@dataclass(frozen=True)
class TrainingPage:
    name: str
    notes: list[str]
    sections: list[Section]


def detector_page(
    card: ModelCard, recipe: str, notes: list[str], sheet: Array | None
) -> TrainingPage:
    facts = {
        "size and recipe": f"{card.network}, {recipe}",
        "trained on": card.training_data,
        "input": "{}×{}".format(*card.input_size),
        **{name: number(value) for name, value in card.scores.items()},
        "weed threshold": number(card.weed_threshold, 2),
        "crop boxes called weed": percent(card.crop_risk.pixels if card.crop_risk else None),
    }
    samples = (
        "This recipe generates no images; --recipe generated and full do."
        if sheet is None
        else "Real tiles; the images that training draws from them; images drawn from pure noise."
    )
    rows = [["Figure", "Value"], *map(list, facts.items())]
    sections = [
        Section("The model", "Scores are on held-out photographs.", rows),
        Section("Generated samples", samples, picture=sheet),
    ]
    return TrainingPage(f"Training: {card.crop} detector", notes, sections)
