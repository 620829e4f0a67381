"""What `train segmenter` and `adapt` share: teach a network a course, and finish it as a model."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from numpy.random import Generator

from weed_perception.classes import FALLOW
from weed_perception.errors import InputError
from weed_perception.formats.model_file import Architecture, ModelCard
from weed_perception.learning.batches import ANY_FIELD, TILES, Batch, Example, Mixing, batch
from weed_perception.learning.budget import Budget
from weed_perception.learning.checkpoint import Checkpoint
from weed_perception.learning.colour import typical_colour
from weed_perception.learning.compact import BACKBONE
from weed_perception.learning.deployed import Deployed, network
from weed_perception.learning.finishing import finish
from weed_perception.learning.fitting import Course, Session, fit, rank
from weed_perception.learning.material import Material
from weed_perception.learning.model import Model
from weed_perception.learning.network import STRIDE, Network
from weed_perception.learning.scale import network_side
from weed_perception.simulation.drawn import DRAWN_CROP, draw_field
from weed_perception.vision.segmenter import fitted

_DRAWN_SEEDS = range(1_000_000, 1_000_060)  # far from those that people give `simulate`
_FAMILIAR_SEEDS = range(1_000_100, 1_000_300)


@dataclass(frozen=True)
class Job:
    """Training starts from `base`, or with `fresh` only borrows its familiarity stem."""

    material: Material
    base: Model
    budget: Budget
    fresh: Architecture | None = None
    side: int | None = None
    m_per_px: float | None = None
    seed: int = 0
    with_drawn: bool = False

    def card(self, side: int) -> ModelCard:
        material, base = self.material, self.base.card
        rows, columns = fitted(material.photos[0], side).shape[:2]
        credit = material.credit or f"{len(material.photos)} photographs of {material.crop}"
        architecture = self.fresh or base
        return ModelCard(
            **{name: getattr(architecture, name) for name in Architecture.model_fields},
            crop=material.crop,
            input_size=(columns, rows),
            stride=STRIDE,
            m_per_px=self.m_per_px and self.m_per_px * material.long_side_px / side,
            colour=typical_colour(material.photos),
            training_data=credit
            if self.fresh
            else f"{credit}; from a model of {base.training_data}",
        )


Method = Callable[[Job, Network], tuple[Course, ModelCard]]


def supervised(job: Job, net: Network) -> tuple[Course, ModelCard]:
    """Each data set gives an equal share of the tiles. Several make a model for any field."""
    side = job.side or network_side([pair for photos in job.material.train for pair in photos])
    sets = [[Example.of(*pair, side) for pair in photos] for photos in job.material.train]
    fields = (draw_field(seed, 0.72, 0.48, 60) for seed in _DRAWN_SEEDS if job.with_drawn)
    # They are half as long again as the simulated camera's view.
    drawn = [Example.of(field.rgb, field.labels, side * 3 // 2) for field in fields]
    mixing = ANY_FIELD if len(sets) > 1 else Mixing()

    def batches(rng: Generator, _: float) -> Batch:
        pairs = rng.integers(len(sets), size=(TILES - bool(drawn), 2))
        sources = [(sets[ground], sets[donor]) for ground, donor in pairs]
        return batch(sources + [(drawn, drawn)] * bool(drawn), rng, mixing)

    return Course(batches), job.card(side)


def serves_the_simulation(crop: str) -> bool:
    return crop in (DRAWN_CROP, FALLOW)


def train(
    job: Job, method: Method, checkpoint: Path, force: bool, progress: Callable[[float], object]
) -> Model | None:
    """Under `torchrun`, only the first process gets the model."""
    torch.manual_seed(job.seed)
    deployed = Deployed(job.base)
    try:
        net = network(job.fresh, imagenet=True) if job.fresh else deployed.net
    except (OSError, RuntimeError) as error:
        raise InputError(f"cannot fetch {BACKBONE} from huggingface.co: {error}") from None
    course, card = method(job, net)
    budget = job.budget
    options = card, job.base.card, job.seed, method.__name__, budget.seconds, budget.steps
    digest = hashlib.sha256(f"{job.material.digest()}{options}".encode()).hexdigest()
    fit(net, course, Session(budget, job.seed, progress, Checkpoint(checkpoint, digest, force)))
    if rank():
        return None
    if not all(tensor.isfinite().all() for tensor in net.state_dict().values()):
        raise InputError("training diverged; check the labels, or try another --seed")
    card.steps = None if budget.hurried else budget.step
    deployed.use(net, card)
    seeds = _FAMILIAR_SEEDS if job.with_drawn else ()
    drawn = [draw_field(seed, 0.36, 0.48, weeds_per_m2=seed % 80).rgb for seed in seeds]
    return finish(deployed, card, job.material, drawn, job.seed)
