"""The bases of each feature, and leave-one-out weight-of-evidence encoding on a basis.

An encoder holds one feature's training values and four bases for them:

basis
    The finest, on which the feature's own term is tabulated.
count_basis
    The cells in which its evidence is counted.
pair_basis
    A coarser one, for a table of counts with a second feature.
product_basis
    The coarsest, for a product with a second feature.

It also defines the feature's *inputs*, which are its rows of the design matrix.
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from msgspec.structs import replace

from nbcode._additive import BasisValues, CategoricalBasis, FeatureValues, LinearBasis
from nbcode._kernels import divide_or_zero, subtract_counts
from nbcode._preprocessing.binning import Distribution, choose_knot_count, rank_categories
from nbcode._preprocessing.parsers import EncodedCategories
from nbcode._typing import Indices, Matrix, Vector

PSEUDOCOUNT = 1.0
MIN_PAIR_KNOTS, MAX_PAIR_KNOTS = 4, 8
INDICATOR_SCALE = np.sqrt(2)  # so that two equally frequent categories match one standard score
OUTLIER_FENCE = 4  # interdecile ranges beyond the first or last decile of the distinct values


class Targets(NamedTuple):
    """The class, weight and group of each training row."""

    indicators: Matrix  # class, row: one-hot
    weights: Vector
    held_out_weights: Vector  # the weight that is left out with each row, duplicates included
    groups: Indices | None = None  # if set, a row is left out with its whole group

    @property
    def class_shares(self) -> Matrix:
        """Each class's share of the weight, of shape (n_classes, 1)."""
        return (self.indicators @ self.weights / self.weights.sum())[:, None]


def compute_evidence(
    cells: BasisValues, expected: Matrix, targets: Targets
) -> tuple[Matrix, Matrix]:
    """Return the log of observed over expected counts, centred over the classes.

    Parameters
    ----------
    cells : BasisValues
        Of the training rows.
    expected : ndarray of shape (n_classes, n_samples) or (n_classes, 1)
        Class probabilities. With the class shares the result is naive Bayes' evidence, and with a
        model's predictions it is the evidence which that model misses.
    targets : Targets

    Returns
    -------
    table : ndarray of shape (n_classes, n_cells)
    leave_one_out : ndarray of shape (n_classes, n_samples)
        Each row's evidence, counted without that row or its group.
    """
    amounts = np.vstack([targets.indicators * targets.weights, expected * targets.weights])
    totals = cells.sum_by_cell(amounts)
    if targets.groups is None:
        held_out = amounts[:, None] * (cells.weights * targets.held_out_weights / targets.weights)
    else:
        indices, keys = pd.factorize((targets.groups * cells.size + cells.indices).ravel())
        by_group = BasisValues(indices.reshape(cells.indices.shape), cells.weights, len(keys))
        held_out = by_group.sum_by_cell(amounts).take(by_group.indices, axis=1)
    remaining = subtract_counts(totals.take(cells.indices, axis=1), held_out)
    return _compute_log_ratio(totals), (_compute_log_ratio(remaining) * cells.weights).sum(axis=1)


def _compute_log_ratio(counts: Matrix) -> Matrix:
    """From observed counts stacked on expected ones, return their smoothed, centred log-ratio."""
    observed, expected = (counts + PSEUDOCOUNT).reshape(2, -1, *counts.shape[1:])
    log_ratio = np.log(observed / expected)
    return log_ratio - log_ratio.sum(axis=0) / len(log_ratio)


class CategoricalEncoder:
    """A cell for each category, most frequent first. Rare ones are pooled, except in `basis`."""

    is_discrete = True

    def __init__(self, values: EncodedCategories, weights: Vector) -> None:
        categories, size = rank_categories(values, weights)
        self.values = values
        self.basis = self.count_basis = self.pair_basis = CategoricalBasis(categories)
        if size < len(categories):
            self.pair_basis = CategoricalBasis(categories[: size - 1], [categories[size - 1 :]])
        self.product_basis = self.pair_basis
        self.cell_values = EncodedCategories(np.arange(len(categories)), categories)
        [self.support] = self.basis.evaluate(values).sum_by_cell(weights[None])
        self.input_offsets = INDICATOR_SCALE * self._pool(self.support) / weights.sum()

    def compute_inputs(self, values: FeatureValues) -> Matrix:
        """Return scaled indicators. Subtracting `input_offsets` would centre them."""
        indices = self.pair_basis.evaluate(values).indices
        return INDICATOR_SCALE * (indices == np.arange(self.pair_basis.size)[:, None])

    def compute_factor(self, table: Matrix) -> Matrix:
        """Return the standardised first principal component of `table`, on `product_basis`."""
        axis = np.linalg.eigh(np.cov(table, aweights=self.support, ddof=0)).eigenvectors[:, -1]
        totals, support = self._pool(axis @ table * self.support), self._pool(self.support)
        centered = divide_or_zero(totals, support) - totals.sum() / support.sum()
        return centered[None] / np.sqrt(np.average(centered**2, weights=support) + 1e-9)

    def refine_factor(self, factor: Matrix) -> Matrix:
        """Convert `factor` from `product_basis` to `pair_basis`, which is the same."""
        return factor

    def _pool(self, totals: Vector) -> Vector:
        """Sum `totals` over the categories in each cell of `pair_basis`."""
        return np.add.reduceat(totals, range(self.pair_basis.size))


