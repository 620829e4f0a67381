"""A model for a new field, from a few labelled photographs and some unlabelled ones."""

from weed_perception.formats.model_file import ModelCard
from weed_perception.learning.batches import TILES, Example, Mixing, batch
from weed_perception.learning.course import Course
from weed_perception.learning.fitting import Pace
from weed_perception.learning.network import Network
from weed_perception.learning.scale import network_side
from weed_perception.learning.self_training import SelfTraining
from weed_perception.learning.training import Job

STEPS = 400
PACE = Pace(8e-4, 4e-4)


def self_training(job: Job, net: Network) -> tuple[Course, ModelCard]:
    [photos] = job.material.train
    side = job.side or network_side(photos)
    labelled = [Example.of(*pair, side) for pair in photos]
    batches = SelfTraining(net, labelled, job.material.unlabelled, side)
    return Course(batches, PACE), job.card(side)


def plain(job: Job, net: Network) -> tuple[Course, ModelCard]:
    """Fine-tuning on the labelled photographs alone, at the base's input size."""
    [photos] = job.material.train
    side = job.side or max(job.base.card.input_size)
    labelled = [Example.of(*pair, side) for pair in photos]
    sources, mixing = [(labelled, labelled)] * TILES, Mixing(paste_chance=0)
    return Course(lambda rng, _: batch(sources, rng, mixing), PACE), job.card(side)
