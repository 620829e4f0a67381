"""What `train segmenter` and `adapt` share: teach a network a course, and finish it as a model."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from numpy.random import Generator

from weed_perception.classes import FALLOW
from weed_perception.formats.model_file import Architecture, ModelCard
from weed_perception.learning import risk
from weed_perception.learning.batches import ANY_FIELD, TILES, Batch, Example, Mixing, batch
from weed_perception.learning.colour import typical_colour
from weed_perception.learning.course import Course, SegmenterLesson
from weed_perception.learning.deployed import Deployed, network
from weed_perception.learning.finishing import finish
from weed_perception.learning.fitting import Session, fit, rank
from weed_perception.learning.material import Material
from weed_perception.learning.model import Model
from weed_perception.learning.network import STRIDE, Network
from weed_perception.learning.scale import network_side
from weed_perception.simulation.drawn import DRAWN_CROP, draw_field

_DRAWN_SEEDS = range(1_000_000, 1_000_060)  # far from those that people give `simulate`
_FAMILIAR_SEEDS = range(1_000_100, 1_000_300)


@dataclass(frozen=True)
class Job:
    """Training starts from `base`, or with `fresh` only borrows its familiarity stem."""

    material: Material
    base: Model
    fresh: Architecture | None = None
    side: int | None = None
    m_per_px: float | None = None
    with_drawn: bool = False

    def card(self, side: int) -> ModelCard:
        architecture, base = self.fresh or self.base.card, None if self.fresh else self.base
        card = self.material.card(architecture, side, STRIDE, self.m_per_px, base)
        return card.model_copy(update={"colour": typical_colour(self.material.photos)})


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


def train(job: Job, method: Method, session: Session) -> Model | None:
    """Under `torchrun`, only the first process gets the model."""
    torch.manual_seed(session.seed)
    deployed, material = Deployed(job.base), job.material
    net = network(job.fresh, imagenet=True) if job.fresh else deployed.net
    course, card = method(job, net)
    description = material.digest(), card, job.base.card, method.__name__
    fit(SegmenterLesson(net, course), session.for_job(*description))
    if rank():
        return None
    card.steps = session.budget.repeatable_steps
    deployed.use(net, card)
    seeds = _FAMILIAR_SEEDS if job.with_drawn else ()
    drawn = [draw_field(seed, 0.36, 0.48, weeds_per_m2=seed % 80).rgb for seed in seeds]
    return risk.measured(finish(deployed, card, material, drawn, session.seed), material.val)
