"""The folds of a splitter, and the statistics of each fold's training set.

Counts and moments are found by subtracting the fold from the total. Every function returns what
counting again without the fold would return.
"""

from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
lazy import pandas as pd
lazy from sklearn.model_selection import LeaveOneOut, StratifiedGroupKFold, check_cv

from nbcode._kernels import (
    LabelledRows,
    MomentFunction,
    RowGroups,
    count_categories,
    iterate_training_moments,
    subtract_counts,
)
from nbcode._preprocessing.binning import MAX_CELLS, Histograms, concatenate_features
from nbcode._preprocessing.schema import TrainingSet, compute_unit_weight, compute_weight_statistics
from nbcode._typing import Array, Codes, Indices, Labels, Matrix, TableLike, Vector

MAX_GROUP_BUNDLES = 300
MAX_RECOUNTED_FOLDS = 10


class FoldAssignment(NamedTuple):
    """A splitter's splits, separated by whether they train on every row that they do not test."""

    folds: Indices  # of each row, for the splits that do
    unassigned_rows: Indices  # which are in no such split, and make up one more fold
    other_splits: list[tuple[Indices, Indices]]  # (train, test), which each need a refit


def split_groups(
    labels: Labels, groups: Indices, fold_count: int, seed: int
) -> list[tuple[Indices, Indices]]:
    """Return the training and test rows of stratified folds that keep each group together."""
    group_count = int(groups.max()) + 1
    # The splitter loops over groups in Python, so it is given bundles of them.
    bundles = np.random.default_rng(seed).permutation(group_count)[groups]
    bundles %= max(MAX_GROUP_BUNDLES, fold_count)
    splitter = StratifiedGroupKFold(min(fold_count, group_count), shuffle=True, random_state=seed)
    return [(train, test) for train, test in splitter.split(labels, labels, bundles) if len(test)]


def assign_folds(
    cv: object, X: TableLike | None, labels: Codes, groups: ArrayLike | None = None
) -> FoldAssignment:
    """Return the folds of `cv`: a splitter, a number of stratified folds or a list of splits."""
    if type(cv) is LeaveOneOut:  # listing its training sets would take quadratic time
        return FoldAssignment(np.arange(len(labels)), np.arange(0), [])
    folds, fold_count, other_splits = np.full(len(labels), -1), 0, []
    is_held_out = np.zeros(len(labels), dtype=bool)
    for split in check_cv(cv, labels, classifier=True).split(X, labels, groups):
        train, test = map(_convert_to_indices, split)
        if len(repeated := test[is_held_out[test]]):
            raise ValueError(
                f"Row {repeated[0]} is held out more than once, so it has no single prediction. "
                "Pass the repeats of `cv` one at a time."
            )
        is_covered = np.zeros(len(labels), dtype=bool)
        is_covered[train] = is_covered[test] = is_held_out[test] = True
        if len(test) and len(train) + len(test) == len(labels) and is_covered.all():
            folds[test] = fold_count
            fold_count += 1
        elif len(test):
            other_splits.append((train, test))
    if not is_held_out.any():
        raise ValueError("`cv` held out no rows.")
    unassigned_rows = np.flatnonzero(folds < 0)
    folds[unassigned_rows] = fold_count
    return FoldAssignment(folds, unassigned_rows, other_splits)


def _convert_to_indices(rows: ArrayLike) -> Indices:
    """Return `rows`, which are indices or a boolean mask, as indices."""
    rows = np.asarray(rows)
    return np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.intp, copy=False)


def sum_other_rows(amounts: Matrix, cells: Indices, share: Vector | float = 1) -> Matrix:
    """Return the total of `amounts` (n_classes, n_rows) in each row's cell, less `share` of it."""
    totals = np.array([np.bincount(cells, row) for row in amounts], dtype=np.float64)
    return subtract_counts(totals.take(cells, axis=1), amounts * share)


def _sum_other_folds(amounts: Matrix, folds: Indices) -> Matrix:
    """Sum `amounts` (n_statistics, n_rows) outside each fold, to (n_statistics, n_folds)."""
    sums = np.array([np.bincount(folds, row) for row in amounts], dtype=np.float64)
    return subtract_counts(sums.sum(axis=1, keepdims=True), sums)


