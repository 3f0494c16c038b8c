"""The design effect of a table's evidence (`overcount`), and its effective number of features.

Both come from the variances, within classes, of each feature's winsorised evidence `e_j`:

    overcount = var(sum(e_j)) / sum(var(e_j))                        Kish's design effect
    effective = sum(w_j * std(e_j)) ** 2 / var(sum(sqrt(w_j) * e_j))

The weight `w_j` runs smoothly from 0, for evidence that was fitted to noise, to 1. Independent
features with equal variances are worth `sum(w_j)`, and copies of one feature are worth its weight.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from nbcode._additive import Term
from nbcode._kernels import divide_or_zero, iterate_blocks, require_finite
from nbcode._preprocessing.duplicates import encode_groups
from nbcode._preprocessing.schema import TrainingSet, encode_table, make_training_set
from nbcode._typing import Array, FeatureSelection, Indices, Labels, Matrix, TableLike, Vector
from nbcode.compare import Interval
from nbcode.naive_bayes import NaiveBayes
from nbcode.tally import Tally

MAX_FEATURES = 2_000
HALF_WEIGHT_P_VALUE = 0.01  # the Bonferroni-adjusted p-value at which a feature's weight is 1/2
# In each class, a feature's evidence for that class is winsorised on 1 row in 25, and on at most 4.
ROWS_PER_WINSORISED, MAX_WINSORISED = 25, 4
# Real tables have rare values that a sample misses, so covering 95% takes a higher nominal level.
NOMINAL_LEVEL = 0.99
SUBSAMPLE_COUNT = 12
REPEAT_COUNT = 4  # of each row, in the fit that imitates a larger table
# A subsample is half of the groups, or as few as give it all three of these.
SUBSAMPLE_VALUES, SUBSAMPLE_GROUPS, SUBSAMPLE_MINORITY_ROWS = 100_000, 10, 100
TWO_CLASS_CONTRASTS = np.array([[1.0, -1.0], [-1.0, 1.0]])

type Groups = Indices | None  # each row's group index, if the rows are grouped
# Row indices, evidence (n_classes, n_rows, n_features), and that for each row's true class.
type Block = tuple[Indices, Array, Matrix]


@dataclass(frozen=True, repr=False)
class WitnessCount:
    """The result of `count_witnesses`. It prints as a sentence, with both intervals.

    Attributes
    ----------
    overcount : Interval
        The number by which to divide the summed evidence, with its 95% interval.
    effective : Interval
        The number of independent witnesses that the features are worth, with its 95% interval.
    by_column : DataFrame of shape (n_features, 5)
        `alone` is the feature's mean evidence for the true class. `lost` is how much of that the
        calibrated sum of all features would lose without it, and is negative if the feature does
        harm. `counted` is how many times the sum holds the feature's own evidence.
        `weight` is the feature's weight in `effective`, from 0 for noise to 1, and `beats_luck`
        says whether that is over 1/2.
    covariance : DataFrame of shape (n_features, n_features)
        Of the features' evidence within classes. So that an outlier cannot dominate it, each
        feature's largest evidence for the true class is winsorised, on up to four rows a class.
    """

    overcount: Interval
    effective: Interval
    by_column: pd.DataFrame
    covariance: pd.DataFrame

    def __repr__(self) -> str:
        feature_count, effective, overcount = len(self.by_column), self.effective, self.overcount
        noun, pronoun = ("column", "its") if feature_count == 1 else ("columns", "their")
        return (
            f"{feature_count:,} {noun}, worth {effective.estimate:.1f} independent witnesses "
            f"(95% interval {effective.low:.1f} to {effective.high:.1f}); "
            f"{pronoun} evidence is counted {overcount.estimate:.1f} times "
            f"({overcount.low:.1f} to {overcount.high:.1f})"
        )


def count_witnesses(
    X: TableLike,
    y: ArrayLike,
    *,
    evidence: bool = False,
    groups: ArrayLike | None = None,
    categorical: FeatureSelection = None,
    numeric: FeatureSelection = None,
) -> WitnessCount:
    """Measure how far the features of a table repeat one another's evidence about the class.

    Parameters
    ----------
    X : data frame or array-like of shape (n_samples, n_features)
        Up to 2,000 features, whose evidence under `NaiveBayes` is counted.
    y : array-like of shape (n_samples,)
        Each row's class. With more than two classes, a row's evidence is that for its own class
        against the others, with most weight on the large and near ones.
    evidence : bool, default=False
        Whether X is evidence already: log-odds or match weights, in any one unit, in favour of the
        later of two sorted classes, and not fitted to these rows. A missing value counts as 0.
    groups : array-like of shape (n_samples,), optional
        For rows that are not independent, a key that they share: a person, or a block of days.
        It widens the intervals, and lowers the weight of a feature that only fits the groups.
    categorical, numeric : list of feature names or indices, or "all", optional
        Features to read as that type, as in `NaiveBayes`.

    Returns
    -------
    WitnessCount

    Examples
    --------
    >>> y = np.arange(20_000) % 2
    >>> first, second = np.random.default_rng(0).normal(y, size=(2, 20_000))
    >>> count = count_witnesses(np.column_stack([first, first, first, second, second, second]), y)
    >>> count  # doctest: +NORMALIZE_WHITESPACE
    6 columns, worth 2.0 independent witnesses (95% interval 2.0 to 2.0);
    their evidence is counted 3.0 times (3.0 to 3.1)
    """
    table = encode_table(X, numeric="all") if evidence else encode_table(X, categorical, numeric)
    training = make_training_set(table, y)
    group_indices = encode_groups(groups, training.weights)
    _check_input(training, group_indices, evidence)
    get_evidence = _read_evidence if evidence else _fit_evidence
    source, parameter_counts = get_evidence(training), np.ones(len(table.columns))
    for term in source.terms:
        parameter_counts[term.features] = max(int((term.support > 0.5).sum()) - 1, 1)
    statistics = _compute_statistics(source, parameter_counts, training, group_indices)

    def count_sample(sample: TrainingSet, groups: Groups) -> Vector:
        if len(sample.classes) < 2:
            return np.array([1.0, 0, 0])  # the counts of no evidence
        return _compute_statistics(get_evidence(sample), parameter_counts, sample, groups).counts

    counts = statistics.counts
    low, high = _compute_bounds(counts, count_sample, training, group_indices)
    # More rows could raise any weight to 1, so the upper bound is that of the unweighted number,
    # unless the weighted number plus its lower margin is larger.
    high[1] = max(high[2], 2 * counts[1] - low[1])
    overcount, effective, _ = map(Interval._make, np.column_stack([counts, low, high]).tolist())
    covariance = pd.DataFrame(statistics.covariance, table.columns, table.columns)
    return WitnessCount(overcount, effective, statistics.to_frame(table.columns), covariance)


def _check_input(training: TrainingSet, groups: Groups, is_evidence: bool) -> None:
    """Raise `ValueError` if there are too many features, or too few classes, rows or groups."""
    classes, class_counts = training.classes.tolist(), np.bincount(training.labels)
    if (feature_count := len(training.table.columns)) > MAX_FEATURES:
        raise ValueError(f"X has {feature_count:,} columns, and the limit is {MAX_FEATURES:,}.")
    if len(classes) < 2 or (is_evidence and len(classes) > 2):
        expected = "two" if is_evidence else "at least two"
        raise ValueError(f"The count needs {expected} classes, and y has {len(classes)}.")
    if np.count_nonzero(class_counts > 1) < 2:
        rarest = classes[class_counts.argmin()]
        raise ValueError(f"y needs two classes with at least two rows each; {rarest!r} has one.")
    if groups is not None and groups.max() < 2:
        raise ValueError("An interval needs at least three groups, and `groups` has 2.")


class _Evidence(NamedTuple):
    """The evidence of a table's rows, and how to turn it into evidence for the true class."""

    compute: Callable[[Indices], Array]  # returns the shape (n_classes, n_rows, n_features)
    contrasts: Matrix = TWO_CLASS_CONTRASTS  # row c multiplies the evidence on a row of class c
    terms: Sequence[Term] = ()  # of the fitted model, if there is one


