"""`train detector`."""

from enum import Enum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from weed_perception.cli import learning, options
from weed_perception.errors import InputError

_UNLABELLED_FRAMES = 1000
_SHIPPED_BASE = "sesame"


class Size(str, Enum):
    small = "small"
    paper = "paper"


class Recipe(str, Enum):
    supervised = "supervised"
    pseudo_labels = "pseudo-labels"
    generated = "generated"
    full = "full"


def detector(
    datasets: Annotated[
        list[Path], Argument(help="Photographs with boxes or masks. A test split is never used.")
    ],
    out: options.OutFile,
    unlabelled: learning.Unlabelled = None,
    crop: learning.CropName = None,
    val: learning.Val = None,
    minutes: learning.Minutes = None,
    steps: learning.Steps = None,
    size: Annotated[Size, Option(help="paper starts from ImageNet, and wants a GPU.")] = Size.small,
    recipe: Annotated[Recipe, Option(help="Each adds to the one before.")] = Recipe.supervised,
    base: Annotated[
        str | None,
        Option(help=f"A detector to start from, or '{learning.IMAGENET}' [{_SHIPPED_BASE}]."),
    ] = None,
    input_size: learning.InputSize = None,
    mm_per_pixel: learning.MmPerPixel = None,
    topic: options.Topics = None,
    classes: options.Classes = "",
    credit: learning.Credit = "",
    seed: learning.Seed = 0,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Train a detector, by default for 10 minutes, and export it as int8 ONNX with a report.

    After a kill, the same command carries on from its checkpoint.
    """
    from weed_perception.formats.model_file import named_model
    from weed_perception.learning.detector.material import LONGEST_SIDE_PX, BoxMaterial, crop_boxes
    from weed_perception.learning.material import gather, held, refuse_test_split
    from weed_perception.replay.picking import Frames

    name = learning.named_crop(crop, datasets)
    learning.check_place(out, force, with_report=True)

    from weed_perception.learning.budget import Budget
    from weed_perception.learning.model import Model
    from weed_perception.learning.risk import Division

    material, start = BoxMaterial(name, credit), None
    if base != learning.IMAGENET and (base or size == Size.small):
        start = Model.read(named_model(base or _SHIPPED_BASE, "detector"), ("detector",))
        if start.card.network != size:
            raise InputError(f"--base: {base} is of --size {start.card.network}")
        material.seen = start.seen
    gather(material, datasets, val, classes)
    if unlabelled:
        refuse_test_split(unlabelled)
        if recipe == Recipe.supervised:
            other = "--recipe pseudo-labels also trains on them"
            material.notes.append(f"unlabelled frames only become familiar ground; {other}")
        frames = Frames(unlabelled, tuple(topic or ()), material.notes)
        spread = frames.spread(_UNLABELLED_FRAMES)
        material.unlabelled = [held(rgb, input_size or LONGEST_SIDE_PX) for _, rgb in spread]
    if lacking := Division.of(material.val, crop_boxes).lacking:
        material.notes.append(
            f"the sprayer will not arm with this detector alone: label {lacking} more crop plants "
            "in other photographs, and give them as --val"
        )
    options.tell_notes(material.notes)

    from weed_perception.learning.detector import training  # slow, so it follows the checks
    from weed_perception.scoring.training_report import detector_page

    m_per_px = mm_per_pixel and mm_per_pixel / 1000
    job = training.DetectorJob(material, start, size.value, recipe.value, input_size, m_per_px)
    budget = learning.budget(minutes, steps, Budget(seconds=600))
    with learning.session(out, budget, seed, force) as session:
        if result := training.train_detector(job, session):
            model, sheet = result
            learning.deliver(model, out, force, json)
            learning.report(out, detector_page(model.card, recipe.value, material.notes, sheet))
