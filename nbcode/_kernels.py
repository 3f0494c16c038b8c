"""Array helpers, and the kernels that exist only for speed.

Each kernel's docstring names its reference implementation, and `tests/engine/test_kernels.py` tests
that the two agree. Where a kernel would lose precision, the reference is called instead.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from nbcode._typing import Array, Codes, Indices, Mask, Matrix, Vector

BLOCK_CELLS = 2**17  # few enough to stay in the CPU cache, enough to amortize Python's overhead
MEAN_TOLERANCE = 16 * np.finfo(np.float64).eps  # the relative error allowed for in a stored mean

# `tally.compute_moments`, which this module cannot import.
type MomentFunction = Callable[[Matrix, Vector], Sequence[Array]]


def iterate_blocks(row_count: int, width: int, min_rows: int = 64) -> Iterator[slice]:
    """Yield slices that cover `row_count` rows of `width` cells, about `BLOCK_CELLS` at a time."""
    step = max(min_rows, BLOCK_CELLS // max(width, 1))
    return (slice(start, start + step) for start in range(0, row_count, step))


def divide_or_zero(numerator: NDArray[Any] | float, denominator: NDArray[Any] | float) -> Array:
    """Return `numerator / denominator`, with a denominator of 0 replaced by 1, so 0 / 0 is 0."""
    return np.true_divide(numerator, denominator + (denominator == 0))


def subtract_counts(total: Array, part: Array) -> Array:
    """Return `total - part`, with differences below `1e-12 * total` set to 0."""
    difference = total - part
    return difference * (np.abs(difference) > 1e-12 * total)


def require_finite(values: Array, columns: pd.Index) -> None:
    """Raise `ValueError` naming the first of `columns`, along the last axis, that is not finite."""
    if not (is_finite := np.isfinite(values)).all():
        column = columns.tolist()[np.nonzero(~is_finite)[-1][0]]
        raise ValueError(f"Column {column!r} holds infinity, or a number too large to square.")


def require_non_negative(*differences: Array) -> None:
    """Raise `ValueError` if a subtraction of tallies gave any negative `differences`."""
    if any((difference < 0).any() for difference in differences):
        raise ValueError("Cannot subtract rows that this tally never counted.")


def normalize_scores(scores: Matrix, log: bool = True) -> Matrix:
    """Apply SciPy's `log_softmax`, or `softmax`, in place to `scores` (n_classes, n_samples)."""
    for rows in iterate_blocks(*scores.T.shape):
        block = scores[:, rows]
        block -= block.max(axis=0)
        odds = np.exp(block)
        if log:
            block -= np.log(odds.sum(axis=0))
        else:
            np.divide(odds, odds.sum(axis=0), out=block)
    return scores


# Access to rows, without copying the table.


@dataclass(frozen=True)
class NumericColumns:
    """A view of numeric features in their original memory. Indexing by rows gives float64."""

    source: NDArray[Any] | list[NDArray[Any]]  # a matrix, or a list of columns
    shape: tuple[int, int]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Indices | slice) -> Matrix:
        return self.get_rows(rows).astype(np.float64, copy=False)

    def get_rows(self, rows: Indices | slice) -> NDArray[Any]:
        """Return `rows` in their original dtype, which saves a pass if the caller casts them."""
        if isinstance(self.source, list):
            return np.array([column[rows] for column in self.source], dtype=np.float64).T
        # `take` is faster than indexing, but copies all of a matrix that is not contiguous.
        if not isinstance(rows, slice) and self.source.flags.c_contiguous:
            return self.source.take(rows, axis=0)
        if not isinstance(rows, slice) and self.source.flags.f_contiguous:
            return self.source.T.take(rows, axis=1).T
        return self.source[rows]

    def get_features(self, features: slice, rows: slice = slice(None)) -> Matrix:
        """Return a copy of `features`, with shape (n_features, n_samples)."""
        if isinstance(self.source, list):
            return np.array([column[rows] for column in self.source[features]], dtype=np.float64)
        return self.source[rows, features].T.astype(np.float64, order="C")

    def select(self, features: Iterable[int | np.integer]) -> NumericColumns:
        """Return a view of the features at these indices."""
        columns = self.source if isinstance(self.source, list) else self.source.T
        selected = [columns[index] for index in features]
        return NumericColumns(selected, (len(self), len(selected)))

    def to_row_major(self) -> NumericColumns:
        """Return the same values with each row contiguous, which is faster to index by rows."""
        if isinstance(self.source, np.ndarray) and self.source.flags.c_contiguous:
            return self
        copy = np.empty(self.shape)
        for rows in iterate_blocks(*self.shape):
            copy[rows] = self.get_rows(rows)
        return NumericColumns(copy, self.shape)