class NumericEncoder:
    """Piecewise-linear bases with knots at quantiles, and a cell for missing values if any."""

    def __init__(self, values: Vector, weights: Vector) -> None:
        self.values = values
        self.missing_share = weights[np.isnan(values)].sum() / weights.sum()
        distinct, counts, _, bounds = distribution = Distribution.from_rows(values, weights)
        knots = distinct[distribution.select_knots(choose_knot_count(counts.sum()))]
        self.is_discrete, has_missing = len(knots) == len(distinct), bool(self.missing_share)
        self.count_basis = LinearBasis(knots, has_missing)
        if len(bounds) > 2 and not self.is_discrete:
            self.count_basis.jumps = distribution.compute_segment_edges()
            self.count_basis.segment_bounds = distinct[np.array([bounds[:-1], bounds[1:] - 1])]
        # A slope needs fewer rows than a count does, so it extends past the outer quantiles.
        inlier_range = _find_inlier_range(distinct, counts)
        self.basis = replace(self.count_basis, knots=np.union1d(knots, inlier_range))
        knot_count = min(max(round(counts.sum() ** 0.25), MIN_PAIR_KNOTS), MAX_PAIR_KNOTS)
        knots = distinct[distribution.select_knots(knot_count)]
        self.pair_basis = replace(self.count_basis, knots=knots)
        self.product_basis = LinearBasis(np.unique(knots[[0, len(knots) // 2, -1]]), has_missing)
        self.standard_scores = _standardize(self.basis.knots, distinct, counts, inlier_range)
        self.cell_values = _list_cell_values(self.basis)
        [self.support] = self.basis.evaluate(values).sum_by_cell(weights[None])
        self.input_offsets = np.zeros(1 + has_missing)

    def compute_inputs(self, values: FeatureValues) -> Matrix:
        """Return the standard score, and a centred indicator if training had missing values."""
        is_missing = np.isnan(x := np.asarray(values))
        scores = np.where(is_missing, 0, np.interp(x, self.basis.knots, self.standard_scores))
        return np.array([scores, 2 * (is_missing - self.missing_share)][: len(self.input_offsets)])

    def compute_factor(self, table: Matrix) -> Matrix:
        """Return the standard score on `product_basis`. It does not depend on `table`."""
        return self.compute_inputs(_list_cell_values(self.product_basis))[:1]

    def refine_factor(self, factor: Matrix) -> Matrix:
        """Convert `factor` from `product_basis` to `pair_basis`, which has all of its knots."""
        return self.product_basis.evaluate(_list_cell_values(self.pair_basis)).interpolate(factor)


Encoder = CategoricalEncoder | NumericEncoder


def make_encoders(features: list[FeatureValues], weights: Vector) -> dict[int, Encoder]:
    """Return an encoder for each feature that is not constant, by its index in `features`."""
    encoders: dict[int, Encoder] = {}
    for index, values in enumerate(features):
        if isinstance(values, EncodedCategories):
            encoders[index] = CategoricalEncoder(values, weights)
        elif not np.isnan(values).all():
            encoders[index] = NumericEncoder(values, weights)
    return {index: encoder for index, encoder in encoders.items() if encoder.pair_basis.size > 1}


def _list_cell_values(basis: LinearBasis) -> Vector:
    """Return, for each cell of `basis`, the value that lies wholly in it."""
    return np.append(basis.knots, [np.nan] * basis.has_missing)


def _standardize(knots: Vector, values: Vector, counts: Vector, inlier_range: Vector) -> Vector:
    """Return the standard scores of `knots` among `values`, both winsorised to `inlier_range`."""
    unit = np.abs(inlier_range).max() or 1.0  # so that no square overflows or underflows
    knots, values = knots.clip(*inlier_range) / unit, values.clip(*inlier_range) / unit
    mean = divide_or_zero(counts @ values, counts.sum())
    deviation = np.sqrt(divide_or_zero(counts @ (values - mean) ** 2, counts.sum())) or 1.0
    # The arcsinh limits the leverage of values beyond about three standard deviations.
    return 3 * np.arcsinh((knots - mean) / deviation / 3)


@np.errstate(over="ignore")
def _find_inlier_range(values: Vector, counts: Vector) -> Vector:
    """Return the least and greatest of the sorted, distinct `values` that are not outliers."""
    if len(values) < 3:
        return values[[0, -1]]
    mode_index, row_count = counts.argmax(), counts.sum()
    if row_count - counts[mode_index] < 0.999 * min(row_count / 5, 200):
        # Nearly all rows are at the mode. A slope would extrapolate the step from it to the rest.
        return values.take(mode_index + np.array([-1, 1]), mode="clip")
    decile_index = math.ceil((len(values) - 1) / 10)
    low, high = values[decile_index], values[-1 - decile_index]
    margin = OUTLIER_FENCE * 1.000001 * max(high - low, np.diff(values).min())
    return values[(low - margin <= values) & (values <= high + margin)][[0, -1]]
