"""The CPU time of `count_witnesses`, from a small table to a million rows."""

from functools import partial

import numpy as np

from nbcode import count_witnesses
from tools.bench.timing import cpu_seconds

# The numbers of rows, features and classes.
SIZES = [(1_000, 10, 2), (100_000, 200, 2), (1_000_000, 50, 2), (1_000_000, 50, 5)]


def measure() -> list[dict[str, object]]:
    results: list[dict[str, object]] = []
    for row_count, feature_count, class_count in SIZES:
        random = np.random.default_rng(0)
        y = random.integers(class_count, size=row_count)
        X = random.normal(size=(row_count, feature_count)) + random.normal(y / 2)[:, None]
        X[:, ::2] = np.exp(X[:, ::2])  # half are skewed, and so are not fitted as Gaussians
        seconds = cpu_seconds(partial(count_witnesses, X, y))
        results.append(
            {
                "rows": row_count,
                "columns": feature_count,
                "classes": class_count,
                "cpu_seconds": seconds,
            }
        )
    return results
