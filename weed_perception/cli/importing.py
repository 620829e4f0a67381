"""`import`."""

import math
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from weed_perception.classes import CLASS_NAMES
from weed_perception.cli import learning, options
from weed_perception.errors import InputError

_FRAMES = 200


def _three(option: str, text: str) -> list[float]:
    try:
        values = [float(part) for part in text.split(",")]
    except ValueError:
        values = []
    if len(values) not in (1, 3) or not all(map(math.isfinite, values)):
        raise InputError(f"{option}: '{text}' is not one number, or three with commas")
    return values * (3 // len(values))


def import_model(
    source: Annotated[Path, Argument(metavar="ONNX", help="Your own three-class segmenter.")],
    out: options.OutFile,
    crop: Annotated[str, Option(help="The crop that it knows.")],
    photos: Annotated[
        Path, Option(help="The fields that it may be trusted on: a folder, video or bag.")
    ],
    check: Annotated[
        Path | None,
        Option(help="Labelled photographs that it was not trained on, for the crop risk."),
    ] = None,
    order: Annotated[str, Option(help="Its output channels.")] = ",".join(CLASS_NAMES),
    mean: Annotated[str, Option(help="It takes (pixel / 255 - mean) / std.")] = "0",
    std: str = "1",
    bgr: Annotated[bool, Option("--bgr", help="It takes blue first.")] = False,
    input_size: Annotated[
        int | None, Option(min=64, max=2048, help="The long side, if it takes any size.")
    ] = None,
    topic: options.Topics = None,
    classes: options.Classes = "",
    credit: learning.Credit = "",
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Make a model file of your own ONNX segmenter."""
    from weed_perception.formats.labels.names import ClassMap
    from weed_perception.learning.material import Material, held, photos_in
    from weed_perception.replay.picking import Frames
    from weed_perception.settings import crop_name

    if not (name := crop_name(crop)):
        raise InputError("--crop: name the crop")
    channels = [ClassMap(crop=name).lookup(word) for word in order.split(",")]
    if len(channels) != 3 or set(channels) != {0, 1, 2}:
        raise InputError(f"--order: '{order}' is not soil, crop and weed in some order")
    means, spreads = _three("--mean", mean), _three("--std", std)
    if min(spreads) <= 0:
        raise InputError("--std: must be above 0")
    learning.check_place(out, force)
    material = Material(name)
    frames = [
        held(rgb) for _, rgb in Frames(photos, tuple(topic or ()), material.notes).spread(_FRAMES)
    ]
    if check:
        checks = photos_in(check, ClassMap(classes, name), material.notes)
        material.add_val([photo for photo in checks if photo.split != "test"])

    from weed_perception.learning import importing, risk  # slow, so it follows the checks

    options.tell_notes(material.notes + risk.advice(name, material.val))
    convention = importing.Convention([*map(channels.index, range(3))], means, spreads, bgr)
    model = importing.imported(source, convention, name, frames, input_size, credit)
    learning.deliver(risk.measured(model, material.val), out, force, json)
