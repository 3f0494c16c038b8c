"""The effective sample size of rows that are duplicated, weighted or grouped.

A *pattern* is a row's feature values together with its class. Where there are few possible
patterns, as in a contingency table, they repeat by chance and every row is independent. Where there
are many, a repeated pattern is one row that was duplicated, and its duplicates must be held out
together. An integer weight counts as that many repeats; a fractional weight belongs to one row.
Rows of one group, such as the visits of a patient, are discounted by Kish's design effect.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
lazy import pandas as pd

from nbcode._kernels import divide_or_zero
from nbcode._preprocessing.binning import map_categories, rank_categories
from nbcode._preprocessing.parsers import EncodedCategories
from nbcode._preprocessing.schema import TrainingSet
from nbcode._typing import Indices, Labels, Matrix, Vector

MAX_DISCRETE_VALUES = 50  # a numeric feature with more is continuous: its values need never recur
MAX_CONTINGENCY_PATTERNS = 16  # a table with no more patterns is taken to have no duplicates
MIN_REPEAT_RATIO = 3  # repeats are duplicates above this multiple of those expected by chance
# A pattern is rare if fewer than this many patterns of its class are expected to equal it. With
# few patterns, more is lost by wrongly taking them for duplicates, so the threshold is lower.
MAX_RARE_MATCHES, MAX_RARE_MATCHES_PER_PATTERN = 0.45, 0.001


class EffectiveWeights(NamedTuple):
    """Row weights for a method that holds rows out.

    Each class's weights sum to its own effective sample size, so a model fitted with them must have
    its class prior replaced by `shares`.
    """

    weights: Vector  # in independent rows
    held_out_weights: Vector  # the weight that is held out with a row: its own and its duplicates'
    shares: Vector  # of the classes


def compute_effective_weights(
    training: TrainingSet, groups: Indices | None = None
) -> EffectiveWeights:
    """Distinguish duplicates from chance repeats, and weight each row by its independent part.

    Parameters
    ----------
    training : TrainingSet
        As `normalize_weights` returns it.
    groups : ndarray of shape (n_samples,), optional
        Each row's group index. If given, `weights` are also divided by the design effect.

    Returns
    -------
    EffectiveWeights
    """
    weights, held_out_weights, shares = _rescale_by_class(
        training, _compute_held_out_weights(training)
    )
    if groups is not None:
        # Kish's 1 + (size - 1) * correlation, with one intraclass correlation for all groups.
        other_rows = (np.bincount(groups, weights / held_out_weights).round(9) - 1).clip(0)[groups]
        excess = _estimate_design_effect(training, groups, weights, held_out_weights) - 1
        correlation = np.clip(divide_or_zero(excess, np.average(other_rows, weights=weights)), 0, 1)
        weights = weights / (1 + other_rows * correlation)
    return EffectiveWeights(weights, held_out_weights, shares)


def _rescale_by_class(training: TrainingSet, held_out_weights: Vector) -> EffectiveWeights:
    """Scale both kinds of weight so that each class sums to Kish's effective sample size."""
    # One row of overwhelming weight would leave its class with one effective row, so weights are
    # capped at the mean weight times the square root of the row count. No class has a lower cap
    # than the whole table, or a class of low weight would lose still more.
    labels, weights = training.labels, training.weights
    totals, row_counts = (
        np.bincount(labels, weights),
        np.bincount(labels, weights / held_out_weights),
    )
    cap = np.maximum(totals / np.sqrt(row_counts), totals.sum() / np.sqrt(row_counts.sum()))
    capped = np.minimum(held_out_weights, cap[labels])
    weights = weights * (capped / held_out_weights)
    totals = np.bincount(labels, weights)
    unit = (np.bincount(labels, weights * capped) / totals)[labels]
    return EffectiveWeights(weights / unit, capped / unit, totals / totals.sum())


# Duplicates


def _compute_held_out_weights(training: TrainingSet) -> Vector:
    """Return the total weight of each row and its duplicates."""
    table, classes, labels, weights = training
    # A categorical feature is its integer codes, and a numeric one is floats.
    features = [x.codes if isinstance(x, EncodedCategories) else x for x in table.list_features()]
    row_codes = _factorize_rows(features)
    patterns = pd.factorize(row_codes * len(classes) + labels)[0]
    counts = np.ones(len(weights)) if (weights % 1).any() else weights
    repeats = np.bincount(patterns, counts)
    duplicates = np.ones(len(repeats))
    if repeats.max() > 1 and len(repeats) > MAX_CONTINGENCY_PATTERNS:
        first_rows = np.unique(patterns, return_index=True)[1]
        conflicts = np.bincount(row_codes, counts)[row_codes[first_rows]] - repeats
        likelihood = _compute_likelihood(features, first_rows, labels[first_rows], repeats)
        for mask in labels[first_rows] == np.arange(len(classes))[:, None]:
            duplicates[mask] = _estimate_duplicate_counts(
                repeats[mask], likelihood[mask], conflicts[mask], len(repeats)
            )
    pattern_weights = np.bincount(patterns, weights)[patterns]
    duplicate_weights = np.minimum(weights / counts * duplicates[patterns], pattern_weights)
    return np.where((duplicates == repeats)[patterns], pattern_weights, duplicate_weights)


def _factorize_rows(features: list[NDArray[Any]]) -> Indices:
    """Return a code for each row, which rows with equal feature values share."""
    hashes = np.zeros(1, np.uint64)
    for feature in features:
        # Adding 0 and `fmin` give zero and NaN one bit pattern each.
        bits = np.fmin(feature + 0.0, np.inf).view(np.uint64)
        hashes = pd.util.hash_array(bits + hashes)
    return pd.factorize(hashes)[0]


