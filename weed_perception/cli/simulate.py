"""`simulate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from weed_perception.cli import options
from weed_perception.cli.run import describe_drive
from weed_perception.errors import InputError


def simulate(
    out: options.Out,
    photos: Annotated[Path | None, Option(help="Labelled photographs to lay end to end.")] = None,
    crop: options.Crop = None,
    model: options.Model = None,
    config: options.Config = None,
    classes: options.Classes = "",
    speed: Annotated[float, Option(help="Metres a second.")] = 1.0,
    seed: Annotated[int, Option(min=0, help="Draws the field and the sensors' noise.")] = 0,
    length: Annotated[float, Option(min=0.5, max=200, help="Metres of drawn field.")] = 6.0,
    condition: Annotated[
        list[str] | None, Option(help="NAME=VALUE, such as radius=3, rtk=true or exposure=0.002.")
    ] = None,
    record: Annotated[Path | None, Option(help="A new folder in which to record a bag.")] = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Drive the live nodes over a field whose truth is known, and score the spray."""
    from weed_perception.formats.labels.names import ClassMap
    from weed_perception.formats.results import as_json, remove, result_folder
    from weed_perception.nodes import simulator
    from weed_perception.settings import load_settings, validated
    from weed_perception.simulation.drawn import DRAWN_CROP, draw_field
    from weed_perception.simulation.drive import Conditions
    from weed_perception.simulation.field import photo_field
    from weed_perception.simulation.scenario import Scenario

    settings = load_settings(config).with_segmenter(crop, model)
    if not (settings.crop or settings.model):
        settings = settings.with_segmenter(DRAWN_CROP, None)  # no real crop is at stake
    if not all("=" in pair for pair in condition or []):
        raise InputError("--condition: needs NAME=VALUE")
    given = dict(pair.split("=", 1) for pair in condition or [])
    conditions = validated(Conditions, {"speed": speed, **given}, "simulate")
    with result_folder(out, force) as folder:
        if photos:
            field = photo_field(photos, ClassMap(classes, settings.crop))
        else:
            field = draw_field(seed, length, max(settings.boom.width, 0.48))
        scenario = Scenario(field, settings, conditions, seed)
        if force and record and (record / "metadata.yaml").exists():
            remove(record)
        with options.progress("driving") as report:
            log = simulator.simulate(scenario, record, lambda share: report(share, 1))
        summary = log.write(folder, photos.name if photos else f"drawn field {seed}")
    print(as_json(summary)) if json else describe_drive(summary, out)
