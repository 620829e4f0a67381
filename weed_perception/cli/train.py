"""`train` and `export`."""

from enum import Enum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from weed_perception.cli import learning, options
from weed_perception.errors import InputError

app = Typer(help="Make a model file from labelled data.", rich_markup_mode=None)


class Network(str, Enum):
    compact = "compact"
    ahff = "ahff"
    unet = "unet"


class Block(str, Enum):
    perb = "perb"
    hmfb = "hmfb"
    afeb = "afeb"


@app.command()
def segmenter(
    datasets: Annotated[
        list[Path], Argument(help="Labelled photographs. A test split never shapes the model.")
    ],
    out: options.OutFile,
    crop: learning.CropName = None,
    val: learning.Val = None,
    minutes: learning.Minutes = None,
    steps: learning.Steps = None,
    base: Annotated[
        str | None,
        Option(help=f"A shipped crop or model file to start from, or '{learning.IMAGENET}'."),
    ] = None,
    network: Network = Network.compact,
    width: Annotated[
        int | None, Option(min=2, max=64, help="Channels of ahff's or unet's first stage [64].")
    ] = None,
    without: Annotated[list[Block] | None, Option(help="Leave a block out of ahff.")] = None,
    input_size: learning.InputSize = None,
    mm_per_pixel: learning.MmPerPixel = None,
    classes: options.Classes = "",
    credit: learning.Credit = "",
    seed: learning.Seed = 0,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Train a segmenter, by default for 10 minutes, and export it as int8 ONNX.

    After a kill, the same command carries on from its checkpoint.
    """
    from weed_perception.classes import FALLOW
    from weed_perception.formats.model_file import Architecture, named_model
    from weed_perception.learning.material import Material, gather

    fresh = Architecture(network="compact") if base == learning.IMAGENET else None
    if network != Network.compact:
        if base:
            raise InputError(
                f"--base: {network.value} starts untrained; a base brings its own network"
            )
        blocks = [b.value for b in Block if network == Network.ahff and b not in (without or [])]
        fresh = Architecture(network=network.value, width=width or 64, blocks=tuple(blocks))
    elif width or without:
        raise InputError("--width and --without: go with --network ahff or unet")
    crop = learning.named_crop(crop, datasets)
    learning.check_place(out, force)

    from weed_perception.learning import risk
    from weed_perception.learning.budget import Budget
    from weed_perception.learning.model import Model

    start = Model.read(named_model(base if base and not fresh else FALLOW))
    material = Material(crop, credit) if fresh else Material(crop, credit, seen=start.seen)
    gather(material, datasets, val, classes)
    options.tell_notes(material.notes + risk.advice(crop, material.val))

    from weed_perception.learning import training  # slow, so it follows the checks

    m_per_px = mm_per_pixel and mm_per_pixel / 1000
    job = training.Job(
        material, start, fresh, input_size, m_per_px, training.serves_the_simulation(crop)
    )
    budget = learning.budget(minutes, steps, Budget(seconds=600))
    with learning.session(out, budget, seed, force) as session:
        if model := training.train(job, training.supervised, session):
            learning.deliver(model, out, force, json)


def export(
    out: options.OutFile,
    crop: options.Crop = None,
    model: options.Model = None,
    detector: options.Detector = None,
    force: options.Force = False,
) -> None:
    """Write a model in floating point, for GPUs: TensorRT does not take its int8."""
    from weed_perception.formats.model_file import model_path, named_model
    from weed_perception.formats.results import result_file
    from weed_perception.learning.export import in_float
    from weed_perception.learning.model import Model
    from weed_perception.settings import Settings

    if detector:
        source = Model.read(named_model(detector, "detector"), ("detector",))
    else:
        source = Model.read(model_path(Settings().with_segmenter(crop, model)))
    with result_file(out, force) as path:
        in_float(source).write(path)
    print(out)