def _compute_likelihood(
    features: list[NDArray[Any]], first_rows: Indices, labels: Labels, repeats: Vector
) -> Vector:
    """Return P(pattern | class) under conditional independence. Each array has a row per pattern.

    Every pattern is counted once, so that repeating cannot make a pattern likely.
    """
    likelihood, class_sizes, hashes = np.ones(len(labels)), np.bincount(labels)[labels], set()
    # A few continuous values may recur, as sentinels do, but chance cannot make many recur.
    many_recur = np.bincount(labels, repeats > 1)[labels] > class_sizes / 4
    for feature in features:
        x, is_numeric = feature[first_rows], feature.dtype.kind == "f"
        codes, distinct = pd.factorize(x, sort=is_numeric, use_na_sentinel=False)
        # A feature that recodes an earlier one makes no pattern rarer.
        key = hash((codes if is_numeric and len(distinct) > 2 else pd.factorize(x)[0]).tobytes())
        if key not in hashes:
            hashes.add(key)
            cells = labels * len(distinct) + codes
            share = np.bincount(cells)[cells] / class_sizes
            if is_numeric and len(distinct) > MAX_DISCRETE_VALUES:
                # Missing, zero and extreme values recur by chance, as in inactive accounts.
                is_interior = (x != 0) & (np.nanmin(x) < x) & (x < np.nanmax(x))
                share = np.where(is_interior, share - many_recur / class_sizes, 1)
            likelihood *= share
    return likelihood


def _estimate_duplicate_counts(
    repeats: Vector, likelihood: Vector, conflicts: Vector, pattern_count: int
) -> Vector:
    """Return how many repeats of each pattern of one class make one independent row.

    `conflicts` counts the rows of other classes with the same feature values. Duplication creates
    none, so they show how often values recur by chance, even among dependent features.
    """
    threshold = min(MAX_RARE_MATCHES, MAX_RARE_MATCHES_PER_PATTERN * pattern_count)
    is_rare = len(repeats) * likelihood < threshold
    expected = max(repeats.sum() * likelihood[is_rare].sum(), conflicts[is_rare].sum())
    is_unique = is_rare & (conflicts == 0)
    if is_unique.mean() < 0.5 or (repeats[is_rare] - 1).sum() <= MIN_REPEAT_RATIO * expected:
        return np.ones(len(repeats))
    return np.where(is_unique, repeats, np.minimum(repeats, np.median(repeats[is_rare])))


# Groups


def encode_groups(groups: ArrayLike | None, weights: Vector) -> Indices | None:
    """Return a group index from 0 for each row of nonzero weight, or None if `groups` is None.

    >>> encode_groups(["b", "c", "a", "b"], np.array([1, 0, 1, 1]))
    array([0, 1, 0])
    """
    if groups is None:
        return None
    values = np.asarray(groups, dtype=object if isinstance(groups, list | tuple) else None)
    if values.shape not in {weights.shape, (len(weights), 1)}:
        raise ValueError(f"X has {len(weights)} rows but groups has shape {values.shape}.")
    if (is_missing := pd.isna(values := values.ravel())).any():
        raise ValueError(f"groups is missing in row {is_missing.argmax()}; each row needs a group.")
    group_indices, distinct = pd.factorize(values[weights > 0])
    if len(distinct) < 2:
        raise ValueError(
            f"groups must hold at least 2 groups, so that one can be held out; got {len(distinct)}."
        )
    return group_indices


def _estimate_design_effect(
    training: TrainingSet, groups: Indices, weights: Vector, held_out_weights: Vector
) -> float:
    """Return the design effect of the whole sample.

    A feature's design effect is the cluster-robust variance of its covariance with the class,
    over the variance that independent rows would give. It is near 1 if the rows of a group have
    nothing in common, and near the group's size if they are duplicates. Each feature's design
    effect is weighted by itself in the mean, so that features which vary within groups do not hide
    those which identify a group.
    """
    labels, row_indices = training.labels, np.arange(len(groups))
    by_class = sparse.csr_array((weights, (labels, row_indices)))
    by_group = sparse.csr_array((weights, (groups, row_indices)))
    class_weights = by_class.sum(axis=1)
    residuals = np.eye(len(class_weights)) - class_weights / weights.sum()  # label, class
    row_variances = weights * held_out_weights * (residuals**2).sum(axis=1)[labels]
    effects = []
    for basis in _iterate_bases(training, weights):
        # Centring within classes keeps a real association from counting as variance.
        centred = (basis - (by_class @ basis / class_weights[:, None])[labels]).round(12)
        clustered = sum(((by_group @ (centred * r[labels, None])) ** 2).sum() for r in residuals.T)
        effects.append(divide_or_zero(clustered, (row_variances @ centred**2).sum()))
    return float(divide_or_zero(np.dot(effects, effects), np.sum(effects)))


def _iterate_bases(training: TrainingSet, weights: Vector) -> Iterator[Matrix]:
    """Yield each feature as indicators of its categories, or as its mid-rank and missingness."""
    for feature in training.table.list_features():
        if isinstance(feature, EncodedCategories):
            known, cell_count = rank_categories(feature, weights)
            yield np.eye(cell_count)[map_categories(feature, known, cell_count)]
        else:
            ranks, is_missing = np.unique(feature, return_inverse=True)[1], np.isnan(feature)
            shares = np.bincount(ranks, weights) / weights.sum()
            yield np.column_stack([(shares.cumsum() - shares / 2)[ranks], is_missing])
