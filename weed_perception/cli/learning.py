"""Options and steps that `train` and `adapt` share."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from weed_perception.classes import FALLOW
from weed_perception.cli import options
from weed_perception.errors import InputError

if TYPE_CHECKING:
    from weed_perception.learning.budget import Budget
    from weed_perception.learning.fitting import Session
    from weed_perception.learning.model import Model
    from weed_perception.scoring.training_report import TrainingPage

IMAGENET = "imagenet"

Minutes = Annotated[float | None, Option(min=0.01, max=10_000, help="The longest time to train.")]
Steps = Annotated[int | None, Option(min=1, help="Train this many steps, which a seed repeats.")]
Seed = Annotated[int, Option(min=0, max=2**32)]
MmPerPixel = Annotated[
    float | None, Option(min=0.01, max=100, help="The photographs' ground scale.")
]
InputSize = Annotated[
    int | None,
    Option(min=192, max=2048, help="The network's long side; by default, to suit the plants."),
]
CropName = Annotated[
    str | None, Option("--crop", help="The crop's name; by default, the data set's folder's.")
]
Val = Annotated[Path | None, Option(help="Photographs that set the threshold and crop risk.")]
Unlabelled = Annotated[Path | None, Option(help="More of the same field: a folder, video or bag.")]
Credit = Annotated[str, Option(help="Who made the data, and its terms, for the model's card.")]


def budget(minutes: float | None, steps: int | None, default: "Budget") -> "Budget":
    if minutes is None and steps is None:
        return default
    return type(default)(60 * minutes if minutes else math.inf, steps)


def named_crop(crop: str | None, datasets: list[Path]) -> str:
    from weed_perception.settings import crop_name

    place = datasets[0].resolve()
    names = (p.name for p in (place, *place.parents) if p.name.lower() not in ("train", "images"))
    if not (name := crop_name(crop or (next(names) if len(datasets) == 1 else ""))):
        raise InputError("--crop: name the crop")
    return name


def _report_of(out: Path) -> Path:
    return out.with_suffix(".report.html")


def check_place(out: Path, force: bool, with_report: bool = False) -> None:
    """Fail now, not after training, if the model could not be written."""
    from weed_perception.formats.results import check_file

    for path in (out, _report_of(out)) if with_report else (out,):
        check_file(path, force)
    out.absolute().parent.mkdir(parents=True, exist_ok=True)


@contextmanager
def session(out: Path, budget: "Budget", seed: int, force: bool) -> Iterator["Session"]:
    """Training with progress and a checkpoint, which goes once the block has delivered."""
    from weed_perception.learning.checkpoint import Checkpoint
    from weed_perception.learning.fitting import Session, rank

    path = out.with_name(f"{out.name}.checkpoint")
    if path.exists():
        options.tell(f"found {path}")
    with options.progress("training") as show:
        yield Session(budget, seed, lambda done: show(done, 1), Checkpoint(path, force=force))
    if not rank():
        path.unlink(missing_ok=True)


def report(out: Path, page: "TrainingPage") -> None:
    from weed_perception.formats.results import result_file
    from weed_perception.scoring.page import write_page

    with result_file(_report_of(out), force=True) as path:
        write_page(path, "sections.html", vars(page))
    options.tell(f"report {_report_of(out)}")


def deliver(model: "Model", out: Path, force: bool, json: bool) -> None:
    from weed_perception.formats.results import result_file
    from weed_perception.settings import Safety
    from weed_perception.spraying.interlocks import model_objection

    with result_file(out, force) as path:
        model.write(path)
    card, risk = model.card, model.card.crop_risk
    if risk and (objection := model_objection(card.crop, risk.pixels, Safety())):
        options.tell_notes([f"the sprayer will not arm: {objection}"])
    measure = f"{risk.pixels:.2%} ({risk.light})" if risk else "unmeasured"
    facts = [
        f"crop {card.crop}",
        *[f"crop risk {measure}"] * (card.crop != FALLOW),
        *(f"{name} {value:.3f}" for name, value in card.scores.items()),
        *[f"{card.steps} steps"] * bool(card.steps),
    ]
    print(card.model_dump_json(indent=2) if json else f"{out}: {', '.join(facts)}")
