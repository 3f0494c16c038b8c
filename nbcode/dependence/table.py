"""Read and bin features, count the contingency tables of their pairs, and adjust p-values."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from nbcode._preprocessing.binning import Bins, discretize_feature
from nbcode._preprocessing.parsers import EncodedCategories
from nbcode._preprocessing.schema import encode_labels, encode_table, get_indices, validate_table
from nbcode._typing import Array, Indices, Labels, Mask, TableLike, Vector

MAX_BINS = 12
MAX_CLASSES = 1_000
MAX_PAIRS_TIMES = {"classes": 1_000_000, "rows": 20_000_000_000}
TABLES_PER_BATCH = 4_096

type Feature = Vector | EncodedCategories


def read_features(X: TableLike, y: ArrayLike) -> tuple[pd.Index, list[Feature], pd.Index, Labels]:
    """Check the size limits, and return the feature names, features, classes and labels."""
    classes, labels = encode_labels(y, len(X := validate_table(X)))
    if not (pair_count := math.comb(X.shape[1], 2)):
        raise ValueError("Dependence needs at least two columns, and X has one.")
    if len(classes) > MAX_CLASSES:
        raise ValueError(f"y has {len(classes):,} classes, and the limit is {MAX_CLASSES:,}.")
    for unit, count in ("classes", len(classes)), ("rows", len(labels)):
        if count * pair_count > MAX_PAIRS_TIMES[unit]:
            raise ValueError(
                f"{count:,} {unit} times {pair_count:,} pairs of columns is past the limit of "
                f"{MAX_PAIRS_TIMES[unit]:,}. Pass fewer columns or fewer {unit}."
            )
    table = encode_table(X)
    return table.columns, table.list_features(finite=False), pd.Index(classes), labels


def discretize_within_classes(features: list[Feature], labels: Labels) -> tuple[Bins, Mask]:
    """Bin each feature separately in each class.

    Returns
    -------
    bins : ndarray of shape (n_features, n_samples)
    is_too_rare : ndarray of shape (n_classes, n_features)
        Whether the pooled rare categories hold over 90% of the rows. Such a feature gets one bin.
    """
    bins = np.empty((len(features), len(labels)), dtype=np.uint8)
    is_too_rare = np.zeros((labels.max() + 1, len(features)), dtype=bool)
    for label in range(len(is_too_rare)):
        rows = np.flatnonzero(labels == label)
        bin_count = min(max(math.isqrt(len(rows)), 5), MAX_BINS)
        for index, feature in enumerate(features):
            if isinstance(feature, EncodedCategories):
                codes = feature.codes.take(rows)
                class_bins = discretize_feature(feature._replace(codes=codes), MAX_BINS)
                pooled = codes[class_bins == max(class_bins.max(), 1)]
                if len(pooled) > 0.9 * np.count_nonzero(class_bins) and np.ptp(pooled):
                    is_too_rare[label, index], class_bins = True, np.minimum(class_bins, 1)
            else:
                class_bins = discretize_feature(feature.take(rows), bin_count)
            bins[index, rows] = class_bins
    return bins, is_too_rare


def discretize_with_names(feature: Feature) -> tuple[Indices, list[object]]:
    """Return each row's bin, numbered from 1 with 0 for a missing value, and the bins' names.

    Each value has its own bin unless there are more than `MAX_BINS` values.
    """
    if isinstance(feature, EncodedCategories):
        categories, bin_count = sorted(feature.categories, key=str), MAX_BINS
        values = np.append(get_indices(feature.categories, categories), np.nan)[feature.codes]
    else:
        values, bin_count = feature, 4
    keys = values
    if is_binned := pd.Series(values).nunique() > MAX_BINS:
        keys = np.where(np.isnan(values), np.nan, discretize_feature(feature, bin_count))
    bins = pd.factorize(keys, sort=True)[0] + 1
    ranges = [(x.min(), x.max()) for x in (values[bins == n + 1] for n in range(bins.max()))]
    if isinstance(feature, EncodedCategories):
        return bins, [categories[int(low)] if low == high else "(other)" for low, high in ranges]
    if is_binned:
        return bins, [pd.Interval(low, high, closed="both") for low, high in ranges]
    return bins, [int(value) if value.is_integer() else value for value, _ in ranges]


def iterate_counts(bins: Bins, labels: Labels, pairs: Indices) -> Iterator[tuple[Indices, Array]]:
    """Yield batches of `pairs`, each with its counts of the rows that have both values.

    Parameters
    ----------
    bins : ndarray of shape (n_features, n_samples)
    labels : ndarray of shape (n_samples,)
    pairs : ndarray of shape (n_pairs,)
        Indices into `np.triu_indices(n_features, 1)`.

    Yields
    ------
    batch : ndarray of shape (batch_size,)
    counts : ndarray of shape (batch_size, n_classes, n_bins, n_bins)
    """
    first, second = np.triu_indices(len(bins), 1)
    class_count, width = int(labels.max()) + 1, int(bins.max()) + 1
    batch_size = max(TABLES_PER_BATCH // class_count, 1)
    for batch in (pairs[start : start + batch_size] for start in range(0, len(pairs), batch_size)):
        counts = np.empty((len(batch), class_count * width * width))
        for feature_index in np.unique(first[batch]):
            offsets = (labels * width + bins[feature_index]) * width
            for index in np.flatnonzero(first[batch] == feature_index):
                cells = offsets + bins[second[batch[index]]]
                counts[index] = np.bincount(cells, minlength=counts.shape[1])
        yield batch, counts.reshape(-1, class_count, width, width)[:, :, 1:, 1:]


def adjust_p_values(p_values: Vector) -> Vector:
    """Return Holm-adjusted `p_values`. A NaN is not counted as a test, and stays NaN."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
