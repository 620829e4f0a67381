"""Species left out of training, on `seedlings/test`."""

from collections.abc import Iterator
from pathlib import Path

from common import DATA, Row
from trained import MODELS, together

from support.cli import figures
from weed_perception.classes import UNKNOWN


def jobs() -> dict[str, tuple[object, ...]]:
    """Every fourth species in the alphabet, from the second."""
    for index, folder in enumerate(sorted((DATA / "seedlings/train").iterdir())):
        if index % 4 != 1 and not (link := MODELS / "nine" / folder.name).exists():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(folder)
    options = "--network", "--steps", 600, "--minutes", 6
    return {"nine-species": ("train", "species", MODELS / "nine", *options)}


def measure() -> Iterator[Row]:
    [model] = together(jobs()).values()
    results = figures("identify", DATA / "seedlings/test", "--model", model)["results"]
    groups: dict[str, list[bool]] = {}
    for result in results:
        name = Path(result["file"]).parent.name
        group = "The nine known species" if name in result["probabilities"] else f"{name}, left out"
        groups.setdefault(group, []).append(result["species"] == UNKNOWN)
    for group, unknown in groups.items():
        yield Row(f"{group}: called `unknown`", f"{sum(unknown)} of {len(unknown)}")
