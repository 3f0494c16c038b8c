import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def make_mixed_table():
    """Return a factory of tables with every feature type, missing values and singleton values."""

    def make_table(seed=0, row_count=40, class_count=3):
        random = np.random.default_rng(seed)
        labels = random.permutation(np.arange(row_count) % class_count)

        def replace_one_row(default, outlier):
            return np.where(np.arange(row_count) == random.integers(row_count), outlier, default)

        X = pd.DataFrame(
            {
                "size": random.normal(labels),
                "colour": np.array(list("rgbyk"))[labels + random.integers(3, size=row_count)],
                "flag": (random.random(row_count) < 0.3).astype(float),
                "nearly a flag": replace_one_row(random.integers(2, size=row_count), 7),
                "rare flag": replace_one_row(0, 1),
                "nearly constant": replace_one_row(0.1, 0.7),
                "rare category": replace_one_row("usual", "rare"),
                "identifier": [f"row {row}" for row in range(row_count)],
                "one class only": np.where(labels == 0, random.normal(size=row_count), np.nan),
                "sparse": np.where(
                    random.random(row_count) < 0.1, random.normal(size=row_count), np.nan
                ),
            },
            index=np.arange(row_count) + 100,
        )
        is_missing = random.random((row_count, 3)) < 0.15
        X[X.columns[:3]] = X[X.columns[:3]].mask(is_missing)
        return X, np.array(list("abc"))[labels]

    return make_table
