"""Options and steps that `train` and `adapt` share."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from weed_perception.classes import FALLOW
from weed_perception.cli import options
from weed_perception.errors import InputError

if TYPE_CHECKING:
    from weed_perception.learning.budget import Budget
    from weed_perception.learning.model import Model
    from weed_perception.learning.training import Job, Method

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
Credit = Annotated[str, Option(help="Who made the data, and its terms, for the model's card.")]


def budget(minutes: float | None, steps: int | None, default: "Budget") -> "Budget":
    if minutes is None and steps is None:
        return default
    return type(default)(60 * minutes if minutes else math.inf, steps)


def check_place(out: Path, force: bool) -> None:
    """Fail now, not after training, if the model could not be written."""
    from weed_perception.formats.results import refuse_to_replace

    if out.is_dir():
        raise InputError(f"{out}: is a folder, not a file")
    refuse_to_replace(out, force)
    out.absolute().parent.mkdir(parents=True, exist_ok=True)


def run_job(job: "Job", method: "Method", out: Path, force: bool, json: bool) -> None:
    from weed_perception.learning.training import train

    checkpoint = out.with_name(f"{out.name}.checkpoint")
    if checkpoint.exists():
        options.tell(f"found {checkpoint}")
    with options.progress("training") as report:
        model = train(job, method, checkpoint, force, lambda done: report(done, 1))
    if model:
        deliver(model, out, force, json)
        checkpoint.unlink(missing_ok=True)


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
