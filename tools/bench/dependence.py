"""`dependence_table` against a loop of SciPy's tests over the classes and pairs of features."""

import itertools
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

from nbcode._typing import Labels
from nbcode.dependence import dependence_table
from tools.bench.timing import peak_bytes, race

# The numbers of rows, features and text features, and the fraction of values that are missing.
CASES = [
    (200, 10, 0, 0.0),
    (1_000, 20, 10, 0.1),
    (500, 150, 0, 0.0),
    (100_000, 50, 0, 0.0),
    (100_000, 50, 25, 0.1),
    (100_000, 50, 50, 0.0),
]


def generate_table(
    row_count: int, feature_count: int, text_count: int, missing_rate: float
) -> tuple[pd.DataFrame, Labels]:
    """Return correlated features, of which the first `text_count` are text, and two classes."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(row_count, feature_count)) + rng.normal(size=(row_count, 1)) / 2
    X = pd.DataFrame(values)
    for column in range(text_count):
        X[column] = np.array(list("abcdef"))[np.digitize(values[:, column], [-2, -1, 0, 1, 2])]
    return X.mask(rng.random(X.shape) < missing_rate), rng.integers(2, size=row_count)


def run_scipy_tests(X: pd.DataFrame, y: Labels) -> list[float]:
    """Return the p-values of Spearman, Kruskal-Wallis or chi-square tests, by class and pair."""
    is_text = [not pd.api.types.is_numeric_dtype(dtype) for dtype in X.dtypes]
    encoded = [
        pd.factorize(X[name])[0] if is_coded else X[name].to_numpy()
        for name, is_coded in zip(X, is_text, strict=True)
    ]
    p_values = []
    for label in np.unique(y):
        values = [column[y == label] for column in encoded]
        is_present = X[y == label].notna().to_numpy().T.copy()
        for i, j in itertools.combinations(range(len(values)), 2):
            has_both = is_present[i] & is_present[j]
            a, b = values[i][has_both], values[j][has_both]
            if is_text[j]:  # the text columns come first
                result = stats.chi2_contingency(stats.contingency.crosstab(a, b).count)
            elif is_text[i]:
                result = stats.kruskal(*(b[a == category] for category in pd.unique(a)))
            else:
                result = stats.spearmanr(a, b)
            p_values.append(result.pvalue)
    return p_values


def measure() -> list[dict[str, object]]:
    results: list[dict[str, object]] = []
    for row_count, feature_count, text_count, missing_rate in CASES:
        X, y = generate_table(row_count, feature_count, text_count, missing_rate)
        job = partial(dependence_table, X, y)
        seconds, scipy_seconds = race(job, partial(run_scipy_tests, X, y))
        results.append(
            {
                "rows": row_count,
                "columns": feature_count,
                "text_columns": text_count,
                "missing": missing_rate,
                "seconds": seconds,
                "scipy_seconds": scipy_seconds,
                "speedup": scipy_seconds / seconds,
                "peak_megabytes": peak_bytes(job) / 1e6,
            }
        )
    return results
