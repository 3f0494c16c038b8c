"""Statistics of stacked contingency tables: strength, p-value and interaction information.

A contingency table counts rows by the bin of one feature and the bin of another.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, gammainc, ndtr

from nbcode._typing import Array, Indices, Matrix, Vector

MIN_ROWS = 10
# Weighted Bonferroni correction over a numeric feature's contrasts. A monotone trend is likeliest.
CONTRAST_WEIGHTS = np.array([1 / 2, 1 / 4, 1 / 8, 1 / 8])
# Strength is the excess over this quantile of its null distribution, which rises in small samples.
NULL_QUANTILE = 0.9


class _Contrasts(NamedTuple):
    """Standardized scores for the bins of one feature, in each of several tables."""

    is_numeric: bool
    proportions: Matrix  # (n_tables, n_bins)
    scores: Array  # (n_tables, n_contrasts, n_bins), with mean 0 and variance 1 over the rows
    weights: Matrix  # (n_tables, n_contrasts), summing to 1, and 0 for a redundant contrast


def compute_dependence(counts: Array, *is_numeric: bool) -> Array:
    """Test each table for independence.

    Parameters
    ----------
    counts : ndarray of shape (n_pairs, n_classes, n_bins, n_bins)
    *is_numeric : bool
        Whether the first feature of every pair is numeric, and whether the second is.

    Returns
    -------
    ndarray of shape (4, n_pairs, n_classes)
        The row count, whether the first feature varies, the strength and the p-value. The last two
        are NaN if there are fewer than `MIN_ROWS` rows, or if either feature is constant.
    """
    margins = np.array([counts.sum(axis=3), counts.sum(axis=2)])
    row_counts, varies = margins[0].sum(axis=2), np.count_nonzero(margins, axis=3) > 1
    strengths, p_values = np.full((2, *row_counts.shape), np.nan)
    if (is_testable := (row_counts >= MIN_ROWS) & varies.all(axis=0)).any():
        first, second = map(_make_contrasts, margins[:, is_testable], is_numeric, strict=True)
        counts, sizes = counts[is_testable], row_counts[is_testable]
        forward = _compute_strength(counts, sizes, first, second)
        strengths[is_testable] = forward.clip(_compute_strength(counts.mT, sizes, second, first))
        p_values[is_testable] = _compute_p_values(counts, sizes, first, second)
    return np.array([row_counts, varies[0], strengths, p_values])


def _make_contrasts(margin: Matrix, is_numeric: bool) -> _Contrasts:
    """Return the mid-rank and three cosines of it if `is_numeric`, or else each bin's indicator."""
    proportions, is_occupied = margin / margin.sum(axis=1, keepdims=True), margin > 0
    bin_counts = is_occupied.sum(axis=1, keepdims=True)
    if is_numeric:
        ranks = proportions.cumsum(axis=1) - proportions / 2
        scores = np.stack([ranks, *(np.cos(order * np.pi * ranks) for order in (2, 3, 4))], axis=1)
        weights = CONTRAST_WEIGHTS * (np.arange(1, 5) < bin_counts)
    else:
        scores = np.eye(margin.shape[1])[None]
        # With two categories, the second indicator is the complement of the first.
        weights = 1.0 * is_occupied * ((bin_counts > 2) | (is_occupied.cumsum(axis=1) == 1))
    scores = scores - scores @ proportions[..., None]
    scores /= np.where(weights[..., None] > 0, np.sqrt(scores**2 @ proportions[..., None]), np.inf)
    return _Contrasts(is_numeric, proportions, scores, weights / weights.sum(axis=1, keepdims=True))


def _compute_strength(counts: Array, sizes: Vector, target: _Contrasts, by: _Contrasts) -> Vector:
    """Return the R² of `target` on the bins of `by`, in excess of its `NULL_QUANTILE`."""
    bin_sizes = np.maximum(by.proportions * sizes[:, None], 1)
    by_contrast = ((target.scores @ counts) ** 2 / bin_sizes[:, None]).sum(axis=2) / sizes[:, None]
    if target.is_numeric:  # of the rank, or of its distance from the median
        r_squared = by_contrast[:, :2].max(axis=1)
    else:  # Goodman and Kruskal's tau, in which a rare category has little weight
        variances = target.proportions * (1 - target.proportions) * (target.weights > 0)
        r_squared = np.vecdot(by_contrast, variances) / variances.sum(axis=1)
    bin_counts = np.count_nonzero(by.proportions, axis=1)
    null = betaincinv((bin_counts - 1) / 2, np.maximum(sizes - bin_counts, 1) / 2, NULL_QUANTILE)
    return np.clip((r_squared - null) / (1 - null), 0, 1)


