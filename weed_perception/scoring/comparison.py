"""Whether one model beats another on the same photographs."""

from typing import Any

import numpy as np
from scipy import stats


def compare_paired(first: list[float], second: list[float]) -> dict[str, Any]:
    """Statistics of `second - first`. Those that need a spread are None where there is none."""
    differences = np.subtract(second, first)
    mean = float(differences.mean())
    figures = {
        "photographs": len(differences),
        "better": int((differences > 0).sum()),
        "worse": int((differences < 0).sum()),
        "mean_difference": mean,
    }
    if len(differences) < 2 or np.ptp(differences) < 1e-12:
        return figures | dict.fromkeys(("t", "p", "cohens_d", "interval_95"))
    test = stats.ttest_rel(second, first)
    return figures | {
        "t": float(test.statistic),
        "p": float(test.pvalue),
        "cohens_d": mean / float(differences.std(ddof=1)),
        "interval_95": [float(bound) for bound in test.confidence_interval(0.95)],
    }
