"""A finished run's folder as a field summary, and advice into its report."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from weed_perception.advice import advisor
from weed_perception.advice.field import FieldSummary, Means
from weed_perception.errors import InputError
from weed_perception.formats.images import read_photo
from weed_perception.formats.results import ADVICE, WEED_SHEET, WEEDIEST, as_json, result_file
from weed_perception.scoring.page import rendered
from weed_perception.settings import from_parameters
from weed_perception.species.identifier import Identifier
from weed_perception.species.picture import SIDE_PX

_SECTION = re.compile(r'<section id="advice">.*</section>\s*|(?=</body>)', re.DOTALL)


def _dimensions(path: Path) -> dict[str, float | None]:
    means = Means()
    if path.exists():  # `simulate` keeps no frames
        with path.open() as lines:
            for line in lines:
                means.add(json.loads(line)["fractal_dimension"])
    return means.values()


def summarise(folder: Path, species_model: str | None) -> FieldSummary:
    try:
        summary = json.loads((folder / "summary.json").read_text())
        crop, cover = summary["model"]["crop"], summary["cover"]
        width = from_parameters(summary["settings"]).boom.width
        driven, sprayed = width * summary.get("distance", 0), summary.get("sprayed_m2", 0)
        dimensions = _dimensions(folder / "frames.jsonl")
    except (OSError, ValueError, KeyError, TypeError):
        cause = "is not the folder of one finished run; of a batch, name one of its inner folders"
        raise InputError(f"{folder}: {cause}") from None
    identifier, counts, pictures = Identifier(species_model), Counter[str](), []
    if (folder / WEED_SHEET).exists():
        weeds = read_photo(folder / WEED_SHEET).reshape(-1, SIDE_PX, SIDE_PX, 3)
        counts.update(identifier.identify(weed).species for weed in weeds)
    if (folder / WEEDIEST).exists():
        pictures = np.hsplit(read_photo(folder / WEEDIEST), 2)
    return FieldSummary(crop, dict(counts), cover, dimensions, driven, sprayed, pictures=pictures)


def add_to_run(folder: Path, advice: dict[str, Any]) -> None:
    """It replaces any earlier advice."""
    values = {"advice": advice, "lines": advisor.field_lines(advice), "caution": advisor.CAUTION}
    section = rendered("advice.html", values | {"amount_text": advisor.amount_text})
    page = _SECTION.sub(lambda _: section, (folder / "report.html").read_text("utf-8"), count=1)
    with (
        result_file(folder / "report.html", True) as report,
        result_file(folder / ADVICE, True) as data,
    ):
        report.write_text(page, "utf-8")
        data.write_text(as_json(advice))
