"""Species against labels."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from weed_perception.classes import Array
from weed_perception.scoring.page import percent
from weed_perception.scoring.training_report import Section

_BINS, _PAIRS = 10, 5


@dataclass(frozen=True)
class SpeciesScore:
    """`labels` index `species`, and `probabilities` has a row for each."""

    species: list[str]
    labels: Array
    probabilities: Array

    @property
    def confusion(self) -> Array:
        count = len(self.species)
        pairs = self.labels * count + self.probabilities.argmax(1)
        return np.bincount(pairs, minlength=count**2).reshape(count, count)

    def by_species(self) -> tuple[Array, Array, Array]:
        """Precision, recall and F1."""
        matrix = self.confusion
        right, called, true = matrix.diagonal(), matrix.sum(0), matrix.sum(1)
        return right / called.clip(1), right / true.clip(1), 2 * right / (called + true).clip(1)

    def figures(self) -> dict[str, float]:
        """`calibration_error` is the mean gap between confidence and accuracy, over ten bins."""
        right, sure = self.probabilities.argmax(1) == self.labels, self.probabilities.max(1)
        gaps = np.bincount((sure * _BINS).astype(int).clip(0, _BINS - 1), right - sure)
        means = (float(values[np.unique(self.labels)].mean()) for values in self.by_species())
        return {
            "accuracy": float(right.mean()),
            **dict(zip(("precision", "recall", "f1"), means, strict=True)),
            "calibration_error": float(np.abs(gaps).sum() / len(right)),
        }

    def confusion_sections(self) -> list[Section]:
        matrix, names = self.confusion, self.species
        rows = [
            [f"{i + 1} {names[i]}", *(str(n or "") for n in row)] for i, row in enumerate(matrix)
        ]
        rates = {
            f"{names[a]} and {names[b]}": (matrix[a, b] + matrix[b, a]) / matrix[[a, b]].sum()
            for a, b in combinations(range(len(names)), 2)
            if matrix[a, b] or matrix[b, a]
        }
        worst = [[pair, percent(rates[pair])] for pair in sorted(rates, key=lambda p: -rates[p])]
        headings = ["", *(str(i + 1) for i in range(len(names)))]
        return [
            Section("Confusion matrix", "Rows are true, and columns called.", [headings, *rows]),
            Section("Most confused pairs", rows=[["Pair", "Of their pictures"], *worst[:_PAIRS]]),
        ]