class LabelledRows(NamedTuple):
    """The numeric features of a training set, with each row's class index and weight.

    Equal `weights` may be one broadcast value, with stride 0, which the kernels never expand.
    """

    numbers: NumericColumns
    labels: Codes
    class_count: int
    weights: Vector

    def take(self, rows: Indices) -> LabelledRows:
        """Return a copy of the rows at these indices."""
        numbers = NumericColumns(self.numbers.get_rows(rows), (len(rows), self.numbers.shape[1]))
        weights = self.weights[: len(rows)] if self.weights.strides == (0,) else self.weights[rows]
        return LabelledRows(numbers, self.labels[rows], self.class_count, weights)


class RowGroups(NamedTuple):
    """Row indices sorted by group. Group `g` is `rows[bounds[g] : bounds[g + 1]]`."""

    rows: Indices
    bounds: Indices

    @classmethod
    def from_codes(cls, codes: Codes, group_count: int) -> RowGroups:
        """Build from the group of each row."""
        codes = codes.astype(np.min_scalar_type(group_count), copy=False)  # for a radix sort
        bounds = np.zeros(group_count + 1, dtype=np.intp)
        np.bincount(codes, minlength=group_count).cumsum(out=bounds[1:])
        return cls(codes.argsort(kind="stable"), bounds)

    def iterate_batches(self, width: int) -> Iterator[tuple[slice, Indices, Mask]]:
        """Yield groups, their row indices (n_groups, n_rows), and a mask that excludes padding."""
        starts, sizes = self.bounds[:-1, None], (self.bounds[1:] - self.bounds[:-1])[:, None]
        for groups in iterate_blocks(len(sizes), int(sizes.max()) * width, min_rows=1):
            ranks = np.arange(sizes[groups].max())
            is_row = ranks < sizes[groups]
            rows = self.rows.take(starts[groups] + ranks * is_row, mode="clip")
            for block in iterate_blocks(len(ranks), width):
                yield groups, rows[:, block], is_row[:, block]


# Counts and moments.


def count_categories(
    codes: Codes, category_count: int, labels: Codes, class_count: int, weights: Vector
) -> Matrix:
    """Return the sum of `weights` by class and category. A code of -1 is not counted."""
    counts = np.zeros(class_count * (category_count + 1))
    for rows in iterate_blocks(len(codes), 1, min_rows=len(counts)):
        cells = labels[rows].astype(np.intp) * (category_count + 1) + codes[rows] + 1
        if weights.strides == (0,):
            counts += np.bincount(cells, minlength=len(counts)) * weights[0]
        else:
            counts += np.bincount(cells, weights[rows], len(counts))
    return counts.reshape(class_count, -1)[:, 1:]


def compute_class_moments(data: LabelledRows, reference: MomentFunction) -> Array:
    """Return `reference` of each class's rows, shape (4, n_classes, n_features), in one pass."""
    origin = _choose_origin(data)
    moments = _sum_powers_by_class(data, origin)
    is_inexact = _convert_to_moments(moments, moments, origin)
    _recompute_moments(moments, is_inexact, data, True, reference)
    return moments


def iterate_training_moments(
    data: LabelledRows, folds: Indices, reference: MomentFunction, cell_count: int
) -> Iterator[tuple[slice, RowGroups, Array]]:
    """Yield blocks of folds, their rows, and `reference` of each class's rows in the other folds.

    The moments have shape (4, n_folds, n_classes, n_features). A block fits the CPU cache if the
    caller needs `cell_count` numbers for each fold, class and feature.
    """
    numbers, labels, class_count, weights = data
    fold_count, origin = int(folds.max()) + 1, _choose_origin(data)
    rows, bounds = RowGroups.from_codes(folds * class_count + labels, fold_count * class_count)
    is_fractional = (weights[: 1 if weights.strides == (0,) else None] % 1).any()
    blocks = list(iterate_blocks(fold_count, cell_count * origin.size, min_rows=2))
    totals = _sum_powers_by_class(data, origin)[:, None] if len(blocks) > 1 else None
    for block in blocks:
        groups = RowGroups(rows, bounds[block.start * class_count : block.stop * class_count + 1])
        origins = origin[np.arange(len(groups.bounds) - 1) % class_count]
        sums = _sum_powers(data, groups, origins).reshape(4, -1, *origin.shape)
        totals = sums.sum(axis=1, keepdims=True) if totals is None else totals
        with np.errstate(invalid="ignore"):
            moments = np.subtract(totals, sums, out=sums)
        if is_fractional:  # `subtract_counts`, for the two fields that are counts
            moments[::3] *= np.abs(moments[::3]) > 1e-12 * totals[::3]
        is_inexact = _convert_to_moments(moments, totals, origin)
        for index in np.flatnonzero(is_inexact.any(axis=(1, 2))):
            is_training = folds != block.start + index
            _recompute_moments(moments[:, index], is_inexact[index], data, is_training, reference)
        yield block, RowGroups(rows, groups.bounds[::class_count]), moments


