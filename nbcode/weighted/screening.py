"""Three screens that separate structure from noise, each allowing for multiple comparisons.

Near-duplicate features
    Found by correlation. A *noisy duplicate* is another feature plus noise: its partial
    correlations given that feature are not significant.
Interaction screening
    Each pair of features is scored by a leave-one-out score statistic on a model's residuals.
Bayesian model averaging
    Bayes factors against the null model, in which the class is independent of every feature. A fit
    that selects among many candidates overfits noise, and its own likelihood cannot reveal that. A
    Bayes factor can, because it averages over the candidates instead of maximising.
"""

from collections.abc import Iterable
from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np
from scipy.special import expit, gammaln

from nbcode._additive import BasisValues
from nbcode._kernels import iterate_blocks
from nbcode._typing import Indices, Mask, Matrix, Vector
from nbcode.weighted.design import Pair
from nbcode.weighted.encoders import PSEUDOCOUNT, Encoder, Targets

EXACT_CORRELATION, NEAR_CORRELATION = 1 - 1e-9, 0.98
DISCRETE_CORRELATION = 0.85  # between discrete features: redrawing 5% already gives 0.95
NEGLIGIBLE_CORRELATION = 0.15  # between features, even if it is significant

MAX_SCREENED_CELLS = 1_000  # beyond this total, the weakest features are not screened for pairs
# The gain that a pair needs, as a multiple of the expected maximum over as many null pairs.
PAIR_THRESHOLD, DUPLICATE_PAIR_THRESHOLD = 0.6, 1.5

SIGNAL_PRIOR_ODDS = 1 / 3
# Equally probable prior variances of a standardised effect. Coefficients that are fitted jointly
# may each be smaller, or else large and opposed, as between near-duplicates.
EFFECT_VARIANCES, JOINT_VARIANCES = 4.0 ** np.arange(-3, 3), 4.0 ** np.arange(-4, 6)


class Duplicates(NamedTuple):
    """The features that duplicate one another."""

    shares: Vector  # by feature: 1 over the size of its set, or 0 for a noisy duplicate
    representatives: Indices  # the strongest feature of each set, in descending strength
    noisy: list[Pair]  # each noisy duplicate, with its original


def find_duplicates(
    correlations: Matrix, strengths: Vector, encoders: list[Encoder], targets: Targets
) -> Duplicates:
    """Group the features, given `LinearInputs.correlations` and their evidence's `strengths`."""
    feature_count, is_discrete = len(encoders), np.array([e.is_discrete for e in encoders])
    first_equal = (correlations[:feature_count, :feature_count] > EXACT_CORRELATION).argmax(axis=1)
    kept = np.unique(first_equal)
    kept = kept[np.argsort(-strengths[kept].round(6), kind="stable")]
    noisy: list[Pair] = []
    # An original may itself be a noisy duplicate, which shows only once its own are removed.
    while originals := _find_originals(correlations, kept[::-1], is_discrete, targets):
        noisy += originals.items()
        kept = kept[~np.isin(kept, list(originals))]
    is_near = correlations[np.ix_(kept, kept)] > NEAR_CORRELATION
    shares = np.zeros(feature_count)
    shares[kept] = 1 / is_near.sum(axis=1)
    shares = shares[first_equal] / np.bincount(first_equal)[first_equal]
    return Duplicates(shares, kept[~np.tril(is_near, -1).any(axis=1)], noisy)


