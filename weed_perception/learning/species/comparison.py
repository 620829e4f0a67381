"""Cross-validation of every selection, classifier and ensemble."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from sklearn.model_selection import StratifiedKFold

from weed_perception.classes import Array
from weed_perception.learning.species.calibration import fit_stack
from weed_perception.learning.species.members import SELECTIONS, STACKED, Members

FOLDS = 5


@dataclass(frozen=True)
class Rows:
    """`features` is (versions, pictures, features): as taken, and then any augmented copies."""

    features: Array
    labels: Array

    def training(self, pictures: Array, augmented: bool = True) -> tuple[Array, Array]:
        """A picture's copies go wherever it goes, so that none is tested against itself."""
        versions = self.features[: None if augmented else 1, pictures]
        return np.vstack([*versions]), np.tile(self.labels[pictures], len(versions))

    def folds(self, seed: int) -> list[tuple[Array, Array]]:
        splitter = StratifiedKFold(FOLDS, shuffle=True, random_state=seed)
        return list(splitter.split(self.labels, self.labels))


@dataclass
class Trial:
    """`probabilities` are for each picture, from the folds that did not train on it."""

    probabilities: Array
    features: int = 0
    training_s: float = 0.0
    ms_a_picture: float = 0.0


@dataclass
class Comparison:
    labels: Array
    selections: dict[str, Trial] = field(default_factory=dict)
    classifiers: dict[str, Trial] = field(default_factory=dict)
    ensembles: dict[str, Trial] = field(default_factory=dict)

    def accuracy(self, trial: Trial) -> float:
        return float(np.mean(trial.probabilities.argmax(1) == self.labels))

    @property
    def best_selection(self) -> str:
        return max(self.selections, key=lambda name: self.accuracy(self.selections[name]))

    def of(self, *names: str) -> list[Array]:
        return [self.classifiers[name].probabilities for name in names]


def compare(rows: Rows, seed: int, progress: Callable[[float], object]) -> Comparison:
    result, folds = Comparison(rows.labels), rows.folds(seed)
    shape = len(rows.labels), rows.labels.max() + 1
    for number, selecting in enumerate(SELECTIONS):
        trial = result.selections[selecting] = Trial(np.zeros(shape))
        for train, test in folds:
            start = time.perf_counter()
            members = Members.fit(("svm",), selecting, *rows.training(train, False), seed)
            trial.training_s += (time.perf_counter() - start) / FOLDS
            trial.probabilities[test] = members.probabilities("svm", rows.features[0, test])
            trial.features = members.selection.matrix.shape[1]
        progress(0.1 * (number + 1))

    trials = {name: Trial(np.zeros(shape)) for name in (*STACKED, "bagging")}
    for number, (train, test) in enumerate(folds):
        members = Members.fit((*trials,), result.best_selection, *rows.training(train), seed)
        for name, trial in trials.items():
            start = time.perf_counter()
            trial.probabilities[test] = members.probabilities(name, rows.features[0, test])
            trial.ms_a_picture += 1000 * (time.perf_counter() - start) / shape[0]
            trial.training_s += members.seconds[name] / FOLDS
        progress(0.4 + 0.6 * (number + 1) / FOLDS)
    result.ensembles["bagging (decision trees)"] = trials.pop("bagging")
    result.classifiers = trials

    voters = np.array(result.of("forest", "svm", "lightgbm"))
    votes = np.eye(shape[1])[voters.argmax(2)].sum(0) + voters.mean(0)  # which breaks ties
    result.ensembles["hard voting (forest, svm, lightgbm)"] = Trial(votes / (len(voters) + 1))
    soft = np.mean(result.of("forest", "xgboost", "lightgbm"), 0)
    result.ensembles["soft voting (forest, xgboost, lightgbm)"] = Trial(soft)
    stacked = result.ensembles["stacking"] = Trial(np.zeros(shape))
    for train, test in folds:
        stack = fit_stack([p[train] for p in result.of(*STACKED)], rows.labels[train])
        stacked.probabilities[test] = stack([p[test] for p in result.of(*STACKED)])
    return result
