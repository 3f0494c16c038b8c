"""Inner cross-validation folds, assigned by a hash of each row's values and not by its position.

The folds are therefore invariant to the order of rows and features, to units and to the names of
the classes, and an integer weight is split as that many repeated rows would be.
"""

from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from nbcode._kernels import divide_or_zero
from nbcode._preprocessing.duplicates import compute_effective_weights
from nbcode._preprocessing.parsers import EncodedCategories, normalize_category
from nbcode._preprocessing.schema import EncodedTable, TrainingSet, encode_table, validate_weights
from nbcode._typing import Array, Indices, Labels, Matrix, Vector
from nbcode.naive_bayes import NaiveBayes
from nbcode.tally import Tally

FOLD_COUNT = 5


class InnerFolds(NamedTuple):
    """The held-out entries: one for each row, or one for each fold that a row's weight spans.

    Every field but `shares` has shape (n_entries,).
    """

    rows: Indices
    folds: Indices
    fractions: Vector  # the entry's fraction of its row
    labels: Labels
    weights: Vector  # for evaluating out-of-fold scores; they sum to the effective sample size
    shares: Vector  # of the classes

    @classmethod
    def from_training_set(cls, training: TrainingSet, groups: Indices | None = None) -> InnerFolds:
        """Assign each class's independent rows, or else the groups, to the folds in rotation."""
        weights, left_out, shares = compute_effective_weights(training, groups)
        if groups is None:
            fractions = _assign_row_folds(training, weights / left_out, weights)
        else:
            fractions = np.eye(FOLD_COUNT)[_assign_group_folds(training, groups)[groups]]
        rows, folds = np.nonzero(fractions)
        # Restore each class's share, and scale the total to Kish's effective sample size.
        scale = (shares / np.bincount(training.labels, weights))[training.labels]
        weights = weights * scale / (weights * left_out * scale**2).sum()
        fractions = fractions[rows, folds]
        return cls(rows, folds, fractions, training.labels[rows], weights[rows] * fractions, shares)

    def compute_evidence(
        self, model: NaiveBayes, training: TrainingSet, summed: bool = False
    ) -> Array:
        """Return the out-of-fold evidence, with shape (n_classes, n_entries, n_features).

        With `summed`, it is summed over the features.
        """
        table, classes, _, weights = training
        table = table.take(self.rows) if len(self.rows) > len(table) else table
        weights = weights / self._compute_unit_weight(weights.sum())
        entries = _FrequencyWeighted(
            table, classes, self.labels, weights[self.rows] * self.fractions
        )
        return model._compute_out_of_fold_evidence(entries, self.folds, summed)

    def discount_tally(self, tally: Tally) -> Tally:
        """Return `tally` with the effective sample size, which sets its knots and smoothing."""
        total = tally.rows.sum()
        if (unit := self._compute_unit_weight(total)) == 1:
            return tally
        # These are the statistics of relative weights whose effective sample size is total / unit.
        return replace(tally, weight_statistics=np.array([total, total * unit, 1]))

    def _compute_unit_weight(self, total_weight: float) -> float:
        """Return the weight of one independent row."""
        return round(float(total_weight / self.weights.sum()), 9)


class _FrequencyWeighted(TrainingSet):
    """A training set whose weights are frequencies even if fractional, so are never rescaled."""

    weighted = False


def encode_any_input(X: Any, sample_weight: object) -> EncodedTable:
    """Encode any input that a classifier may accept, so that equal rows of X remain equal.

    A sparse matrix becomes one projection, and anything else that is no table a hash of each row.
    """
    if sparse.issparse(X):
        weights = validate_weights(sample_weight, X.shape[0])
        # Pseudorandom coefficients, which depend on a feature's mean and not on its position.
        coefficients = 2 + np.sin(1e3 * divide_or_zero(X.T @ weights, weights.sum()))
        return encode_table(np.nan_to_num(X @ coefficients).astype(np.float32)[:, None])
    if np.ndim(X[:1]) == 2:
        with suppress(TypeError, ValueError):  # the classifier may accept what nbcode cannot
            (table := encode_table(X)).list_features()  # raises if a value is infinite
            return table
    rows = X.itertuples(index=False) if isinstance(X, pd.DataFrame) else X
    hashes = pd.util.hash_array(np.array(list(map(str, rows)), object))
    return encode_table(hashes.astype(np.float64)[:, None])


def _assign_row_folds(training: TrainingSet, counts: Vector, weights: Vector) -> Matrix:
    """Return the fraction of each row in each fold, given the `counts` of independent rows in it.

    A class's rows are consecutive intervals of those lengths, and the unit interval that starts
    at the integer `k` belongs to fold `k % FOLD_COUNT`.
    """
    hashes = _hash_rows(training)
    order = np.lexsort((weights, hashes, training.labels))
    labels, hashes, counts = training.labels[order], hashes[order], counts[order]
    patterns = np.r_[0, (labels[1:] != labels[:-1]) | (hashes[1:] != hashes[:-1])].cumsum()
    totals = np.bincount(patterns, counts)
    lengths = counts * (np.maximum(totals.round(6).round(), 1) / totals)[patterns]
    ends = pd.Series(lengths).groupby(labels).cumsum().to_numpy()
    cycles, remainders = np.divmod(np.array([ends - lengths, ends])[..., None], FOLD_COUNT)
    before, after = cycles + (remainders - np.arange(FOLD_COUNT)).clip(0, 1)
    overlaps = (after - before)[order.argsort()]
    overlaps *= overlaps > 1e-4 * overlaps.max(axis=1, keepdims=True)  # removes rounding error
    return overlaps / overlaps.sum(axis=1, keepdims=True)


def _assign_group_folds(training: TrainingSet, groups: Indices) -> Indices:
    """Return each group's fold. Groups are stratified by their majority class, largest first."""
    _, _, labels, weights = training
    hashed_weights = weights * (_hash_rows(training) / 2**64)  # these break ties
    by_class = sparse.csr_array((weights + 1e-6 * hashed_weights, (groups, labels)))
    class_keys = np.bincount(labels, hashed_weights).astype(np.float32)
    sizes, keys = (np.bincount(groups, w).astype(np.float32) for w in (weights, hashed_weights))
    return np.lexsort((keys, -sizes, class_keys[by_class.argmax(axis=1)])).argsort() % FOLD_COUNT


def _hash_rows(training: TrainingSet) -> NDArray[np.uint64]:
    """Hash each row from the ranks of its values, whatever the order of the features."""
    table, _, labels, weights = training
    features = [pd.util.hash_array(_rank_values(feature)) for feature in table.list_features()]
    # Features are combined in the order of a key that two are unlikely to share unless equal.
    mixture = weights / weights.sum() * np.sin(sum(feature / 2**62 for feature in features))
    keys = [(np.bincount(labels, mixture * (feature / 2**64)) ** 2).sum() for feature in features]
    hashes = np.zeros(len(labels), np.uint64)
    for index in np.argsort(np.array(keys, np.float32), kind="stable"):
        hashes = pd.util.hash_array(hashes + features[index])
    return hashes


def _rank_values(feature: Vector | EncodedCategories) -> Indices:
    """Return the dense rank of each value, from 1. Categories rank as text, and missing last."""
    if isinstance(feature, EncodedCategories):
        names = np.array([str(normalize_category(value)) for value in feature.categories], object)
        feature = np.append(names.argsort().argsort(), np.nan)[feature.codes]
    return np.unique(feature, return_inverse=True)[1] + 1
