"""`identify`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit

from weed_perception.cli import options
from weed_perception.errors import InputError


def identify(
    images: Annotated[list[Path], Argument(help="Pictures of one plant each, or folders of them.")],
    model: options.SpeciesModel = None,
    json: options.Json = False,
) -> None:
    """Name each plant's species, or call it unknown."""
    from weed_perception.classes import UNKNOWN
    from weed_perception.formats.images import read_photo
    from weed_perception.formats.labels.discovery import is_image, walk
    from weed_perception.formats.results import as_json
    from weed_perception.species.identifier import Identifier

    files = []
    for path in images:
        if not (found := [*filter(is_image, walk(path))] if path.is_dir() else [path]):
            raise InputError(f"{path}: holds no photographs")
        files += found
    identifier, results, unreadable = Identifier(model), list[dict[str, Any]](), []
    for file in files:
        try:
            plant = identifier.identify(read_photo(file))
        except InputError as error:
            options.tell(f"error: {error}")
            unreadable.append({"file": str(file), "cause": str(error)})
            continue
        named = {"species": plant.species, "probability": plant.probability}
        results.append({"file": str(file), **named, "nearest": plant.nearest, **vars(plant)})
        if not json:
            doubt = (
                f"nearest {plant.nearest}"
                if plant.species == UNKNOWN
                else f"{plant.probability:.1%}"
            )
            print(f"{file}: {plant.species} ({doubt})")
    if json and results:
        print(as_json({"results": results, "unreadable": unreadable}))
    raise Exit(2 if unreadable else 0)