def _read_evidence(training: TrainingSet) -> _Evidence:
    """Treat the table's values as evidence for the second of two classes."""
    origin = np.nan_to_num(training.table.numbers[:1])  # so that a constant has no rounding error

    def compute_evidence(rows: Indices) -> Array:
        values = training.table.numbers[rows]
        return np.array([np.zeros(values.shape), np.where(np.isnan(values), 0, values) - origin])

    return _Evidence(compute_evidence)


def _fit_evidence(training: TrainingSet) -> _Evidence:
    """Fit naive Bayes, and return its evidence on the training rows."""
    # The table is already encoded, so the model must not infer types from text.
    tally = replace(Tally.from_rows(training), text=frozenset())
    table, contrasts = training.table, TWO_CLASS_CONTRASTS
    model = NaiveBayes.from_tally(tally).additive_model_
    if len(training.classes) > 2:
        contrasts = _compute_contrasts(model.compute_scores(table), training.labels)
    return _Evidence(lambda rows: model.compute_evidence(table.take(rows)), contrasts, model.terms)


def _compute_contrasts(totals: Matrix, labels: Labels) -> Matrix:
    """Return each class's contrast with the others, from summed evidence (n_classes, n_samples).

    Another class is weighted by its number of rows over its distance, which is the symmetric
    Kullback-Leibler divergence plus that of a typical pair of classes. The variance of evidence
    grows with the distance, so each contrast is divided by its square root. Neither a rare class
    nor a distant one can then dominate.
    """
    class_counts, identity = np.bincount(labels), np.eye(len(totals))
    means = np.transpose([np.bincount(labels, total) / class_counts for total in totals])
    one_way = means.diagonal()[:, None] - means
    divergences = (one_way + one_way.T).clip(1e-12)
    pair_counts = (1 - identity) * np.outer(class_counts, class_counts)
    distances = divergences + np.exp(np.average(np.log(divergences), weights=pair_counts))
    shares = (1 - identity) * class_counts / distances
    shares /= shares.sum(axis=1, keepdims=True)
    precisions = 1 / (shares * distances).sum(axis=1)
    scales = np.sqrt(precisions / np.average(precisions, weights=class_counts))
    return (identity - shares) * scales[:, None]