def _compute_p_values(
    counts: Array, sizes: Vector, first: _Contrasts, second: _Contrasts
) -> Vector:
    """Return the least Bonferroni-adjusted p-value of the correlations between two contrasts."""
    z = first.scores @ counts @ second.scores.mT * (np.sqrt(sizes - 1) / sizes)[:, None, None]
    weights = first.weights[:, :, None] * second.weights[:, None, :]
    # The slower, heavier tail is needed only where the normal tail gives a p-value below 1.
    tables, first_indices, second_indices = candidates = np.nonzero(2 * ndtr(-np.abs(z)) < weights)
    shape = _compute_shape(first, tables, first_indices)
    shape *= _compute_shape(second, tables, second_indices)
    tails, p_values = _compute_tail(z[candidates], sizes[tables], *shape), np.ones(len(counts))
    np.minimum.at(p_values, tables, 2 * tails / weights[candidates])
    return p_values


def _compute_shape(contrasts: _Contrasts, tables: Indices, indices: Indices) -> Matrix:
    """Return the skewness, the excess kurtosis and, if it is binary, the range of each contrast."""
    scores, proportions = contrasts.scores[tables, indices], contrasts.proportions[tables]
    skewness = np.vecdot(scores**2 * scores, proportions)
    kurtosis = np.vecdot(np.square(scores**2), proportions) - 3
    is_binary = (not contrasts.is_numeric) | (np.count_nonzero(proportions, axis=1) == 2)
    return np.array([skewness, kurtosis, is_binary * np.sqrt(skewness**2 + 4)])


def _compute_tail(
    z: Vector, sizes: Vector, skewness: Vector, kurtosis: Vector, step: Vector
) -> Vector:
    """Approximate the permutation tail probability of the standardized correlations `z`.

    The last three arguments are products of the two contrasts' `_compute_shape`. A correlation that
    a few rows determine behaves like a count of rare events, so the tail is that of a Poisson
    variable with matching moments. It tends to the normal tail as `sizes` grow.
    """
    skewness, kurtosis = np.sign(z) * skewness / np.sqrt(sizes), (kurtosis - 6) / sizes
    # A Poisson variable with mean m has squared skewness and excess kurtosis both equal to 1 / m.
    inverse_mean = np.maximum(skewness, 0) ** 2 + np.maximum(kurtosis - skewness**2, 0)
    mean = 1 / np.maximum(inverse_mean, 1e-5)
    # Continuity correction: the correlation of two binary contrasts is discrete.
    z = np.maximum(np.abs(z) - np.maximum(step / np.sqrt(sizes) - 1 / np.sqrt(mean), 0) / 2, 0)
    # Ranks are bounded, so in small samples their tail is lighter than normal. This corrects that
    # to first order, and by no more than Student's t would.
    z *= 1 + np.clip(-kurtosis, 0, 6 / sizes) * np.maximum(z**2 - 3, 0) / 24
    return gammainc(mean + z * np.sqrt(mean), mean)


def compute_interaction(counts: Array) -> Matrix:
    """Estimate each pair's interaction information with the class, in nats.

    Parameters
    ----------
    counts : ndarray of shape (n_pairs, n_classes, n_bins, n_bins)

    Returns
    -------
    ndarray of shape (6, n_pairs)
        The row count; the number of cells whose bins are occupied; the mutual information, overall
        and given the class; the jackknife estimate of their difference; and its standard error.
    """
    pooled, cell_axes = counts.sum(axis=1, keepdims=True), (-3, -2, -1)
    row_counts = pooled.sum(axis=cell_axes)
    proportions = counts / np.maximum(row_counts, 1).reshape(-1, 1, 1, 1)
    overall, within = _compute_pointwise_information(pooled), _compute_pointwise_information(counts)
    pseudo_values = within[1] - overall[1]
    terms = overall[0], within[0], pseudo_values, pseudo_values**2
    *information, gain, mean_square = ((proportions * term).sum(axis=cell_axes) for term in terms)
    # The standard error is at least the effect of one row.
    error = np.sqrt(np.maximum(mean_square - gain**2, 0) * row_counts + 1) / row_counts.clip(1)
    first, second = (np.count_nonzero(pooled.sum(axis=(1, axis)), axis=1) for axis in (3, 2))
    cell_counts = counts.shape[1] * first * second
    return np.array([row_counts, cell_counts, *np.maximum(information, 0), gain, error])


def _compute_pointwise_information(counts: Array) -> Array:
    """Return each cell's pointwise mutual information, stacked on its jackknife pseudo-value."""

    def compute_logs(axes: tuple[int, ...]) -> Array:
        sums = counts.sum(axis=axes, keepdims=True)
        logs = np.log(np.maximum(sums, 1))
        return np.array([logs, sums * logs - (sums - 1) * np.log(np.maximum(sums - 1, 1))])

    return compute_logs(()) + compute_logs((2, 3)) - compute_logs((3,)) - compute_logs((2,))
