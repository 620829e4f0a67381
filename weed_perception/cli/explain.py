"""`explain`."""

from enum import Enum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from weed_perception.cli import options
from weed_perception.cli import species as species_commands


class Class(str, Enum):
    soil = "soil"
    crop = "crop"
    weed = "weed"


def explain(
    image: Annotated[Path, Argument(help="A photograph.")],
    out: options.Out,
    crop: options.Crop = None,
    model: options.Model = None,
    species: options.Species = None,
    classes: Annotated[
        list[Class] | None, Option("--class", help="By default, crop and weed.")
    ] = None,
    layer: Annotated[
        str | None, Option(help="By default the last; a wrong name lists them all.")
    ] = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Show where a segmenter found its evidence for a class, by Grad-CAM; or for a species
    model, which features spoke for its answer, by SHAP."""
    if species or options.task_of(model) == "species":
        species_commands.explain(image, species or str(model), out, force, json)
        return

    from contextlib import ExitStack

    from PIL import Image

    from weed_perception.formats.images import read_photo
    from weed_perception.formats.model_file import model_path
    from weed_perception.formats.results import as_json, result_file
    from weed_perception.settings import Settings

    rgb, path = read_photo(image), model_path(Settings().with_segmenter(crop, model))
    from weed_perception.learning.explain import grad_cam, painted
    from weed_perception.learning.model import Model

    opened, files = Model.read(path), {}
    with ExitStack() as stack:
        for name in dict.fromkeys(kind.value for kind in classes or (Class.crop, Class.weed)):
            heat, layer = grad_cam(opened, rgb, name, layer)
            if not heat.any():
                options.tell(f"note: {layer} shows no evidence of {name}")
            files[name] = str(file := out / f"{image.stem}-{name}-{layer}.png")
            Image.fromarray(painted(rgb, heat)).save(stack.enter_context(result_file(file, force)))
    print(as_json({"layer": layer, "files": files}) if json else "\n".join(files.values()))
