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
    detector: options.Detector = None,
    config: options.Config = None,
    classes: options.Classes = "",
    speed: Annotated[float, Option(help="Metres a second.")] = 1.0,
    seed: Annotated[int, Option(min=0, help="Draws the field and the sensors' noise.")] = 0,
    length: Annotated[float, Option(min=0.5, max=200, help="Metres of drawn field.")] = 6.0,
    condition: Annotated[
        list[str] | None, Option(help="NAME=VALUE, such as radius=3, or with --gazebo bumps=0.01.")
    ] = None,
    record: Annotated[Path | None, Option(help="A new folder in which to record a bag.")] = None,
    gazebo: Annotated[bool, Option("--gazebo", help="Drive a wheeled robot in Gazebo.")] = False,
    gui: Annotated[bool, Option("--gui", help="Open Gazebo's window.")] = False,
    export: Annotated[Path | None, Option(help="A new folder for labelled Gazebo frames.")] = None,
    world: Annotated[Path | None, Option(help="A new folder for the Gazebo world.")] = None,
    launched: Annotated[bool, Option("--launched", hidden=True)] = False,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Drive the live nodes over a field whose truth is known, and score the spray."""
    from weed_perception.formats.description import load_settings
    from weed_perception.formats.labels.names import ClassMap
    from weed_perception.formats.results import as_json, remove, result_folder
    from weed_perception.nodes import simulator
    from weed_perception.nodes.gazebo_drive import GazeboRequest
    from weed_perception.settings import validated
    from weed_perception.simulation.description import for_simulation
    from weed_perception.simulation.drawn import draw_field
    from weed_perception.simulation.drive import Conditions
    from weed_perception.simulation.field import photo_field
    from weed_perception.simulation.gazebo.conditions import GazeboConditions
    from weed_perception.simulation.scenario import Scenario

    settings = load_settings(config).with_segmenter(crop, model).with_named(detector=detector)
    settings = for_simulation(settings)
    if not all("=" in pair for pair in condition or []):
        raise InputError("--condition: needs NAME=VALUE")
    given = {"speed": speed, **dict(pair.split("=", 1) for pair in condition or [])}
    request = None
    if gazebo:
        chosen = validated(GazeboConditions, given, "simulate --gazebo")
        request = GazeboRequest(settings, chosen, seed, record, export, world, gui, launched)
        request.check(bool(photos))
    elif gui or export or world or launched:
        raise InputError("--gui, --export and --world need --gazebo")
    else:
        conditions = validated(Conditions, given, "simulate")
    name = photos.name if photos else f"drawn field {seed}"
    with result_folder(out, force) as folder, options.progress("driving") as report:
        field = photo_field(photos, ClassMap(classes, settings.crop)) if photos else None
        if force and record and not launched and (record / "metadata.yaml").exists():
            remove(record)
        if request:
            summary = request.run(field or length, name, folder, lambda share: report(share, 1))
        else:
            field = field or draw_field(seed, length, max(settings.boom.width, 0.48))
            scenario = Scenario(field, settings, conditions, seed)
            log = simulator.simulate(scenario, record, lambda share: report(share, 1))
            summary = log.write(folder, {"input": name}, scenario.truth, scenario.ground_photo())
    if json:
        print(as_json(summary))
        return
    describe_drive(summary, out)
    if request and request.conditions.video:
        print(f"video        {out / 'overlay.mp4'}")
