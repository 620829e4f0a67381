"""`identify`, and what `evaluate` and `explain` do with a species model."""

from contextlib import ExitStack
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
            sure = plant.probability and f"{plant.probability:.1%}"
            print(f"{file}: {plant.species} ({sure or 'nearest ' + plant.nearest})")
    if json and results:
        print(as_json({"results": results, "unreadable": unreadable}))
    raise Exit(2 if unreadable else 0)


def suits(dataset: Path) -> bool:
    """Whether this has folders of several species that the shipped model knows."""
    from weed_perception.classes import species_key
    from weed_perception.species.identifier import Identifier

    folders = {species_key(path.name) for depth in ("*/", "*/*/") for path in dataset.glob(depth)}
    return len(folders & set(map(species_key, Identifier().card.species))) > 1


def evaluate(
    dataset: Path, model: str | None, split: str | None, out: Path | None, force: bool, json: bool
) -> None:
    from weed_perception.formats.results import as_json, result_folder
    from weed_perception.replay.species_evaluation import evaluate_species
    from weed_perception.scoring.page import number, write_page
    from weed_perception.scoring.training_report import Section
    from weed_perception.species.identifier import Identifier

    with ExitStack() as stack:
        folder = stack.enter_context(result_folder(out, force)) if out else None
        with options.progress("pictures") as report:
            figures, score = evaluate_species(Identifier(model), dataset, split, report)
        rows = [
            [k.replace("_", " "), number(v)] for k, v in figures.items() if isinstance(v, float)
        ]
        if folder:
            sections = [Section("Figures", rows=[["Figure", "Value"], *rows])]
            sections += score.confusion_sections() if score else []
            page = {
                "name": f"Evaluation: {dataset.name}",
                "notes": figures["notes"],
                "sections": sections,
            }
            (folder / "summary.json").write_text(as_json(figures))
            write_page(folder / "report.html", "sections.html", page)
    options.tell_notes(figures["notes"])
    print(as_json(figures) if json else "\n".join(f"{name:32}{cell:>14}" for name, cell in rows))


def explain(image: Path, model: str, out: Path, force: bool, json: bool) -> None:
    from weed_perception.formats.images import read_photo
    from weed_perception.formats.results import as_json, result_file
    from weed_perception.species.identifier import Identifier
    from weed_perception.species.picture import prepared

    identifier, picture = Identifier(model), prepared(read_photo(image))
    plant, file = identifier.identify(picture), out / f"{image.stem}-shap.json"
    with result_file(file, force) as path:
        from weed_perception.learning.species.attribution import attributions

        values = attributions(identifier, picture, plant.nearest)
        result = {"species": plant.species, "explained": plant.nearest, "attributions": values}
        path.write_text(as_json(result))
    lines = [f"{value:+.3f}  {name}" for name, value in [*values.items()][:10]]
    heading = f"{plant.species}; what moved the features' probability of {plant.nearest}:"
    print(
        as_json(result | {"file": str(file)}) if json else "\n".join([heading, *lines, str(file)])
    )
