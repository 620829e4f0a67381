"""`train species`: from folders of pictures to a model file and the paper's tables."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import onnx
import torch

from weed_perception.classes import Array
from weed_perception.formats import model_file
from weed_perception.learning.fitting import Session, fit, rank
from weed_perception.learning.species import graph
from weed_perception.learning.species.calibration import fit_novelty, fit_stack
from weed_perception.learning.species.comparison import Comparison, Rows, Trial, compare
from weed_perception.learning.species.members import STACKED, Members
from weed_perception.learning.species.network import SpeciesLesson
from weed_perception.learning.species.specimens import MIN_A_SPECIES, Specimens, augmented
from weed_perception.settings import Inference
from weed_perception.species.card import ENSEMBLE_KEY, SpeciesCard
from weed_perception.species.ensemble import Part
from weed_perception.species.features import features
from weed_perception.species.picture import network_input
from weed_perception.vision.runtime import open_session

_WHOLE_COST = 25  # of the comparison and the ensemble, in times that of the features


@dataclass
class Trained:
    graph: onnx.ModelProto
    card: SpeciesCard
    parts: dict[str, Part]
    comparison: Comparison
    notes: list[str] = field(default_factory=list)

    def metadata(self) -> dict[str, str]:
        arrays = {k: v for name, part in self.parts.items() for k, v in part.arrays(name).items()}
        return {ENSEMBLE_KEY: model_file.pack_arrays(arrays)} | model_file.seal_fields(self.card)


def train_network(specimens: Specimens, session: Session) -> onnx.ModelProto | None:
    """Under `torchrun`, only the first process gets the graph."""
    torch.manual_seed(session.seed)
    lesson = SpeciesLesson(specimens)
    fit(lesson, session.for_job(specimens.digest()))
    return None if rank() else graph.network_graph(lesson.net)


def _compared(specimens: Specimens, share: float) -> Array:
    """The pictures that there is time to cross-validate on. The held-out ones are among them."""
    chosen = specimens.held_out
    for label in range(len(specimens.species)):
        own = np.flatnonzero(specimens.labels == label)
        count = min(max(round(share * len(own)), MIN_A_SPECIES), len(own))
        chosen[own[np.linspace(0, len(own) - 1, count).round().astype(int)]] = True
    return chosen


def train_species(
    specimens: Specimens,
    network: onnx.ModelProto | None,
    credit: str,
    seconds: float,
    seed: int,
    progress: Callable[[float], object],
) -> Trained:
    start, rng, labels = time.monotonic(), np.random.default_rng(seed), specimens.labels
    versions = [[features(picture) for picture in specimens.pictures]]
    share = min(seconds / (_WHOLE_COST * (time.monotonic() - start)), 1)
    if share == 1:
        versions.append([features(augmented(p, rng, turning=False)) for p in specimens.pictures])
    rows, chosen = Rows(np.array(versions), labels), _compared(specimens, share)
    comparison = compare(Rows(rows.features[:, chosen], labels[chosen]), seed, progress)
    members = Members.fit(STACKED, comparison.best_selection, *rows.training(labels >= 0), seed)
    parts: dict[str, Part] = {
        "selection": members.selection,
        "svm": members.fitted["svm"],
        "stack": fit_stack(comparison.of(*STACKED), labels[chosen]),
    }
    stacked = comparison.ensembles["stacking"]
    scores = {"cross_validated_accuracy": comparison.accuracy(stacked)}
    held, embeddings = specimens.held_out, None
    if network:
        session = open_session(network.SerializeToString(), Inference())
        answers = (session.run(None, {"image": network_input(p)}) for p in specimens.pictures)
        probabilities, embeddings = map(np.vstack, zip(*answers, strict=True))
        both = [stacked.probabilities[held[chosen]], probabilities[held]]
        parts["pool"] = pool = fit_stack(both, labels[held])
        on_held = Comparison(labels[held])
        for name, found in zip(("stacking", "network", "both"), (*both, pool(both)), strict=True):
            scores[f"held_out_accuracy_of_{name}"] = on_held.accuracy(Trial(found))
    parts |= fit_novelty(rows.features[0], embeddings, labels, held)
    card = SpeciesCard(
        species=specimens.species,
        selection=comparison.best_selection,
        has_network=bool(network),
        training_data=credit or f"{len(labels)} pictures",
        scores=scores,
    )
    hurried = f"for want of time, the tables rest on {chosen.sum()} pictures, with no augmentation"
    whole = graph.whole_graph(members, len(specimens.species), network)
    return Trained(whole, card, parts, comparison, [hurried] * (share < 1))
