"""`train` and `export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from weed_perception.cli import options

app = Typer()
train = Typer(help="Make a model file from labelled data.", rich_markup_mode=None)
app.add_typer(train, name="train")


@train.command()
def segmenter(
    dataset: Annotated[Path, Argument(help="Labelled photographs. A test split is never read.")],
    out: options.OutFile,
    crop: Annotated[
        str | None, Option(help="The crop's name; by default, the data set's folder's.")
    ] = None,
    val: Annotated[
        Path | None, Option(help="Photographs that set the threshold and crop risk.")
    ] = None,
    minutes: Annotated[float, Option(min=0.01, max=10_000, help="How long to train.")] = 10.0,
    mm_per_pixel: Annotated[
        float | None, Option(min=0.01, max=100, help="The photographs' ground scale.")
    ] = None,
    classes: options.Classes = "",
    credit: Annotated[
        str, Option(help="Who made the data, and its terms, for the model's card.")
    ] = "",
    seed: Annotated[int, Option(min=0)] = 0,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Train the compact network and export it as int8 ONNX."""
    from weed_perception.formats.results import result_file
    from weed_perception.learning.material import gather

    with result_file(out, force) as path:
        material = gather(dataset, val, crop, classes, mm_per_pixel and mm_per_pixel / 1000, credit)
        for note in material.notes:
            options.tell(f"note: {note}")
        from weed_perception.learning.training import train_segmenter

        with options.progress("training") as report:
            card = train_segmenter(material, path, 60 * minutes, seed, lambda done: report(done, 1))
    if json:
        print(card.model_dump_json(indent=2))
        return
    risk = (
        f"{card.crop_risk.pixels:.2%} ({card.crop_risk.light})" if card.crop_risk else "unmeasured"
    )
    scores = "".join(f", {name} {value:.3f}" for name, value in card.scores.items())
    print(f"{out}: crop {card.crop}, crop risk {risk}{scores}")


@app.command()
def export(
    out: options.OutFile,
    crop: options.Crop = None,
    model: options.Model = None,
    force: options.Force = False,
) -> None:
    """Write a model in floating point, for GPUs: TensorRT does not take its int8."""
    from weed_perception.formats.model_file import model_path
    from weed_perception.formats.results import result_file
    from weed_perception.learning.export import as_float
    from weed_perception.settings import Settings

    with result_file(out, force) as path:
        path.write_bytes(as_float(model_path(Settings().with_segmenter(crop, model))))
    print(out)
