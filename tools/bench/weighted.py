"""The cost of fitting: three models on the sixty small tables, and the weighted model at scale."""

import itertools
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from tqdm import tqdm

from chapters.support.studies import contest, panel
from nbcode import WeightedNaiveBayes
from nbcode._typing import Labels, Matrix
from tools.bench.timing import cpu_seconds, peak_bytes

FEATURE_COUNT = 50
# The numbers of rows, of classes, and of bins that make each feature categorical (0 for none).
SIZES = [(row_count, 2, 0) for row_count in (1_000, 10_000, 30_000, 100_000)]
SIZES += [(100_000, 5, 0), (100_000, 2, 40)]
WIDE_ROW_COUNT, WIDE_FEATURE_COUNT, WIDE_BIN_COUNT = 3_000, 100, 36


def measure() -> list[dict[str, object]]:
    return [*_time_small_tables(), *_time_large_tables(), *_time_wide_tables()]


def _time_small_tables() -> Iterator[dict[str, object]]:
    """Time one fit to each table's first training set. Other rivals have their own records."""
    for name in tqdm(panel.ALL_SIXTY):
        X, y, splits = panel.task(name)
        train = splits[0][0][0]
        for key in (contest.NAIVE, panel.WEIGHTED, panel.LOGISTIC):
            seconds = cpu_seconds(partial(panel.models()[key].fit, X.iloc[train], y.iloc[train]))
            yield {"table": name, "model": key, "rows": len(train), "cpu_seconds": seconds}


def _time_large_tables() -> Iterator[dict[str, object]]:
    for row_count, class_count, bin_count in SIZES:
        fit = partial(
            WeightedNaiveBayes().fit,
            *_simulate_data(row_count, FEATURE_COUNT, class_count, bin_count),
        )
        yield {
            "table": f"simulated, {class_count} classes"
            + f", {bin_count} levels" * bool(bin_count),
            "model": panel.WEIGHTED,
            "rows": row_count,
            "cpu_seconds": cpu_seconds(fit),
            "peak_megabytes": peak_bytes(fit) / 1e6,
        }


def _time_wide_tables() -> Iterator[dict[str, object]]:
    """Time the weighted model and the baseline on many features of many categories."""
    shape = f"{WIDE_FEATURE_COUNT} columns of {WIDE_BIN_COUNT} levels"
    for class_count, key in itertools.product((2, 4), (panel.WEIGHTED, panel.LOGISTIC)):
        X, y = _simulate_data(WIDE_ROW_COUNT, WIDE_FEATURE_COUNT, class_count, WIDE_BIN_COUNT)
        yield {
            "table": f"wide, {class_count} classes, {shape}",
            "model": key,
            "rows": WIDE_ROW_COUNT,
            "cpu_seconds": cpu_seconds(partial(panel.models()[key].fit, X, y)),
        }


def _simulate_data(
    row_count: int, feature_count: int, class_count: int, bin_count: int
) -> tuple[pd.DataFrame | Matrix, Labels]:
    """Return correlated features, and labels with linear, curved and interaction effects."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(row_count, feature_count)) + rng.normal(size=(row_count, 1)) / 2
    score: Matrix = X @ rng.normal(size=(feature_count, class_count)) / 4
    score += rng.gumbel(size=(row_count, class_count))
    score[:, 0] += X[:, 0] * X[:, 1] + np.abs(X[:, 2]) - 1
    return pd.DataFrame(X).apply(pd.qcut, q=bin_count) if bin_count else X, score.argmax(axis=1)
