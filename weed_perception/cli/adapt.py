"""`adapt`."""

from enum import Enum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from weed_perception.cli import learning, options
from weed_perception.errors import InputError

_UNLABELLED_FRAMES = 40
_SECONDS = 130.0  # leaves room in three minutes to load, export and check


class Method(str, Enum):
    self_training = "self-training"
    paper = "paper"
    plain = "plain"


def adapt(
    out: options.OutFile,
    dataset: Annotated[
        Path | None, Argument(help="Labelled photographs, such as `label`'s, corrected.")
    ] = None,
    image: Annotated[list[Path] | None, Option(help="A labelled photograph.")] = None,
    mask: Annotated[list[Path] | None, Option(help="Its mask or LabelMe file.")] = None,
    unlabelled: learning.Unlabelled = None,
    check: Annotated[
        Path | None, Option(help="Other labelled photographs, for the threshold and crop risk.")
    ] = None,
    crop: Annotated[
        str | None, Option(help="The crop's name; by default, that of the file to write.")
    ] = None,
    base: Annotated[
        str | None,
        Option(
            "--base",
            "--model",
            help="A shipped crop or model file to start from; by default the crop's, or fallow.",
        ),
    ] = None,
    method: Method = Method.self_training,
    minutes: learning.Minutes = None,
    steps: learning.Steps = None,
    input_size: learning.InputSize = None,
    mm_per_pixel: learning.MmPerPixel = None,
    topic: options.Topics = None,
    classes: options.Classes = "",
    credit: learning.Credit = "",
    seed: learning.Seed = 0,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Make a model for a new field from one labelled photograph, or several.

    Given only --base and --check, it measures that model without training it.
    """
    from weed_perception.classes import FALLOW
    from weed_perception.formats.labels.dataset import read_pair
    from weed_perception.formats.labels.names import ClassMap
    from weed_perception.formats.model_file import named_model, shipped
    from weed_perception.learning.material import Material, held, photos_in
    from weed_perception.replay.picking import Frames
    from weed_perception.settings import crop_name

    images, masks = image or [], mask or []
    if len(images) != len(masks):
        raise InputError("--image and --mask: give them in pairs")
    if not (dataset or images or (base and check)):
        raise InputError("give labelled photographs: a data set, or --image and --mask")
    name = crop_name(crop or out.stem)
    learning.check_place(out, force)

    from weed_perception.learning import risk
    from weed_perception.learning.budget import Budget
    from weed_perception.learning.model import Model

    own = name if crop and name in shipped() else FALLOW
    start = Model.read(named_model(base or own))
    if not (dataset or images):
        if crop and name != start.card.crop:
            raise InputError(f"{base}: the model is for {start.card.crop}, not {name}")
        name = start.card.crop
    if not name or (name == FALLOW and not crop):
        # A fallow model arms unchecked and sprays every plant, so it is made only when asked for.
        raise InputError("--crop: name the crop, or fallow for a model that sprays every plant")
    material = Material(name, credit, seen=start.seen)
    photos = [read_pair(*pair, ClassMap(classes, name)) for pair in zip(images, masks, strict=True)]
    found = photos_in(dataset, ClassMap(classes, name), material.notes) if dataset else []
    if photos := photos + [photo for photo in found if photo.split in (None, "train")]:
        material.add_training(photos, dataset or masks[0])
    elif dataset:
        raise InputError(f"{dataset}: has no train split")
    material.look_for_duplicates([photo for photo in found if photo.split == "test"])
    material.add_val([photo for photo in found if photo.split == "val" and not check])
    if check:
        checks = photos_in(check, ClassMap(classes, name), material.notes)
        material.add_val([photo for photo in checks if photo.split != "test"])
    if unlabelled:
        frames = Frames(unlabelled, tuple(topic or ()), material.notes)
        material.unlabelled = [held(rgb) for _, rgb in frames.spread(_UNLABELLED_FRAMES)]
    options.tell_notes(material.notes + risk.advice(name, material.val))
    if not photos:
        learning.deliver(risk.checked(start, material.val), out, force, json)
        return

    from weed_perception.learning import adaptation, paper_adaptation  # slow, so after the checks
    from weed_perception.learning.training import Job, train

    teach, default = {
        Method.self_training: (adaptation.self_training, Budget(_SECONDS, adaptation.STEPS)),
        Method.plain: (adaptation.plain, Budget(_SECONDS, adaptation.STEPS)),
        Method.paper: (paper_adaptation.paper, Budget(steps=paper_adaptation.STEPS)),
    }[method]
    job = Job(material, start, None, input_size, mm_per_pixel and mm_per_pixel / 1000)
    with learning.session(out, learning.budget(minutes, steps, default), seed, force) as session:
        if model := train(job, teach, session):
            learning.deliver(model, out, force, json)
