"""The paper's tables 2 to 5 and 7, and its confusion matrix, from cross-validation."""

import numpy as np

from weed_perception.learning.species.comparison import FOLDS, Trial
from weed_perception.learning.species.training import Trained
from weed_perception.scoring.page import number, percent
from weed_perception.scoring.species import SpeciesScore
from weed_perception.scoring.training_report import Section, TrainingPage

_MEASURES = "accuracy", "precision", "recall", "f1"


def species_page(trained: Trained) -> TrainingPage:
    card, comparison = trained.card, trained.comparison

    def score(trial: Trial) -> SpeciesScore:
        return SpeciesScore(card.species, comparison.labels, trial.probabilities)

    def measures(trial: Trial) -> list[str]:
        return [percent(score(trial).figures()[name]) for name in _MEASURES]

    selections = [
        [name, str(t.features), percent(comparison.accuracy(t)), number(t.training_s, 1)]
        for name, t in comparison.selections.items()
    ]
    classifiers = [
        [name, *measures(t), number(t.ms_a_picture)] for name, t in comparison.classifiers.items()
    ]
    ensembles = [[name, *measures(t)] for name, t in comparison.ensembles.items()]
    columns = comparison.classifiers | {"stacking": comparison.ensembles["stacking"]}
    f1 = np.transpose([score(trial).by_species()[2] for trial in columns.values()])
    by_species = [[name, *map(percent, row)] for name, row in zip(card.species, f1, strict=True)]
    stacked, headings = score(columns["stacking"]), [name.title() for name in _MEASURES]
    folds = (
        f"The tables are from {FOLDS}-fold cross-validation, with selection, augmentation and "
        "SMOTE inside each fold. Precision, recall and F1 are means over species."
    )
    facts = [["selection", card.selection], *([k, percent(v)] for k, v in card.scores.items())]
    sections = [
        Section("The model", folds, [["Figure", "Value"], *facts]),
        Section(
            "Feature selection",
            "Each with the SVM.",
            [["Features", "Count", "Accuracy", "Training, s"], *selections],
        ),
        Section(
            "Classifiers",
            "Times are without the features, in batches.",
            [["Classifier", *headings, "ms a picture"], *classifiers],
        ),
        Section("Ensembles", rows=[["Ensemble", *headings], *ensembles]),
        Section("F1 by species", rows=[["Species", *columns], *by_species]),
        *stacked.confusion_sections(),
    ]
    return TrainingPage("Training: species", trained.notes, sections)