def _find_originals(
    correlations: Matrix, features: Indices, is_discrete: Mask, targets: Targets
) -> dict[int, int]:
    """Return the original of each noisy duplicate among `features`, which are tested in order."""
    classes, row_count = np.arange(len(is_discrete), len(correlations)), targets.weights.sum()
    # Critical values for the largest of so many null correlations, with classes and with features.
    test_counts = len(features) * np.array([len(classes), len(features)])
    class_limit, feature_limit = (np.sqrt(2 * np.log(test_counts)) + 1) / np.sqrt(row_count)
    limits = np.full(len(correlations), max(feature_limit, NEGLIGIBLE_CORRELATION))
    limits[classes] = class_limit
    originals: dict[int, int] = {}
    for index in features if len(features) > 1 else ():
        others = features[features != index]
        nearest = others[correlations[index, others].argmax()]
        minimum = DISCRETE_CORRELATION if is_discrete[[index, nearest]].all() else NEAR_CORRELATION
        if (correlation := correlations[index, nearest]) > minimum and nearest not in originals:
            others = np.append(others[others != nearest], classes)
            indirect = correlations[nearest, others]
            scales = np.sqrt((1 - correlation**2) * np.abs(1 - indirect**2)) + 1e-9
            partial = (correlations[index, others] - correlation * indirect) / scales
            if (np.abs(partial) < limits[others]).all():
                originals[index] = nearest
    return originals


def screen_pairs(
    cells: list[BasisValues], duplicates: Duplicates, proba: Matrix, targets: Targets, limit: int
) -> list[Pair]:
    """Return up to `limit` pairs whose tables would significantly lower the leave-one-out loss.

    The best is first. `cells` are each feature's on its pair basis, and `proba` are the current
    model's probabilities.
    """
    cell_counts = np.cumsum([cells[index].size for index in duplicates.representatives])
    features = sorted(duplicates.representatives[cell_counts <= MAX_SCREENED_CELLS])
    significant: dict[Pair, float] = {}
    if len(features) > 1:
        gains, variances = _compute_gains([cells[index] for index in features], proba, targets)
        pairs = list(combinations(features, 2))
        significant |= _select_significant(pairs, gains, variances, PAIR_THRESHOLD)
    if noisy := duplicates.noisy:
        # The rows in which a noisy duplicate differs may be informative after all. Its pair with
        # the original then gains more than the original's pair with itself.
        triples = ([cells[original]] * 2 + [cells[duplicate]] for duplicate, original in noisy)
        gains, variances = np.dstack([_compute_gains(triple, proba, targets) for triple in triples])
        gains = gains[1] - gains[0]
        significant |= _select_significant(noisy, gains, variances[1], DUPLICATE_PAIR_THRESHOLD)
    return [(min(p), max(p)) for p in sorted(significant, key=lambda p: -significant[p])[:limit]]


def _select_significant(
    pairs: list[Pair], gains: Vector, variances: Vector, threshold: float
) -> dict[Pair, float]:
    """Return the `gains` that exceed `threshold` times the expected maximum under the null."""
    limits = threshold * np.sqrt(2 * np.log(len(pairs)) * variances) + 1e-3
    return {pairs[index]: gains[index] for index in np.flatnonzero(gains > limits)}


def _compute_gains(cells: list[BasisValues], proba: Matrix, targets: Targets) -> Matrix:
    """Return the gain and its null variance for all `combinations`, shape (2, n_pairs).

    To first order, a row gains its residual times the sum of the other residuals in its cell.
    """
    *starts, size = np.cumsum([0, *(feature.size for feature in cells)])
    statistics = np.zeros((2, len(cells), len(cells)))
    for class_index in range(1 if len(proba) == 2 else 0, len(proba)):
        p = proba[class_index]
        residuals = targets.indicators[class_index] - p
        amounts = np.array([residuals, residuals**2 * targets.held_out_weights, p * (1 - p)])
        amounts = (amounts * targets.weights).astype(np.float32)
        sums, squares, information = np.zeros((3, size, size), dtype=np.float32)
        for rows in iterate_blocks(len(p), size, 4096):
            dense = np.concatenate([feature.to_dense(rows) for feature in cells], dtype=np.float32)
            sums += (dense * amounts[0, rows]) @ dense.T
            # A matrix times its own transpose takes half as long as a general product.
            squares += (root := dense**2 * np.sqrt(amounts[1, rows])) @ root.T
            information += (root := dense * np.sqrt(amounts[2, rows])) @ root.T
        information += 2 * PSEUDOCOUNT
        by_cell = np.array([(sums**2 - squares) / information, 2 * (squares / information) ** 2])
        statistics += np.add.reduceat(np.add.reduceat(by_cell, starts, 2), starts, 1, np.float64)
    return statistics[:, *np.triu_indices(len(cells), 1)]


