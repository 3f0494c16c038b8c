"""Naive Bayes: a tally is turned into evidence, and evidence is summed into a score.

A value's evidence for a class is log P(value | class) - log P(value | any class). The second term
is the same for every class, so it changes no probability. It makes evidence independent of units,
and makes 0 uninformative, which is the evidence of a missing value or an unseen category.

The equations of chapter 1 of Counted Twice come first, then the estimator, then the rules that
choose between Gaussians and counts for a numeric feature.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import chdtrc, ndtr, rel_entr
from sklearn.base import clone
lazy import pandas as pd

from nbcode import _additive, _cross_validation, _kernels
from nbcode._additive import AdditiveModel, CategoricalBasis, Condition, LinearBasis, Term
from nbcode._base import BOOLEAN, NON_NEGATIVE_NUMBER, AdditiveClassifier
from nbcode._kernels import MEAN_TOLERANCE, KnotTable, divide_or_zero, require_finite
from nbcode._preprocessing import alignment, binning, schema
from nbcode._preprocessing.schema import (
    EncodedTable,
    TrainingSet,
    get_indices,
    resolve_feature_indices,
)
from nbcode._typing import (
    Array,
    FeatureNames,
    FeatureSelection,
    Indices,
    Mask,
    Matrix,
    Priors,
    TableLike,
    Vector,
)
from nbcode.tally import Moments, Tally, compute_moments, merge_moments

# Smoothing of 0 is taken as a limit, so that two zero likelihoods cancel and do not give NaN.
MIN_ALPHA, MIN_VARIANCE_SMOOTHING = 1e-300, 1e-30
SIGNIFICANCE_LEVEL = 0.001  # of the test that rejects a feature's Gaussians
CLIPPING_DEVIATIONS = 6
QUADRATURE_WEIGHTS = np.array([0, 1 / 6, 2 / 3, 1 / 6, 0])  # of the lines of a `GaussianTerm`


def compute_log_frequency(
    count: Array, total: Array | float, category_count: NDArray[Any] | float, alpha: Array | float
) -> Array:
    """Return log P(category | class) with additive smoothing: (n_cv + alpha) / (n_c + alpha m).

    Parameters
    ----------
    count, total : ndarray
        n_cv and n_c: the class's rows with this category, and with any. All arguments broadcast.
    category_count : ndarray or float
        m, the number of categories.
    alpha : ndarray or float
        The pseudocount added to every category.

    Returns
    -------
    ndarray

    Examples
    --------
    >>> np.exp(compute_log_frequency(np.array([0, 4]), np.array(4), 2, 1)).round(3).tolist()
    [0.167, 0.833]
    """
    return np.log(count + alpha) - np.log(total + alpha * category_count)


def compute_category_evidence(
    counts: Matrix, totals: Matrix, category_count: Array | float, alpha: Array | float
) -> Matrix:
    """Return log P(category | class) - log P(category), or 0 if either has no rows.

    Parameters
    ----------
    counts : ndarray of shape (n_classes, n_categories)
    totals : ndarray of shape (n_classes, 1) or (n_classes, n_categories)
        Each class's rows with any category.
    category_count, alpha : float or ndarray of shape (n_categories,)

    Returns
    -------
    ndarray of shape (n_classes, n_categories)

    Examples
    --------
    >>> counts = np.array([[3, 3], [1, 3]])
    >>> evidence = compute_category_evidence(counts, np.c_[[6, 4]], 2, alpha=0)
    >>> np.exp(evidence[1] - evidence[0]).round(3).tolist()
    [0.5, 1.5]
    """
    smoothing = np.maximum(category_count, 1), np.maximum(alpha, MIN_ALPHA)
    overall_counts, overall_totals = counts.sum(axis=0), totals.sum(axis=0)
    by_class = compute_log_frequency(counts, totals, *smoothing)
    overall = compute_log_frequency(overall_counts, overall_totals, *smoothing)
    return (by_class - overall) * ((overall_counts > 0) & (totals > 0))


def estimate_variance(
    sum_of_squares: Array, rows: Array, pooled_variance: Array, smoothing: Array | float
) -> Array:
    """Return a class's smoothed variance, (S_c + k s^2) / (n_c + k).

    Parameters
    ----------
    sum_of_squares, rows : ndarray
        S_c and n_c. All arguments broadcast.
    pooled_variance : ndarray
        s^2, the classes' total sum of squares over their total rows.
    smoothing : ndarray or float
        k, the number of imaginary rows. Chapter 1 has k = 1.

    Returns
    -------
    ndarray

    Examples
    --------
    >>> estimate_variance(np.array([0, 8]), np.array([2, 2]), np.array(2), 1).round(3).tolist()
    [0.667, 3.333]
    """
    return (sum_of_squares + smoothing * pooled_variance) / (rows + smoothing)


class GaussianParameters(NamedTuple):
    """The Gaussians of numeric features. Leading axes stack the models of several folds.

    Attributes
    ----------
    mean, variance : ndarray of shape (..., n_classes, n_features)
    overall_mean, overall_variance : ndarray of shape (..., 1, n_features)
        Over all classes. A class that has this Gaussian has no evidence.
    radius : ndarray of shape (..., 1, n_features)
        The distance from `overall_mean` beyond which the Gaussians are not evaluated.
    is_significant : ndarray of shape (..., 1, n_features)
        Whether the classes differ significantly. If so, evidence beyond `radius` keeps its last
        value. Otherwise it is 0, since it would only magnify sampling error.
    """

    mean: Array
    variance: Array
    overall_mean: Array
    overall_variance: Array
    radius: Array
    is_significant: Mask


def compute_gaussian_evidence(gaussians: GaussianParameters, x: Array) -> Array:
    """Return the log of each class's Gaussian density at `x`, less that of the overall Gaussian.

    The kernel `_kernels.SummedEvidence` computes its sum over the features.

    Parameters
    ----------
    gaussians : GaussianParameters
    x : ndarray of shape (..., n_samples, n_features)

    Returns
    -------
    ndarray of shape (..., n_classes, n_samples, n_features)

    Examples
    --------
    >>> mean, one = np.c_[[-1.0, 1.0]], np.ones((1, 1))
    >>> gaussians = GaussianParameters(mean, one, 0 * one, one, np.inf * one, one > 0)
    >>> compute_gaussian_evidence(gaussians, np.array([[2.0]])).ravel().tolist()
    [-2.5, 1.5]
    """
    mean, variance, overall_mean, overall_variance = (a[..., None, :] for a in gaussians[:4])
    x = x[..., None, :, :]
    distance, overall_distance = (
        (x - mean) ** 2 / variance,
        (x - overall_mean) ** 2 / overall_variance,
    )
    return (overall_distance - distance - np.log(variance / overall_variance)) / 2


class NaiveBayes(AdditiveClassifier):
    """Naive Bayes for numeric and categorical features, which reports each feature's evidence.

    Text, categories, booleans and flags are counted. A numeric feature gets a Gaussian in each
    class, unless a goodness-of-fit test on its histogram rejects that. Then it is counted too, at
    about n^(1/3) knots, so an outlier, a sentinel or a rare range cannot hide the other values. A
    missing value or an unseen category is skipped.

    Parameters
    ----------
    alpha : float, default=1.0
        The pseudocount added to every category, or knot, in every class.
    variance_smoothing : float, default=1.0
        The number of rows, each with the feature's pooled within-class variance, added to every
        class when its variance is estimated.
    textbook : bool, default=False
        Whether every numeric feature but a 0/1 flag gets Gaussians, however badly they fit and
        however far out a value lies. The tally then has no histograms.
    priors : mapping or array-like of shape (n_classes,), optional
        The classes' probabilities where the model is to be used, by class or in the order of
        `classes_`. By default, their proportions in the tally. A change needs no refit.
    categorical, numeric : list or "all", optional
        The names, indices or boolean mask of features to give that type, whatever they hold.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    tally_ : Tally
        The sufficient statistics of the training rows.

    Examples
    --------
    >>> X = pd.DataFrame({"size": [0, 2, 3, 5], "colour": ["red", "red", "red", "blue"]})
    >>> model = NaiveBayes().fit(X, ["no", "no", "yes", "yes"])
    >>> model.evidence(pd.DataFrame({"size": [4, None], "colour": ["green", "blue"]})).round(3)
       size  colour
    0   4.5   0.000
    1   0.0   0.693
    """

    _constraints = {
        "alpha": NON_NEGATIVE_NUMBER,
        "variance_smoothing": NON_NEGATIVE_NUMBER,
        "textbook": BOOLEAN,
    }

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        variance_smoothing: float = 1.0,
        textbook: bool = False,
        priors: Priors = None,
        categorical: FeatureSelection = None,
        numeric: FeatureSelection = None,
    ) -> None:
        self.alpha = alpha
        self.variance_smoothing = variance_smoothing
        self.textbook = textbook
        self.priors = priors
        self.categorical = categorical
        self.numeric = numeric

    def fit(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Count the rows, and estimate the model from their tally.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            The class of each row.
        sample_weight : array-like of shape (n_samples,), optional
            Integers are frequencies, and equal repeated rows. If any weight is fractional, all
            are relative, and their scale has no effect.

        Returns
        -------
        self
        """
        self._check_parameters()
        table = schema.encode_table(X, self.categorical, self.numeric, defer_text_parsing=True)
        training = schema.make_training_set(table, y, sample_weight)
        return self._fit_from_statistics(Tally.from_rows(training, not self.textbook))

    def partial_fit(
        self,
        X: TableLike,
        y: ArrayLike,
        classes: Iterable[Hashable] | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Add rows to the tally. Any chunking of the rows gives the same model as `fit`.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        classes : array-like of shape (n_classes,), optional
            Classes to add to `classes_`. New classes and categories may also arrive in any chunk.
        sample_weight : array-like of shape (n_samples,), optional
            As in `fit`.

        Returns
        -------
        self

        Examples
        --------
        >>> model = NaiveBayes().partial_fit([[0], [2]], ["no", "no"])
        >>> model.partial_fit([[3], [5]], ["yes", "yes"]).predict([[4]]).tolist()
        ['yes']
        """
        self._check_parameters()
        old = getattr(self, "tally_", None)
        X = self._schema.align_columns(X, self) if old else X
        table = schema.encode_table(
            X, self.categorical, self.numeric, previous_tally=old, defer_text_parsing=True
        )
        with_histograms = old.histograms is not None if old else not self.textbook
        tally = Tally.from_rows(schema.make_training_set(table, y, sample_weight), with_histograms)
        tally = old + tally if old else tally
        if classes is not None:
            tally = tally.reindex(schema.merge_classes(tally.classes, classes))
        return self._fit_from_statistics(tally, may_be_empty=True)

    @classmethod
    def from_tally(cls, tally: Tally, **parameters: Any) -> Self:
        """Return the model that fitting on the tallied rows would give.

        Parameters
        ----------
        tally : Tally
        **parameters
            Passed to the constructor. `textbook` defaults to how `tally` was counted.

        Returns
        -------
        NaiveBayes

        Examples
        --------
        >>> first = NaiveBayes().fit([[0], [2]], ["no", "no"]).tally_
        >>> second = NaiveBayes().fit([[3], [5]], ["yes", "yes"]).tally_
        >>> NaiveBayes.from_tally(first + second).decision_function([[4]]).round(3).tolist()
        [4.5]
        """
        model = cls(**{"textbook": tally.histograms is None} | parameters)
        model._check_parameters()
        return model._fit_from_statistics(tally)

    def cross_val_log_proba(
        self,
        X: TableLike,
        y: ArrayLike,
        cv: object = 5,
        *,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Matrix:
        """Return each row's log-probabilities from a model fitted to its split's training rows.

        The rows are counted once and each fold is subtracted. This estimator is not modified.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        cv : int, splitter or list of (train, test), default=5
            An integer is a number of stratified folds. A row may be held out once at most.
        groups : array-like of shape (n_samples,), optional
            Passed to the splitter.
        sample_weight : array-like of shape (n_samples,), optional
            As in `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            With the classes in sorted order. A class that a training set lacks gets -inf, and a
            row that is never held out gets NaN.

        Examples
        --------
        >>> log_proba = NaiveBayes().cross_val_log_proba([["a"], ["b"]] * 4, [0, 1] * 4, cv=2)
        >>> np.exp(log_proba[0]).round(3).tolist()
        [0.75, 0.25]
        """
        self._check_parameters()
        X = schema.validate_table(X)
        table = schema.encode_table(X, self.categorical, self.numeric)
        _, classes, labels, weights = training = schema.make_training_set(table, y, sample_weight)
        folds, unassigned_rows, other_splits = _cross_validation.assign_folds(cv, X, labels, groups)
        log_proba = np.empty((len(labels), len(classes)))
        if len(unassigned_rows) < len(labels):
            scores = self._compute_out_of_fold_evidence(training, folds, summed=True)
            class_counts = _cross_validation.count_training_classes(training, folds)
            scores += self._compute_log_prior(classes, class_counts).T.take(folds, axis=1)
            log_proba = _kernels.normalize_scores(scores).T
        log_proba[unassigned_rows] = np.nan
        for train, test in other_splits:
            rows = schema.take_rows(X, train), classes[labels[train]], classes, weights[train]
            model = clone(self).partial_fit(*rows)
            log_proba[test] = model.predict_log_proba(schema.take_rows(X, test))
        return log_proba

    @cached_property
    def additive_model_(self) -> AdditiveModel:  # type: ignore[override]
        """The evidence as a term for each feature, whose last cell is the missing value."""
        self._check_fitted()
        numeric = self._numeric_evidence
        row_count = float(self.tally_.rows.sum() / numeric.unit_weight)
        terms = numeric.list_terms(sorted(self._schema.numeric))
        for index, evidence in self._category_evidence.items():
            categories, counts = self.tally_.categorical[index]
            support = counts.sum(axis=0) / numeric.unit_weight
            terms.append(Term([index], [CategoricalBasis([*categories, None])], evidence, support))
        for term in terms:
            term.scores = np.hstack([term.scores, np.zeros((len(term.scores), 1))])
            term.support = np.append(term.support, max(row_count - term.support.sum(), 0))
        return AdditiveModel(np.zeros(len(self.classes_)), terms, row_count)

    def _fit_from_statistics(self, counted: Tally, may_be_empty: bool = False) -> Self:
        """Estimate the model from the tally `counted`. An error leaves the estimator unchanged."""
        if not may_be_empty:
            self._compute_log_prior(counted.classes, counted.rows)
        elif self.priors is not None:
            schema.validate_priors(self.priors, counted.classes)
        if counted.histograms is None and not self.textbook:
            raise ValueError(
                "textbook=False needs histograms, but the tally was counted with textbook=True. "
                "Fit the rows again."
            )
        unit_weight = schema.compute_unit_weight(counted.weight_statistics)
        tally = self._resolve_feature_types(counted, float(unit_weight))
        _require_squarable(tally.moments, tally.columns)

        numeric = np.flatnonzero(tally.moments.rows.any(axis=0))
        features = numeric if len(numeric) < len(tally.columns) else slice(None)
        ranks = {index: rank for rank, index in enumerate(numeric.tolist())}
        self._numeric_evidence = NumericEvidence(
            self._get_numeric_settings(tally.columns, features),
            tally.moments.select(..., features),
            tally.histograms and tally.histograms.select_features(features),
            unit_weight,
            {ranks[index]: table for index, table in tally.imported.items() if index in ranks},
        )
        alpha = self.alpha * unit_weight
        self._category_evidence = {
            index: compute_category_evidence(
                counts, counts.sum(1, keepdims=True), len(names), alpha
            )
            for index, (names, counts) in tally.categorical.items()
        }
        categories = {index: names for index, (names, _) in tally.categorical.items()}
        self.__dict__.pop("additive_model_", None)
        self.tally_, units = counted, {index: tally.units.get(index) for index in ranks}
        feature_schema = schema.FeatureSchema(tally.columns, tally.has_names, units, categories)
        return self._set_fitted_attributes(feature_schema, tally.classes, tally.rows)

    def _resolve_feature_types(self, tally: Tally, unit_weight: float) -> Tally:
        """Return `tally` with the text that is declared or inferred to be numeric converted."""
        features, columns = tally.categorical, tally.columns
        categorical = resolve_feature_indices(self.categorical, columns)
        if conflicts := [index for index in categorical if not tally.get_category_counts(index)]:
            raise ValueError(
                f"`categorical` includes {(name := columns.tolist()[min(conflicts)])!r}, but "
                f"`tally` stores it as numeric. Refit with `categorical=[{name!r}]`."
            )
        if not features:
            return tally
        numeric = resolve_feature_indices(self.numeric, columns)
        undeclared = tally.text - categorical - numeric
        numeric |= alignment.find_numeric_text(features, undeclared, columns, unit_weight)
        return tally.replace_features(alignment.parse_features(features, numeric, columns))

    def _get_numeric_settings(self, columns: pd.Index, numeric: Indices | slice) -> NumericSettings:
        """Return the current parameters, for the features at the indices `numeric`."""
        may_be_flag = np.ones(len(columns), dtype=bool)
        may_be_flag[list(resolve_feature_indices(self.numeric, columns))] = False
        smoothing = max(self.variance_smoothing, MIN_VARIANCE_SMOOTHING)
        return NumericSettings(
            columns[numeric], may_be_flag[numeric], self.alpha, smoothing, self.textbook
        )

    def _compute_log_likelihood(self, table: EncodedTable) -> Matrix:
        """Return the sum of every feature's evidence, shape (n_classes, n_samples).

        With the log-prior, which the base class adds, this is chapter 1's sum of log-odds. It
        equals `additive_model_.compute_scores` up to a constant in each row, and is faster.
        """
        scores, lookups = np.zeros((len(self.classes_), len(table))), []
        for index, evidence in self._category_evidence.items():
            codes, categories = table.categorical[index]
            indices = get_indices([*categories, None], self._schema.categories[index])
            lookups.append((evidence[:, indices] * (indices >= 0), codes))
        # A feature that is counted at knots is read repeatedly, so it needs more of the CPU cache.
        width = len(table.numeric) + 3 * len(self._numeric_evidence.parameters.counted_indices)
        for rows in _kernels.iterate_blocks(len(table), max(width, len(scores))):
            if len(table.numeric):
                total = self._numeric_evidence.compute_total(table.numbers.get_rows(rows))
                scores[-len(total) :, rows] = total
            for evidence, codes in lookups:
                scores[:, rows] += evidence.take(codes[rows], axis=1)
        return scores

    def _compute_out_of_fold_evidence(
        self, training: TrainingSet, folds: Indices, summed: bool = False
    ) -> Array:
        """Return each row's evidence from the other folds, (n_classes, n_samples, n_features).

        If `summed`, return its sum over the features, up to a constant in each row.
        """
        table, classes, labels, weights = training
        data = _kernels.LabelledRows(table.numbers, labels, len(classes), weights)
        is_leave_one_out = summed and np.array_equal(folds, np.arange(len(table)))
        if self.textbook and is_leave_one_out and not table.categorical and (weights == 1).all():
            moments = _kernels.compute_class_moments(data, compute_moments)
            estimate = partial(estimate_variance, smoothing=self.variance_smoothing)
            scores = _kernels.compute_leave_one_out_scores(data, moments, estimate)
            if scores is not None:
                return scores

        data = data._replace(numbers=table.numbers.to_row_major())
        evidence = np.zeros((len(classes), len(table), 1 if summed else len(table.columns)))
        unit_weights = _cross_validation.compute_training_unit_weights(training, folds)
        settings = self._get_numeric_settings(table.columns, table.numeric)
        statistics = _cross_validation.iterate_training_statistics(
            data, folds, compute_moments, not self.textbook
        )
        for block, held_out, moments, histograms in statistics if len(table.numeric) else ():
            units = unit_weights[block, None, None]
            models = NumericEvidence(settings, Moments(*moments), histograms, units)
            for batch, rows, is_row in held_out.iterate_batches(len(table.numeric)):
                x = data.numbers.get_rows(rows.ravel()).reshape(*rows.shape, -1)
                if summed:
                    totals = models.compute_total(x, batch).swapaxes(0, 1)
                    evidence[-len(totals) :, rows[is_row], 0] = totals[:, is_row]
                else:
                    values = models.compute(x, batch).swapaxes(0, 1)
                    evidence[:, rows[is_row][:, None], table.numeric] = values[:, is_row]
        for index, (codes, _) in table.categorical.items():
            counts, totals, sizes, pair_folds, row_pairs = (
                _cross_validation.count_training_categories(codes, training, folds)
            )
            alphas = self.alpha * unit_weights[pair_folds]
            values = compute_category_evidence(counts, totals, sizes, alphas)
            evidence[:, :, 0 if summed else index] += values.take(row_pairs, axis=1)
        return evidence[:, :, 0] if summed else evidence


def _require_squarable(moments: Moments, columns: pd.Index) -> None:
    """Raise `ValueError` if a feature's squares overflow, or underflow to look constant."""
    size = np.abs(moments.mean).max(axis=0)
    require_finite(np.where(size > 1e150, np.inf, moments.sum_of_squares), columns)
    if (is_tiny := (size > 0) & (size < 1e-140)).any():
        means = np.where(moments.rows > 0, moments.mean, np.nan)
        if names := columns[is_tiny & (np.fmax.reduce(means) > np.fmin.reduce(means))].tolist():
            raise ValueError(f"Column {names[0]!r} holds numbers too small to square; rescale it.")


# Numeric features: Gaussians where they fit, and otherwise counts at knots.


class NumericSettings(NamedTuple):
    """The parameters of `NaiveBayes` that concern its numeric features, as they were at fit."""

    columns: FeatureNames
    may_be_flag: Mask
    alpha: float
    smoothing: float
    textbook: bool


class NumericParameters(NamedTuple):
    """The estimates for numeric features. Those at `counted_indices` use `table` instead."""

    gaussians: GaussianParameters
    counted_indices: Indices
    table: KnotTable | None


@dataclass
class NumericEvidence:
    """The evidence of numeric features, estimated at first use, since a stream may never predict.

    The models of several folds may be stacked, on a leading axis of `moments` and `unit_weight`,
    and as further features of `histograms`.
    """

    settings: NumericSettings
    moments: Moments
    histograms: binning.Histograms | None
    unit_weight: Array
    imported: dict[int, binning.ImportedEvidence] = field(default_factory=dict)

    @np.errstate(invalid="ignore", over="ignore")
    def compute(self, x: NDArray[Any], models: slice = slice(None)) -> Array:
        """From `x` (..., n_samples, n_features), return (..., n_classes, n_samples, n_features)."""
        gaussians, counted_indices, table = self.parameters
        gaussians = GaussianParameters._make(array[models] for array in gaussians)
        x = x.astype(np.float64, copy=False)
        evidence = _compute_clipped_evidence(gaussians, x, self.settings.columns)
        if table:
            counted = table.select(models).interpolate(x.mT[..., counted_indices, :])
            evidence[..., counted_indices] += counted.swapaxes(0, -3).mT
        return evidence

    def compute_total(self, x: NDArray[Any], models: slice = slice(None)) -> Array:
        """Return `compute` summed over the features. With two classes, return their difference."""
        total, inexact_rows = self._kernel.compute(x, models)
        if len(inexact_rows):
            evidence = self.compute(x[..., inexact_rows, :], models)
            total[..., inexact_rows] = _kernels.contrast_classes(evidence.sum(axis=-1))
        return total

    def list_terms(self, feature_indices: list[int]) -> list[Term]:
        """Return a term for each feature, without a cell for the missing value."""
        gaussians, counted_indices, table = self.parameters
        table_rows = {rank: row for row, rank in enumerate(counted_indices.tolist())}
        terms, supports = [], np.outer(self.moments.rows.sum(axis=0), QUADRATURE_WEIGHTS)
        for rank, index in enumerate(feature_indices):
            if table and rank in table_rows:
                knots, evidence, support = table.get_feature(table_rows[rank])
                basis = LinearBasis(knots, has_missing=True)
                terms.append(Term([index], [basis], evidence, support))
                continue
            feature, support = slice(rank, rank + 1), supports[rank] / self.unit_weight
            parameters = GaussianParameters._make(array[:, feature] for array in gaussians)
            name = self.settings.columns[feature]
            terms.append(
                GaussianTerm([index], [], np.ones((1, 1)), support, gaussians=parameters, name=name)
            )
        return terms

    @cached_property
    def _kernel(self) -> _kernels.SummedEvidence:
        """The coefficients with which `compute_total` sums the evidence."""
        return _kernels.SummedEvidence(*self.parameters)

    @cached_property
    @np.errstate(invalid="ignore", over="ignore", divide="ignore")
    def parameters(self) -> NumericParameters:
        """The Gaussians of the features that keep them, and the knots of the others."""
        gaussians, varies = self.estimate_gaussians()
        if self.histograms and not self.settings.textbook and varies.any():
            gaussians = _estimate_clipping(gaussians, self.moments.rows / self.unit_weight)
            is_counted, table = self._count_at_knots(self.histograms, gaussians, varies)
        elif (is_counted := varies & self.settings.may_be_flag & self.moments.is_flag()).any():
            table = self._count_flags(is_counted)
        if not len(indices := np.flatnonzero(np.atleast_2d(is_counted).any(axis=0))):
            return NumericParameters(gaussians, indices, None)
        table = table.select(np.arange(is_counted.size).reshape(is_counted.shape)[..., indices])
        is_gaussian = ~is_counted[..., None, :]
        gaussians = gaussians._replace(radius=np.where(is_gaussian, gaussians.radius, np.inf))
        return NumericParameters(_mask_gaussians(gaussians, is_gaussian), indices, table)

    @np.errstate(invalid="ignore", over="ignore", divide="ignore")
    def estimate_gaussians(self) -> tuple[GaussianParameters, Mask]:
        """Return every feature's Gaussians, without clipping, and whether the feature varies."""
        rows, mean, sum_of_squares, _ = self.moments
        total_rows, overall_mean, total_squares, _ = merge_moments(self.moments, axis=-2)
        require_finite(total_squares, self.settings.columns)
        varies = total_squares > total_rows * (np.finfo(float).eps * overall_mean) ** 2
        overall_variance = np.where(varies, divide_or_zero(total_squares, total_rows), 1)
        pooled = divide_or_zero(sum_of_squares.sum(axis=-2, keepdims=True), total_rows)
        # If every class is constant, the overall variance is the only scale.
        pooled = np.where(pooled > MEAN_TOLERANCE**2 * overall_variance, pooled, overall_variance)
        smoothing = self.settings.smoothing * self.unit_weight
        variance = estimate_variance(sum_of_squares, rows, pooled, smoothing)
        clipping = np.full(varies.shape, np.inf), np.ones_like(varies)
        gaussians = GaussianParameters(mean, variance, overall_mean, overall_variance, *clipping)
        # A constant feature has no evidence, nor has a class with none or all of its values.
        is_informative = varies & (rows > 0) & (rows < total_rows)
        return _mask_gaussians(gaussians, is_informative), varies[..., 0, :]

    def _count_flags(self, is_flag: Mask) -> KnotTable:
        """Return the evidence of flags, as categories at the knots 0 and 1."""
        counts = self.moments.count_flag_values() / np.expand_dims(self.unit_weight, -1)
        counts = _flatten_models(counts, class_axis=-3)
        totals = counts.reshape(len(counts), -1, 2).sum(axis=2).repeat(2, axis=1)
        evidence = compute_category_evidence(counts, totals, 2, self.settings.alpha)
        evidence = evidence.reshape(len(counts), -1, 2) * is_flag.reshape(-1, 1)
        knots = np.tile([0.0, 1.0], (is_flag.size, 1))
        return KnotTable(knots, evidence, counts.sum(axis=0).reshape(-1, 2))

    def _count_at_knots(
        self, histograms: binning.Histograms, gaussians: GaussianParameters, varies: Mask
    ) -> tuple[Mask, KnotTable]:
        """Return which features' Gaussians are rejected, and the evidence of those at knots.

        They are rejected for two values, a point mass, a constant class or a poor fit.
        """
        rows, _, sum_of_squares, _ = self.moments
        unit_weights = np.broadcast_to(self.unit_weight, gaussians.overall_mean.shape).ravel()
        knot_counts, bins = binning.count_at_knots(histograms, unit_weights)
        is_binary = np.diff(knot_counts.feature_bounds).reshape(varies.shape) == 2
        is_constant = (sum_of_squares == 0) & (rows > 2.001 * self.unit_weight)
        fits_poorly = _compute_fit_p_values(bins, gaussians) < SIGNIFICANCE_LEVEL
        is_counted = (bins.has_point_mass | fits_poorly).reshape(varies.shape)
        is_counted |= (is_binary & self.settings.may_be_flag) | is_constant.any(axis=-2)
        is_counted &= varies
        evidence = _compute_knot_evidence(knot_counts, self.settings.alpha)
        if not self.imported:
            return is_counted, knot_counts.to_table(evidence, is_counted.ravel())
        table = knot_counts.to_table(evidence, np.ones_like(is_counted))
        row_counts = rows.sum(axis=0) / self.unit_weight
        return binning.merge_imported(table, is_counted, self.imported, row_counts)


class GaussianTerm(Term, kw_only=True):
    """The quadratic term of one Gaussian feature, whose evidence is scaled by `scores[0, 0]`.

    It has no basis, since interpolating a narrow class's parabola would cancel most of its digits.
    """

    gaussians: GaussianParameters
    name: FeatureNames  # of length 1, for error messages

    def compute_scores(self, values: list[_additive.FeatureValues]) -> Matrix:
        """Return scores of shape (n_classes, n_samples), given the `values` of all features."""
        x = np.asarray(values[self.features[0]])[:, None]
        return self.scores[0, 0] * _compute_clipped_evidence(self.gaussians, x, self.name)[..., 0]

    @np.errstate(invalid="ignore", over="ignore")
    def to_table(self) -> _additive.TermTable:
        """Return the ends of the clipping range, and three points that define the parabola."""
        _, _, centre, variance, radius, is_significant = self.gaussians
        step = np.sqrt(3 * variance)  # gives the nodes of Gauss-Hermite quadrature
        points = centre + np.vstack([-radius, -step, 0 * step, step, radius])
        scores = self.scores[0, 0] * compute_gaussian_evidence(self.gaussians, points)[..., 0]
        scores[:, [0, -1]] *= is_significant
        operators = "below", "curve at", "curve at", "curve at", "above"
        lines = np.flatnonzero(np.isfinite(points))
        conditions = [Condition(operators[line], points[line].item()) for line in lines]
        scores = np.hstack([scores[:, lines], np.zeros((len(scores), 1))])
        by_feature = {self.features[0]: [*conditions, _additive.MISSING]}
        return _additive.TermTable(by_feature, scores, self.support[[*lines, -1]], self.features)


@np.errstate(invalid="ignore", over="ignore")
def _compute_clipped_evidence(gaussians: GaussianParameters, x: Array, columns: pd.Index) -> Array:
    """Return `compute_gaussian_evidence` of `x` clipped to `radius`, and 0 for a missing value."""
    mean, variance, centre, overall_variance, radius, is_significant = gaussians
    is_missing = np.isnan(x)
    require_finite(np.where(is_missing, 0, x), columns)
    clipped = x.clip(centre - radius, centre + radius)
    is_used = ((mean != centre) | (variance != overall_variance)).any(axis=-2, keepdims=True)
    has_evidence = (is_used & ~is_missing & (is_significant | (clipped == x)))[..., None, :, :]
    evidence = np.where(has_evidence, compute_gaussian_evidence(gaussians, clipped), 0)
    require_finite(evidence, columns)
    return evidence


def _flatten_models(array: Array, class_axis: int) -> Matrix:
    """Move `class_axis` to the front, and flatten all the other axes."""
    return np.moveaxis(array, class_axis, 0).reshape(array.shape[class_axis], -1)


def _mask_gaussians(gaussians: GaussianParameters, is_kept: Mask) -> GaussianParameters:
    """Return a copy with the overall Gaussian, and so no evidence, where not `is_kept`."""
    return gaussians._replace(
        mean=np.where(is_kept, gaussians.mean, gaussians.overall_mean),
        variance=np.where(is_kept, gaussians.variance, gaussians.overall_variance),
    )


def _estimate_clipping(gaussians: GaussianParameters, rows: Array) -> GaussianParameters:
    """Set `radius` to cover `CLIPPING_DEVIATIONS` of each class, or more if `rows` are few."""
    mean, variance, overall_mean, overall_variance, *_ = gaussians
    total, is_observed = rows.sum(axis=-2, keepdims=True), rows > 0
    deviations = CLIPPING_DEVIATIONS + divide_or_zero(2000, total**2)
    radii = (np.abs(mean - overall_mean) + deviations * np.sqrt(variance)) * is_observed
    # The likelihood-ratio statistic against one Gaussian, and a high quantile of chi-squared.
    statistic = (rows * np.log(overall_variance / variance)).sum(axis=-2, keepdims=True)
    degrees = 2 * np.maximum(is_observed.sum(axis=-2, keepdims=True) - 1, 0)
    is_significant = statistic > np.minimum(degrees + 4 * np.sqrt(2 * degrees) + 4, total)
    return GaussianParameters(*gaussians[:4], radii.max(axis=-2, keepdims=True), is_significant)


def _compute_fit_p_values(bins: binning.BinnedCounts, gaussians: GaussianParameters) -> Vector:
    """Return each feature's p-value in the G-test of `bins` against the classes' Gaussians.

    It is the smaller of two: for all classes together, and for the worst class with Bonferroni's
    correction, since the misfit of a small class would be diluted by the others.
    """
    starts, sizes = bins.feature_bounds[:-1], np.diff(bins.feature_bounds)
    mean, variance = (_flatten_models(array, -2).repeat(sizes, 1) for array in gaussians[:2])
    below = ndtr((bins.lower_edges - mean) / np.sqrt(variance))
    above = np.roll(below, -1, axis=1)
    above[:, starts + sizes - 1] = 1
    totals = np.add.reduceat(bins.counts, starts, axis=1)
    expected = totals.repeat(sizes, 1) * np.maximum(above - below, 1e-12)
    statistics = 2 * np.add.reduceat(rel_entr(bins.counts, expected), starts, axis=1).clip(0)
    # The Gaussians are fitted to the values and not to the bins, so this bound is conservative.
    degrees, class_counts = np.maximum(sizes - 1, 1), np.maximum((totals > 0).sum(axis=0), 1)
    joint_p_values = chdtrc(class_counts * degrees, statistics.sum(axis=0))
    return np.minimum(joint_p_values, class_counts * chdtrc(degrees, statistics.max(axis=0)))


def _compute_knot_evidence(knot_counts: binning.KnotCounts, alpha: float) -> Matrix:
    """Return each class's evidence at each knot: its segment's, plus its own within that segment.

    A feature with only two values is smoothed like a categorical one.
    """
    _, counts, feature_bounds, segment_bounds, _ = knot_counts
    segment_counts = np.add.reduceat(counts, segment_bounds[:-1], axis=1)
    first_segments = segment_bounds.searchsorted(feature_bounds)
    segment_evidence = _compute_shrunk_evidence(segment_counts, first_segments, alpha)
    evidence = _compute_shrunk_evidence(counts, segment_bounds, alpha)
    evidence += segment_evidence.repeat(np.diff(segment_bounds), axis=1)
    sizes = np.diff(feature_bounds)
    totals = np.add.reduceat(counts, feature_bounds[:-1], axis=1).repeat(sizes, axis=1)
    binary_evidence = compute_category_evidence(counts, totals, 2, alpha)
    return np.where(sizes.repeat(sizes) == 2, binary_evidence, evidence)


def _compute_shrunk_evidence(counts: Matrix, bounds: Indices, alpha: float) -> Matrix:
    """Return the log of observed over expected counts, shrunk by each group's James-Stein factor.

    `counts` has shape (n_classes, n_cells), and each group of cells starts at one of `bounds`. The
    expected counts have the group's class proportions. The factor is 0 if the group's G statistic
    is no larger than its degrees of freedom, which is its mean under independence.
    """
    starts, sizes, alpha = bounds[:-1], np.diff(bounds), max(alpha, MIN_ALPHA)
    totals = np.add.reduceat(counts, starts, axis=1)
    expected = counts.sum(axis=0) * divide_or_zero(totals, totals.sum(axis=0)).repeat(sizes, axis=1)
    statistics = 2 * np.add.reduceat(rel_entr(counts, expected).sum(axis=0), starts)
    degrees = (np.count_nonzero(totals, axis=0) - 1) * (sizes - 1)
    factors = 1 - divide_or_zero(degrees, np.maximum(statistics, degrees))
    return factors.repeat(sizes) * (np.log(counts + alpha) - np.log(expected + alpha))
