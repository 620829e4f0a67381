"""The paper's selections and classifiers, fitted on one fold or on everything."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from imblearn.over_sampling import SMOTE
from lightgbm import LGBMClassifier
from sklearn.decomposition import PCA
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.feature_selection import RFE, mutual_info_classif
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from weed_perception.classes import Array
from weed_perception.species.ensemble import Selection, Svm

SELECTIONS = "all features", "PCA", "mutual information", "RFE"
STACKED = "forest", "xgboost", "lightgbm", "svm"
_KEPT_SHARE = 0.5
_RANKING_ROWS = 1500


def fit_selection(name: str, features: Array, labels: Array, seed: int) -> Selection:
    everything = np.eye(features.shape[1], dtype=np.float32)
    plain = Selection(features.mean(0), features.std(0) + 1e-3, everything)
    scaled, kept = plain(features), round(_KEPT_SHARE * len(everything))
    some = np.random.default_rng(seed).permutation(len(labels))[:_RANKING_ROWS]
    match name:
        case "PCA":
            matrix = PCA(0.95).fit(scaled).components_.T
        case "mutual information":
            merit = mutual_info_classif(scaled[some], labels[some], random_state=seed)
            matrix = everything[:, merit.argsort()[-kept:]]
        case "RFE":
            forest = RandomForestClassifier(30, n_jobs=-1, random_state=seed)
            ranking = RFE(forest, n_features_to_select=kept, step=0.17)
            matrix = everything[:, ranking.fit(scaled[some], labels[some]).support_]
        case _:
            matrix = everything
    return Selection(plain.mean, plain.spread, matrix)


def balanced(selected: Array, labels: Array, seed: int) -> tuple[Array, Array]:
    """SMOTE, up to the size of the median species."""
    counts = np.bincount(labels)
    wanted = dict(enumerate(counts.clip(int(np.median(counts))).tolist()))
    smote = SMOTE(sampling_strategy=wanted, k_neighbors=3, random_state=seed)
    return smote.fit_resample(selected, labels)


def fit_svm(selected: Array, labels: Array) -> Svm:
    gamma = 0.5 / selected.var(0).sum()
    machine = SVC(C=10, gamma=gamma).fit(selected, labels)
    count, vectors = len(machine.classes_), machine.support_vectors_.astype(np.float16)
    # libsvm keeps, for a vector of species i, a weight against each other species j in turn.
    sign = -1 if count == 2 else 1  # scikit-learn turns a lone pair round
    weights, offsets = np.zeros((len(vectors), count, count)), np.zeros((count, count))
    for own, rows in enumerate(np.split(np.arange(len(vectors)), machine.n_support_.cumsum()[:-1])):
        others = np.delete(np.arange(count), own)
        weights[rows[:, None], own, others] = np.abs(machine.dual_coef_[:, rows].T)
    offsets[np.triu_indices(count, 1)] = sign * machine.intercept_
    lengths = (vectors.astype(np.float32) ** 2).sum(1)
    flat = weights.reshape(len(vectors), -1).astype(np.float32)
    return Svm(vectors, lengths, flat, offsets - offsets.T, np.array(gamma))


def _trees(name: str, seed: int) -> Any:
    shared = {"n_jobs": -1, "random_state": seed}
    boosted = shared | {"n_estimators": 80, "colsample_bytree": 0.15, "max_bin": 31}
    return {
        "forest": RandomForestClassifier(50, min_samples_leaf=3, max_leaf_nodes=250, **shared),
        "xgboost": XGBClassifier(max_depth=3, learning_rate=0.25, **boosted),
        "lightgbm": LGBMClassifier(
            num_leaves=12,
            learning_rate=0.15,
            min_child_samples=8,
            extra_trees=True,
            verbose=-1,
            **boosted,
        ),
        "bagging": BaggingClassifier(
            DecisionTreeClassifier(), 20, max_features=0.12, random_state=seed
        ),
    }[name]


@dataclass(frozen=True)
class Members:
    """Classifiers by name, behind the selection that they were fitted on."""

    selection: Selection
    fitted: dict[str, Any]
    seconds: dict[str, float]

    @classmethod
    def fit(
        cls, names: tuple[str, ...], selecting: str, features: Array, labels: Array, seed: int
    ) -> "Members":
        """All that is learnt, selection and resampling included, comes from these rows alone."""
        selection = fit_selection(selecting, features, labels, seed)
        rows, fitted, seconds = balanced(selection(features), labels, seed), {}, {}
        for name in names:
            start = time.perf_counter()
            fitted[name] = fit_svm(*rows) if name == "svm" else _trees(name, seed).fit(*rows)
            seconds[name] = time.perf_counter() - start
        return cls(selection, fitted, seconds)

    def probabilities(self, name: str, features: Array) -> Array:
        member = self.fitted[name]
        return (member if name == "svm" else member.predict_proba)(self.selection(features))