def compute_signal_probability(
    encoders: list[Encoder], pairs: Iterable[BasisValues], design: Matrix, targets: Targets
) -> float:
    """Return the posterior probability that the class depends on the features.

    The four alternatives to the null model are equally probable: one feature's table, one feature's
    linear inputs, one pair's table, and all linear inputs together.

    Parameters
    ----------
    encoders : list of Encoder
        Of the features, without duplicates.
    pairs : iterable of BasisValues
        The cells of the pairs that the fit kept. Every other pair gets a Bayes factor of 0.
    design : ndarray of shape (n_inputs, n_samples)
        All linear inputs.
    targets : Targets
    """
    by_table, by_line = [], []
    for encoder in encoders:
        cells = encoder.count_basis.evaluate(encoder.values)
        by_table.append(_compute_table_log_factor(cells, targets))
        inputs = encoder.compute_inputs(encoder.values)
        by_line.append(_compute_linear_log_factor(inputs, targets, EFFECT_VARIANCES))
    by_pair = [_compute_table_log_factor(cells, targets) for cells in pairs]
    alternatives = [
        _compute_log_mean(by_table),
        _compute_log_mean(by_line),
        float(np.logaddexp.reduce(by_pair) - np.log(max(comb(len(encoders), 2), 1))),
        _compute_linear_log_factor(design, targets, JOINT_VARIANCES),
    ]
    return float(expit(np.log(SIGNAL_PRIOR_ODDS) + _compute_log_mean(alternatives)))


def _compute_table_log_factor(cells: BasisValues, targets: Targets) -> float:
    """Return the log Bayes factor of a Dirichlet-multinomial model of the class in each cell."""
    # The model needs whole rows, so a row that is split between cells goes to the nearest.
    nearest = cells.weights.round(6).argmax(axis=0, keepdims=True)
    cells = BasisValues.from_indices(np.take_along_axis(cells.indices, nearest, 0)[0], cells.size)
    counts, shares = cells.sum_by_cell(targets.indicators * targets.weights), targets.class_shares
    concentrations = 1 / EFFECT_VARIANCES[:, None, None]
    by_class = gammaln(counts + concentrations * shares) - gammaln(concentrations * shares)
    by_cell = gammaln(counts.sum(axis=0) + concentrations) - gammaln(concentrations)
    by_class -= counts * np.log(shares)
    return _compute_log_mean(by_class.sum(axis=(1, 2)) - by_cell.sum(axis=(1, 2)))


def _compute_linear_log_factor(inputs: Matrix, targets: Targets, variances: Vector) -> float:
    """Return the log Bayes factor of a ridge regression of the class indicators on `inputs`."""
    weights, shares, row_count = targets.weights, targets.class_shares, targets.weights.sum()
    totals = inputs @ weights
    scatter = -np.outer(totals, totals / row_count)
    for rows in iterate_blocks(len(weights), len(inputs), 2048):
        scaled = inputs[:, rows] * np.sqrt(weights[rows])
        scatter += scaled @ scaled.T
    eigenvalues, axes = np.linalg.eigh(scatter)
    residuals = (targets.indicators - shares) * weights / np.sqrt(shares)
    squared_scores = ((residuals @ inputs.T @ axes) ** 2).sum(axis=0)
    ratios = 1 + np.outer(variances, eigenvalues.clip(0))
    explained = variances * (squared_scores / ratios).sum(axis=1) / (len(shares) - 1) / row_count
    deviance_drop = -(row_count - 1) * np.log1p(-explained.clip(max=1 - 1e-12))
    return _compute_log_mean((len(shares) - 1) / 2 * (deviance_drop - np.log(ratios).sum(axis=1)))


def _compute_log_mean(logs: Vector | list[float]) -> float:
    """Return the log of the mean of `exp(logs)`."""
    return float(np.logaddexp.reduce(logs) - np.log(len(logs)))
