"""Which engineered features spoke for a species, by SHAP."""

from collections import defaultdict

import numpy as np
import shap

from weed_perception.classes import Array
from weed_perception.species.features import feature_groups, features
from weed_perception.species.identifier import Identifier


def attributions(identifier: Identifier, picture: Array, species: str) -> dict[str, float]:
    """Shapley values of groups of like features, greatest first. They add up to the ensemble's
    probability for the species, less what it gives the training pictures' mean."""
    members = defaultdict(list)
    for index, name in enumerate(feature_groups()):
        members[name].append(index)
    group_of = np.array([list(members).index(name) for name in feature_groups()])
    own, column = features(picture), identifier.card.species.index(species)

    def probability(present: Array) -> Array:
        mixed = np.where(present[:, group_of] > 0, own, identifier.typical_features)
        return identifier.by_features(mixed)[:, column]

    np.random.seed(0)  # shap draws its coalitions from here
    explainer = shap.KernelExplainer(probability, np.zeros((1, len(members))))
    values = explainer.shap_values(np.ones(len(members)), nsamples=4000, l1_reg=False, silent=True)
    return dict(sorted(zip(members, values.tolist(), strict=True), key=lambda pair: -abs(pair[1])))
