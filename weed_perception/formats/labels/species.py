"""Pictures of single plants, in a folder for each species."""

from dataclasses import dataclass
from pathlib import Path

from weed_perception.classes import UNKNOWN, species_key
from weed_perception.errors import InputError
from weed_perception.formats.labels.discovery import is_image, split_named, walk


@dataclass(frozen=True)
class Specimen:
    path: Path
    species: str
    split: str | None


def read_specimens(folder: Path) -> list[Specimen]:
    """Splits may lie above or below the species. A name is spelt as its first folder has it."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    specimens, spellings = [], {species_key(UNKNOWN): UNKNOWN}
    for path in filter(is_image, walk(folder)):
        parts = path.relative_to(folder).parts[:-1]
        names = [part for part in parts if not split_named([part]) and part.lower() != "images"]
        if not names:
            raise InputError(f"{path}: is in no species' folder")
        species = spellings.setdefault(species_key(names[0]), names[0])
        specimens.append(Specimen(path, species, split_named(parts)))
    if not specimens:
        raise InputError(f"{folder}: holds no photographs")
    return specimens