def _iterate_winsorised(evidence: _Evidence, labels: Labels, feature_count: int) -> Iterator[Block]:
    """Yield blocks that cover the rows, with the evidence for the true class winsorised.

    A Gaussian fitted to an outlier gives it enough evidence for its own class to dominate a
    variance. Rows that are among the largest so far are deferred until the caps are known, so that
    most rows are evaluated once.
    """
    class_counts, is_deferred = np.bincount(labels), np.zeros(len(labels), dtype=bool)
    largest = np.full((len(class_counts), MAX_WINSORISED + 1, feature_count), -np.inf)  # ascending

    def iterate_evidence(indices: Indices) -> Iterator[Block]:
        # The blocks are long, since a model evaluates each of its terms in a separate call.
        for block in iterate_blocks(len(indices), len(largest) * feature_count // 8, min_rows=256):
            values = evidence.compute(rows := indices[block])
            yield rows, values, np.einsum("ic,cij->ij", evidence.contrasts[labels[rows]], values)

    for block in iterate_evidence(np.arange(len(labels))):
        rows, values, for_true_class = block
        is_large = (for_true_class > largest[labels[rows], 0]).any(axis=1)
        for label in np.unique(labels[rows][is_large]):
            indices = np.flatnonzero(is_large & (labels[rows] == label))
            candidates = np.vstack([largest[label], for_true_class[indices]])
            largest[label] = np.sort(candidates, axis=0)[len(indices) :]
            is_deferred[rows[indices]] = (for_true_class[indices] > largest[label, 0]).any(axis=1)
        if rows[-1] == len(labels) - 1:  # the caps are final, so this block is not evaluated again
            break
        kept = ~is_deferred[rows] if is_large.any() else slice(None)  # a slice makes no copy
        yield rows[kept], values[:, kept], for_true_class[kept]
    winsorised_counts = np.minimum(class_counts // ROWS_PER_WINSORISED, MAX_WINSORISED)
    caps = largest[np.arange(len(largest)), MAX_WINSORISED - winsorised_counts]
    deferred_blocks = iterate_evidence(np.flatnonzero(is_deferred[: rows[0]]))
    for rows, values, for_true_class in chain([block], deferred_blocks):
        # Infinity is kept, so that the caller can report it.
        is_capped = (for_true_class > caps[labels[rows]]) & np.isfinite(for_true_class)
        yield rows, values, np.where(is_capped, caps[labels[rows]], for_true_class)


class _Statistics(NamedTuple):
    """Statistics of each feature's evidence for the true class."""

    mean: Vector
    covariance: Matrix  # within classes
    weights: Vector
    counts: Vector  # the overcount, and the effective number with and without `weights`

    def to_frame(self, names: pd.Index) -> pd.DataFrame:
        """Return `WitnessCount.by_column`."""
        variances, with_total = self.covariance.diagonal(), self.covariance.sum(axis=1)
        mean, variance = self.mean.sum(), with_total.sum()
        # Calibrated evidence has a variance of twice its mean, which fixes the scale of any sum.
        with_all = divide_or_zero(2 * mean**2, variance)
        without = divide_or_zero(2 * (mean - self.mean) ** 2, variance - 2 * with_total + variances)
        frame = pd.DataFrame({"alone": self.mean, "lost": with_all - without}, names)
        counted = divide_or_zero(with_total, variances)
        return frame.assign(counted=counted, weight=self.weights, beats_luck=self.weights > 0.5)


@np.errstate(over="ignore", invalid="ignore")  # `require_finite` names the feature
def _compute_statistics(
    evidence: _Evidence, parameter_counts: Vector, training: TrainingSet, groups: Groups
) -> _Statistics:
    """Accumulate the statistics over blocks of rows."""
    table, classes, labels, _ = training
    row_count, feature_count, class_counts = len(table), len(table.columns), np.bincount(labels)
    test = _AssociationTest(labels, feature_count, groups)
    sums, products = np.zeros((len(classes), feature_count)), np.zeros((feature_count,) * 2)
    for rows, values, for_true_class in _iterate_winsorised(evidence, labels, feature_count):
        sums += np.eye(len(classes))[labels[rows]].T @ for_true_class
        products += for_true_class.T @ for_true_class
        test.add_rows(rows, values, for_true_class)
    require_finite(products.diagonal(), table.columns)
    means = sums / class_counts[:, None]
    # Two classes have equal weight, whatever their sizes, and a rare third class has little.
    mean = np.average(means, axis=0, weights=class_counts * (1 - class_counts / row_count))
    # A feature that is never wrong has no variance. The second term lets its copies be counted.
    covariance = (products - sums.T @ means) / row_count + 1e-9 * np.outer(mean, mean)
    np.fill_diagonal(covariance, covariance.diagonal().clip(0))

    # The Bonferroni factor is the unweighted effective number, which copies do not change.
    overcount, unweighted = _compute_counts(covariance, np.ones(feature_count))
    p_values = unweighted * test.compute_p_values(parameter_counts)
    weights = HALF_WEIGHT_P_VALUE / (HALF_WEIGHT_P_VALUE + p_values) * (covariance.diagonal() > 0)
    _, effective = _compute_counts(covariance, weights)
    return _Statistics(mean, covariance, weights, np.array([overcount, effective, unweighted]))


def _compute_counts(covariance: Matrix, weights: Vector) -> tuple[float, float]:
    """Return the overcount and the effective number of the features, with these `weights`."""
    if not (variance_sum := weights @ covariance.diagonal()):
        return 1, 0
    # The variance of the sum is kept above 0 where features cancel exactly.
    variance = max(np.sqrt(weights) @ covariance @ np.sqrt(weights), 1e-9 * variance_sum)
    return variance / variance_sum, (weights @ np.sqrt(covariance.diagonal())) ** 2 / variance


class _AssociationTest:
    """The F test of each feature's R² with the class, accumulated over blocks of rows.

    With two classes, R² is the squared correlation between the evidence and the class. With more,
    both are projected on the principal axes of the class indicators, and each axis is weighted by
    its variance, so that a rare class adds little to the statistic or to Satterthwaite's degrees
    of freedom. Grouped rows count as `n_samples` over the design effect of the rows' scores.
    """

    def __init__(self, labels: Labels, feature_count: int, groups: Groups) -> None:
        self.labels, self.groups, self.class_counts = labels, groups, np.bincount(labels)
        priors = self.class_counts / len(labels)
        variances, axes = np.linalg.eigh(np.diag(priors) - np.outer(priors, priors))
        variances, axes = variances[1:], axes[:, 1:]  # the indicators' sum has no variance
        self.projection = (axes * variances**1.5).T
        self.class_codes = (axes - priors @ axes) / np.sqrt(variances)
        self.class_dof = variances.sum() ** 2 / (variances**2).sum()
        self.sums = np.zeros((len(variances), len(priors), feature_count))
        self.squares, self.score_squares = np.zeros((2, feature_count))
        self.group_scores = np.zeros((0 if groups is None else groups.max() + 1, feature_count))

    def add_rows(self, rows: Indices, evidence: Array, for_true_class: Matrix) -> None:
        """Add the rows of one `Block`."""
        labels = self.labels[rows]
        if len(evidence) == 2:
            projected = (for_true_class * (2.0 * labels[:, None] - 1))[None]
        else:  # likelihood ratios are bounded, where the evidence of a distant class is not
            ratios = np.exp(evidence - evidence.max(axis=0))
            ratios /= np.tensordot(self.class_counts / len(self.labels), ratios, 1)
            projected = np.tensordot(self.projection, ratios, 1)
        self.sums += np.eye(len(self.class_counts))[labels].T @ projected
        self.squares += np.einsum("aij,aij->j", projected, projected)
        if self.groups is not None:
            scores = np.einsum("ia,aij->ij", self.class_codes[labels], projected)
            self.score_squares += (scores**2).sum(axis=0)
            cells = self.groups[rows, None] * scores.shape[1] + np.arange(scores.shape[1])
            np.add.at(self.group_scores.ravel(), cells.ravel(), scores.ravel())

    def compute_p_values(self, model_dof: Vector) -> Vector:
        """Return each feature's p-value, given its number of fitted parameters per class."""
        row_count, dof = len(self.labels), self.class_dof
        class_scores = np.einsum("ca,acj->cj", self.class_codes, self.sums)
        squares = self.squares - (self.sums.sum(axis=1) ** 2).sum(axis=0) / row_count
        r_squared = divide_or_zero(class_scores.sum(axis=0) ** 2, squares * row_count * dof)
        r_squared = r_squared.clip(0, 1 - 1e-12)
        effective_rows = row_count / self._compute_design_effects(class_scores)
        residual_dof = np.maximum(effective_rows - model_dof - 1, 1e-9)
        f_statistics = r_squared / (1 - r_squared) * residual_dof / model_dof
        if self.groups is not None:  # the design effect is itself estimated from the groups
            residual_dof = residual_dof.clip(max=max(len(self.group_scores) - 1, 1))
        return special.fdtrc(dof * model_dof, dof * residual_dof, f_statistics)

    def _compute_design_effects(self, class_scores: Matrix) -> Vector | float:
        """Return the variance of the total score by groups over that by rows, or 1 if larger."""
        if self.groups is None:
            return 1.0
        group_counts = np.zeros((len(self.group_scores), len(self.class_counts)))
        np.add.at(group_counts, (self.groups, self.labels), 1)
        means = class_scores / self.class_counts[:, None]
        by_groups = ((self.group_scores - group_counts @ means) ** 2).sum(axis=0)
        by_rows = self.score_squares - (class_scores * means).sum(axis=0)
        return np.maximum(divide_or_zero(by_groups, by_rows), 1)


def _compute_bounds(
    counts: Vector, recount: Callable[..., Vector], training: TrainingSet, groups: Groups
) -> tuple[Vector, Vector]:
    """Return lower and upper bounds on `counts`, which `recount` computes from a sample and groups.

    The margin is from the delete-d jackknife, which suits statistics that are not smooth. It is
    added on both sides of a range that allows for bias. That range covers the subsamples' mean, the
    estimate less a bias that falls as the root of the sample size, and the estimate from the model
    that a larger table would select.
    """
    table, classes, labels, weights = training
    unit_indices = np.arange(len(table)) if groups is None else groups
    unit_count, random = int(unit_indices.max()) + 1, np.random.default_rng(0)
    share = max(SUBSAMPLE_VALUES / (len(table) * len(table.columns)), SUBSAMPLE_GROUPS / unit_count)
    share = max(share, SUBSAMPLE_MINORITY_ROWS / np.sort(np.bincount(labels))[-2])
    size = int(np.ceil(min(share, 0.5) * unit_count))

    def draw_subsample(size: int) -> tuple[TrainingSet, Groups]:
        rows = np.flatnonzero(np.isin(unit_indices, random.choice(unit_count, size, replace=False)))
        present, sublabels = np.unique(labels[rows], return_inverse=True)
        sample = TrainingSet(table.take(rows), classes[present], sublabels, weights[: len(rows)])
        return sample, None if groups is None else np.unique(groups[rows], return_inverse=True)[1]

    estimates = _stabilize_variance(counts)
    replicates = np.array([recount(*draw_subsample(size)) for _ in range(SUBSAMPLE_COUNT)])
    deviations = _stabilize_variance(replicates) - estimates
    scale, mean = np.sqrt(size / (unit_count - size)), deviations.mean(axis=0)
    quantile = special.stdtrit(min(SUBSAMPLE_COUNT, unit_count) - 1, (1 + NOMINAL_LEVEL) / 2)
    margins = quantile * scale * deviations.std(axis=0, ddof=1)

    # With each row repeated, the fit shrinks less and rejects more Gaussians, as with more rows.
    sample, subgroups, baseline = training, groups, counts
    if (sampled_share := min(2 * size / unit_count, 1)) < 1:
        sample, subgroups = draw_subsample(2 * size)
        baseline = recount(sample, subgroups)
    repeated = recount(sample._replace(weights=sample.weights * REPEAT_COUNT), subgroups)
    shift = (_stabilize_variance(repeated) - _stabilize_variance(baseline)) * np.sqrt(sampled_share)

    biases = [scale * mean, -mean / (np.sqrt(unit_count / size) - 1), shift]
    low = estimates + np.min(biases, axis=0) - margins
    high = estimates + np.max(biases, axis=0) + margins
    high[0] = min(high[0], np.log(len(table.columns)))  # the overcount of perfect copies
    low, high = (np.r_[np.exp(bounds[0]), bounds[1:].clip(0) ** 2] for bounds in (low, high))
    return np.minimum(low, counts), np.maximum(high, counts)


def _stabilize_variance(counts: Array) -> Array:
    """Return the log of the overcount, and the roots of the effective numbers, on the last axis."""
    return np.concatenate([np.log(counts[..., :1]), np.sqrt(counts[..., 1:])], axis=-1)