def count_training_classes(training: TrainingSet, folds: Indices) -> Matrix:
    """Return the weight of each class outside each fold, shape (n_folds, n_classes)."""
    _, classes, labels, weights = training
    counts = count_categories(folds, int(folds.max()) + 1, labels, len(classes), weights).T
    return subtract_counts(counts.sum(axis=0), counts)


def compute_training_unit_weights(training: TrainingSet, folds: Indices) -> Vector:
    """Return `compute_unit_weight` of the rows outside each fold, shape (n_folds,)."""
    if not training.weighted:
        return np.ones(folds.max() + 1)
    return compute_unit_weight(_sum_other_folds(compute_weight_statistics(training.weights), folds))


def count_training_categories(
    codes: Codes, training: TrainingSet, folds: Indices
) -> tuple[Matrix, Matrix, Vector, Indices, Indices]:
    """Count one categorical feature outside the fold of each (fold, category) pair.

    Returns
    -------
    counts, totals : ndarray of shape (n_classes, n_pairs)
        The weight of the pair's category, and of all categories, in the other folds.
    category_counts : ndarray of shape (n_pairs,)
        The number of categories in the other folds.
    pair_folds : ndarray of shape (n_pairs,)
    row_pairs : ndarray of shape (n_samples,)
        The index of each row's pair.
    """
    _, classes, labels, weights = training
    size = int(codes.max()) + 2  # a missing value becomes category 0, and gets no weight
    row_pairs, pair_count = folds * size + codes + 1, (int(folds.max()) + 1) * size
    if pair_count <= len(codes):
        pairs = np.arange(pair_count)
    else:  # most pairs have no rows
        row_pairs, pairs = pd.factorize(row_pairs)
    pair_folds, categories = np.divmod(pairs, size)
    held_out = count_categories(row_pairs, len(pairs), labels, len(classes), weights)
    held_out = held_out * (categories > 0)
    counts, totals = sum_other_rows(held_out, categories), _sum_other_folds(held_out, pair_folds)
    # A category that occurs only in the held-out fold is unknown to that fold's model.
    unseen_counts = np.bincount(pair_folds, held_out.any(axis=0) & ~counts.any(axis=0))
    seen_counts = np.count_nonzero(np.bincount(categories, held_out.sum(axis=0))) - unseen_counts
    return counts, totals[:, pair_folds], seen_counts[pair_folds], pair_folds, row_pairs


def iterate_training_statistics(
    data: LabelledRows, folds: Indices, reference: MomentFunction, with_histograms: bool
) -> Iterator[tuple[slice, RowGroups, Array, Histograms | None]]:
    """Yield the items of `iterate_training_moments`, each with its folds' training histograms.

    The histograms of a block's folds are concatenated along the feature axis.
    """
    cell_count = min(len(folds), MAX_CELLS) if with_histograms else 8
    all_histograms = _iterate_training_histograms(data, folds)
    for block, held_out, moments in iterate_training_moments(data, folds, reference, cell_count):
        histograms = list(islice(all_histograms, moments.shape[1] * with_histograms))
        yield block, held_out, moments, concatenate_features(histograms) if histograms else None


def _iterate_training_histograms(data: LabelledRows, folds: Indices) -> Iterator[Histograms]:
    """Yield the histograms of the rows outside each fold, in order.

    Subtraction would leave cells as wide as the held-out rows made them, so the rows are counted
    again. Many folds are first halved recursively, and each half is counted once for the other.
    """
    order, bounds = RowGroups.from_codes(folds, int(folds.max()) + 1)

    def add_rows(histograms: Histograms | None, rows: Indices) -> Histograms:
        added = Histograms.count_rows(data.take(rows))
        return histograms + added if histograms else added

    def iterate_range(start: int, stop: int, outside: Histograms | None) -> Iterator[Histograms]:
        rows, ends = order[bounds[start] : bounds[stop]], bounds[start : stop + 1] - bounds[start]
        if stop - start <= MAX_RECOUNTED_FOLDS or len(rows) <= MAX_CELLS:
            for fold_start, fold_stop in pairwise(ends):
                yield add_rows(outside, np.concatenate([rows[:fold_start], rows[fold_stop:]]))
            return
        half = (stop - start) // 2
        yield from iterate_range(start, start + half, add_rows(outside, rows[ends[half] :]))
        yield from iterate_range(start + half, stop, add_rows(outside, rows[: ends[half]]))

    yield from iterate_range(0, len(bounds) - 1, None)