def _choose_origin(data: LabelledRows) -> Matrix:
    """Return a row of each class to shift it by, so that a constant has a variance of exactly 0."""
    examples = np.full(data.class_count, -1)
    for rows in iterate_blocks(len(data.labels), 1024):
        examples[data.labels[rows]] = np.arange(*rows.indices(len(data.labels)))
        if examples.min() >= 0:
            break
    origin = data.numbers[examples]
    if (is_missing := np.isnan(origin)).any():
        origin = np.where(is_missing, np.nan_to_num(np.fmax.reduce(data.numbers[:16])), origin)
    return origin


@np.errstate(invalid="ignore", over="ignore")
def _sum_powers_by_class(data: LabelledRows, origin: Matrix) -> Array:
    """Return `_sum_powers` by class, grouping one block of rows at a time for memory locality."""
    sums = np.zeros((4, *origin.shape))
    for rows in iterate_blocks(len(data.labels), origin.shape[1] // 16 + 1, 512 * len(origin)):
        order, bounds = RowGroups.from_codes(data.labels[rows], len(origin))
        sums += _sum_powers(data, RowGroups(order + rows.start, bounds), origin)
    return sums


@np.errstate(invalid="ignore", over="ignore")
def _sum_powers(data: LabelledRows, groups: RowGroups, origin: Matrix) -> Array:
    """Return sums of shape (4, n_groups, n_features), in the order of the fields of `Moments`.

    The first three are of the powers 0 to 2 of each value less its group's `origin`.
    """
    sums = np.zeros((4, len(origin), 1, origin.shape[1]))
    for batch, rows, is_row in groups.iterate_batches(origin.shape[1]) if origin.size else ():
        weights = (is_row * data.weights[0 if data.weights.strides == (0,) else rows])[:, None]
        shifted = data.numbers[rows.ravel()].reshape(*rows.shape, -1)
        is_non_binary = (shifted != 0) & (shifted != 1)
        shifted -= origin[batch, None]
        linear, count = weights @ shifted, weights.sum(axis=2, keepdims=True)
        if math.isnan(linear.sum()):
            shifted[is_missing := np.isnan(shifted)] = 0
            linear, count = weights @ shifted, weights @ ~is_missing
            is_non_binary &= ~is_missing
        sums[0, batch] += count
        sums[1, batch] += linear
        sums[2, batch] += weights @ np.square(shifted, out=shifted)
        if is_non_binary.all():
            sums[3, batch] += count
        elif is_non_binary.any():
            np.copyto(shifted, is_non_binary)
            sums[3, batch] += weights @ shifted
        del shifted  # so that the next batch reuses its memory while that is in the CPU cache
    return sums[:, :, 0]


@np.errstate(invalid="ignore", over="ignore")
def _convert_to_moments(sums: Array, totals: Array, origin: Matrix) -> Mask:
    """Convert power `sums` to moments in place, and mark those that lost precision.

    That is where cancellation has left less than 1e-4 of the `totals` that they came from.
    """
    is_finite, minimum = np.isfinite(origin + totals[2]), 1e-4 * totals[[0, 2]]
    count, mean, sum_of_squares, _ = sums
    is_observed = count > 0
    shift = divide_or_zero(mean, count)
    sum_of_squares -= shift * mean
    np.add(origin, shift, out=mean)
    if not is_observed.all():
        sums[1:3, ~is_observed] = 0
    is_exact = (count > minimum[0]) & (sum_of_squares >= minimum[1])
    return (is_observed & ~is_exact) | ~is_finite


def _recompute_moments(
    out: Array, is_inexact: Mask, data: LabelledRows, is_used: Mask | bool, compute: MomentFunction
) -> None:
    """Overwrite the classes and features of `out` that are inexact, from the rows that are used."""
    for label in np.flatnonzero(is_inexact.any(axis=1)):
        features = np.flatnonzero(is_inexact[label])
        rows = np.flatnonzero((data.labels == label) & is_used)
        for block in iterate_blocks(len(features), len(rows), min_rows=1):
            x = data.numbers.select(features[block])[rows]
            out[:, label, features[block]] = compute(x, data.weights[rows])


# Evidence.


class KnotTable(NamedTuple):
    """Evidence that is linear between knots and constant beyond them.

    The table of one feature has no other axes. That of several has a feature axis before the knots,
    on which a feature with fewer knots repeats its last, and may have a model axis before that.

    Attributes
    ----------
    knots : ndarray of shape (..., n_knots)
    evidence : ndarray of shape (n_classes, ..., n_knots)
    support : ndarray of shape (..., n_knots)
        The number of training rows at each knot.
    """

    knots: Array
    evidence: Array
    support: Array

    def select(self, index: Indices | slice) -> KnotTable:
        """Index the first axis of `knots`, which is the models or else the features."""
        return KnotTable(self.knots[index], self.evidence[:, index], self.support[index])

    def get_feature(self, index: int) -> KnotTable:
        """Return the table of one feature, without its padding."""
        size = int(self.knots[index].argmax()) + 1
        return KnotTable(*(array[..., index, :size] for array in self))

    def compute_slopes(self) -> Array:
        """Return the slope from each knot to the next, which is 0 after the last."""
        slopes = np.zeros(self.evidence.shape)
        slopes[..., :-1] = divide_or_zero(np.diff(self.evidence), np.diff(self.knots))
        return slopes

    def interpolate(self, x: Array) -> Array:
        """Return `np.interp` of `x` (..., n_samples) for each class, and 0 where `x` is NaN."""
        clipped = x.clip(self.knots[..., :1], self.knots[..., -1:])
        ranks = (clipped[..., None, :] >= self.knots[..., 1:, None]).sum(axis=-2, dtype=np.int16)
        starts = np.arange(0, self.knots.size, self.knots.shape[-1])
        indices = starts.reshape(*self.knots.shape[:-1], 1) + ranks
        evidence, slopes = (
            table.reshape(len(table), -1).take(indices, axis=1)
            for table in (self.evidence, self.compute_slopes())
        )
        return np.where(np.isnan(x), 0, evidence + slopes * (clipped - self.knots.take(indices)))


class SummedEvidence:
    """`naive_bayes.NumericEvidence.compute`, summed over the features by matrix products.

    In terms of a value less its overall mean, a Gaussian's evidence is a polynomial of degree 2,
    and piecewise-linear evidence is a sum of hinge functions, max(value, knot). With two classes
    only the log-odds are computed, which halves the work.

    Parameters
    ----------
    gaussians : naive_bayes.GaussianParameters
    indices : ndarray of shape (n_counted_features,)
        The indices of the features of `table`.
    table : KnotTable or None
    """

    @np.errstate(invalid="ignore", over="ignore", divide="ignore")
    def __init__(
        self, gaussians: Sequence[NDArray[Any]], indices: Indices, table: KnotTable | None
    ):
        mean, variance, origin, overall_variance, radius, _ = gaussians
        offset = mean - origin
        slope = offset / variance
        constant = (offset * slope + np.log(variance / overall_variance)) * -0.5
        quadratic = 0.5 / overall_variance - 0.5 / variance
        # Expanding a narrow Gaussian far from the origin would cancel most of its digits.
        is_inexact = (constant < -1e4).any(axis=-2, keepdims=True)
        if table:
            centres = origin.mT[..., indices, :]
            constant[..., indices] += table.interpolate(centres)[..., 0].swapaxes(0, -2)
            knots = np.moveaxis(table.knots - centres, -1, 0)[..., None, :].copy()  # knot first
            slopes = np.moveaxis(table.compute_slopes().swapaxes(0, -3), -1, 0)
            hinges = contrast_classes(np.diff(slopes[:-1], axis=0, prepend=0)).copy()
            offsets = hinges @ np.maximum(knots[:-1], knots[-1].clip(max=0)).mT
            self.knots, self.hinges, self.hinge_offset = knots, hinges, offsets.sum(axis=0)
            condition = np.abs(hinges).sum(axis=0) * np.abs(knots).max(axis=0)
            is_inexact[..., indices] |= ~(condition < 1e7).all(axis=-2, keepdims=True)
        self.origin, self.indices = origin, indices
        self.max_squares = np.where(is_inexact, -1, radius**2)
        self.coefficients = [contrast_classes(term) for term in (constant, slope, quadratic)]

    @np.errstate(invalid="ignore", over="ignore")
    def compute(self, x: NDArray[Any], models: slice) -> tuple[Array, Indices]:
        """Return `contrast_classes` of the sums, and the rows that need the reference instead.

        `x` has shape (..., n_samples, n_features), and the sums (..., n_classes, n_samples).
        """
        constant, slope, quadratic = (term[models] for term in self.coefficients)
        shifted = np.subtract(x, self.origin[models], dtype=np.float64)
        total = slope @ shifted.mT
        if np.isnan(total).any():
            shifted[is_missing := np.isnan(x)] = 0
            total = slope @ shifted.mT + constant @ ~is_missing.mT
        else:
            total += constant.sum(axis=-1, keepdims=True)
        if len(self.indices):
            total += self._sum_hinges(shifted.take(self.indices, -1, mode="clip"), models)
        total += quadratic @ np.square(shifted, out=shifted).mT

        is_clipped = shifted > self.max_squares[models]
        if not is_clipped.any() and np.isfinite(total).all():
            return total, np.arange(0)
        is_inexact = is_clipped.any(axis=-1) | ~np.isfinite(total).all(axis=-2)
        return total, np.flatnonzero(is_inexact.reshape(-1, x.shape[-2]).any(axis=0))

    def _sum_hinges(self, shifted: Array, models: slice) -> Array:
        """Sum the hinges at `shifted` (..., n_samples, n_counted_features), and overwrite it."""
        knots, total = self.knots[:, models], -self.hinge_offset[models]
        np.minimum(shifted, knots[-1], out=shifted)
        for hinge, knot in zip(self.hinges[:, models], knots, strict=False):
            total = total + hinge @ np.maximum(shifted, knot, out=shifted).mT  # the knots ascend
        return total


def contrast_classes(scores: Array) -> Array:
    """Return the second class less the first if axis -2 has two classes, and otherwise `scores`."""
    return scores[..., 1:, :] - scores[..., :1, :] if scores.shape[-2] == 2 else scores


@np.errstate(invalid="ignore", over="ignore")
def compute_leave_one_out_scores(
    data: LabelledRows, moments: Array, estimate_variance: Callable[[Array, Array, Array], Array]
) -> Matrix | None:
    """Return each row's Gaussian log-likelihood given the other rows, by class, up to a constant.

    The reference is refitting `NaiveBayes(textbook=True)` without each row. `moments` are those of
    all the rows, which are unweighted. The result is None unless every training set is regular: no
    missing value, flag or constant class, and no row that dominates a variance.
    """
    counts, means, squares, non_binary = moments
    row_count = len(data.labels)
    is_regular = (counts.sum(axis=0) == row_count) & (non_binary.sum(axis=0) > 1) & (counts > 2)
    if not (is_regular & (squares > counts * (1e-12 * means) ** 2)).all():
        return None
    scores = np.empty((len(counts), row_count))

    def sum_log_densities(residuals: Matrix, variances: Matrix) -> Vector:
        return (residuals**2 / variances + np.log(variances)).sum(axis=1) / -2

    for rows in iterate_blocks(row_count, 16 * means.shape[1]):
        x, labels = data.numbers[rows], data.labels[rows]
        other_counts, residuals = counts[labels, :1] - 1, x - means[labels]
        held_out_residuals = residuals * (1 + 1 / other_counts)
        removed = residuals * held_out_residuals  # from the sum of squares of the row's class
        if not (removed < (1 - 1e-4) * (class_squares := squares[labels])).all():
            return None
        pooled = (squares.sum(axis=0) - removed) / (row_count - 1)
        for label, count in enumerate(counts[:, 0]):
            variances = estimate_variance(squares[label], count, pooled)
            scores[label, rows] = sum_log_densities(x - means[label], variances)
        variances = estimate_variance(class_squares - removed, other_counts, pooled)
        scores[:, rows][labels, np.arange(len(x))] = sum_log_densities(
            held_out_residuals, variances
        )
    return scores if np.isfinite(scores).all() else None
