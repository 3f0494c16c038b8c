"""Platt scaling of any classifier's out-of-fold scores."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any, Self

import numpy as np
import pandas as pd
from msgspec.structs import replace
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags, get_tags, indexable
from sklearn.utils.metaestimators import available_if

from nbcode._additive import AdditiveModel, LogitCompressor
from nbcode._base import BOOLEAN, AdditiveClassifier, Classifier, Constraint
from nbcode._kernels import normalize_scores
from nbcode._preprocessing.duplicates import encode_groups
from nbcode._preprocessing.schema import (
    EncodedTable,
    FeatureSchema,
    TrainingSet,
    convert_to_pandas,
    encode_table,
    get_indices,
    make_training_set,
    take_rows,
    validate_priors,
    validate_table,
)
from nbcode._routing import GroupsConsumerMixin, fit_clone, iterate_layers
from nbcode._typing import Array, Classes, Indices, Labels, Matrix, Priors, TableLike, Vector
from nbcode.naive_bayes import NaiveBayes
from nbcode.repairs.inner_folds import InnerFolds, encode_any_input
from nbcode.scores import exact_log_proba, from_decisions

SLOPE_PENALTY = 3.0  # in nats over all rows, for each factor of e in the log-odds' spread
MIN_SPREAD = 1e-3  # of the recalibrated log-odds, which keeps the rows in order
MIN_THRESHOLD = 10  # the gap between two classes' scores that is never compressed, in nats
THRESHOLD_QUARTILES = 5  # otherwise the threshold is this multiple of the gaps' upper quartile

CLASSIFIER = Constraint(
    "a scikit-learn classifier instance",
    lambda x: not isinstance(x, type) and hasattr(x, "fit") and hasattr(x, "get_params"),
)


def _is_additive(wrapper: Recalibrated) -> bool:
    """Return whether the wrapped model's score is a sum."""
    return isinstance(wrapper.model, AdditiveClassifier) and hasattr(wrapper.model, "evidence")


class Recalibrated(GroupsConsumerMixin, AdditiveClassifier):
    """Platt scaling: a slope and an intercept for a model's log-odds, fitted out of fold.

    With many classes there is one slope, and an intercept for each class. The slope is always
    positive, and is shrunk towards zero when few rows support it. Log-odds far beyond those of
    typical rows are first compressed, without changing their order.

    Parameters
    ----------
    model : classifier
        Any classifier or pipeline. If it has `evidence` and a `scorecard`, so does this. The
        scorecard's last line, "(total)", gives the compression: a total at a distance d from that
        line's points, where d is more than its `value` r, is moved to a distance r (2 - r / d).
        With many classes, subtract those points; if a class then trails the best by more than r,
        each class gets those points less its gap to the best, compressed likewise.
    intercept : bool, default=True
        Without intercepts this is temperature scaling.
    priors : mapping or array-like of shape (n_classes,), optional
        As in `NaiveBayes`. By default, the `priors` or `class_prior` set in `model`, if any.

    Attributes
    ----------
    slope_ : float
    intercepts_ : ndarray of shape (n_classes,)
        They follow any change to the priors.
    model_ : classifier
        The model fitted to all rows, with its own prior parameter unset.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(y := np.arange(400) % 2)
    >>> ten_copies = np.column_stack([x] * 10)
    >>> round(Recalibrated(NaiveBayes()).fit(ten_copies, y).slope_, 1)
    0.1
    """

    _constraints = {"model": CLASSIFIER, "intercept": BOOLEAN}

    def __init__(
        self, model: BaseEstimator, intercept: bool = True, *, priors: Priors = None
    ) -> None:
        self.model = model
        self.intercept = intercept
        self.priors = priors

    def fit(
        self,
        X: TableLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit `model`, and then the slope and intercepts to its out-of-fold scores.

        Parameters
        ----------
        X : any input that `model` takes, with n_samples rows
        y : array-like of shape (n_samples,)
        sample_weight, groups : array-like of shape (n_samples,), optional
            As in `WeightedNaiveBayes.fit`. They are also passed to `model`: `groups` only if it
            uses them. With metadata routing enabled, a pipeline routes both to the steps that
            request them.

        Returns
        -------
        self
        """
        self._check_parameters()
        model, X = (
            deepcopy(clone(self.model)),
            convert_to_pandas(X),
        )  # a frozen model is its own clone
        for layer, name in iterate_prior_parameters(model):
            layer.set_params(**{name: None})
        if isinstance(model, Classifier) and not isinstance(model, Recalibrated):
            table = encode_table(X := validate_table(X), model.categorical, model.numeric)
        else:
            table = encode_any_input(X := indexable(X)[0], sample_weight)
        all_rows = make_training_set(table, y, sample_weight)
        training, classes = all_rows.normalize_weights(), all_rows.classes
        group_indices = encode_groups(groups, all_rows.weights)
        self._compute_log_prior(classes, np.ones(len(classes)))  # validates priors before fitting
        if not all_rows.weights.all():
            X = take_rows(X, np.flatnonzero(all_rows.weights))
        weights = None if sample_weight is None else training.weights
        fitted = fit_clone(model, X, training.classes[training.labels], weights, group_indices)

        inner = InnerFolds.from_training_set(training, group_indices)
        if type(model) is NaiveBayes:
            fitted._fit_from_statistics(inner.discount_tally(fitted.tally_))
            scores = (
                inner.compute_evidence(model, training, summed=True)
                + _get_log_prior(fitted)[:, None]
            )
        else:
            scores = _predict_out_of_fold(model, X, training, inner, weights, group_indices)
        # A probability of 0, as a tree gives, is read as less than any other that the model gives.
        is_finite = np.isfinite(scores)
        self._log_floor = None if is_finite.all() else float(scores[is_finite].min() - np.log(2))
        self._threshold = _choose_threshold(self._add_floor(scores), inner.labels, inner.weights)
        self.slope_, intercepts = fit_scale(
            inner.labels, self._compress_scores(scores).T, self.intercept, inner.weights
        )
        self.model_, self._offsets = fitted, intercepts - np.log(inner.shares)
        shares = np.append(inner.shares, 0)[get_indices(classes, training.classes)]
        return self._set_fitted_attributes(_get_schema(fitted, X), classes, shares)

    @property
    def intercepts_(self) -> Vector:
        """The intercept of each class, including its log-prior."""
        self._check_fitted()
        log_prior = self._compute_log_prior(self.classes_, self._class_shares)
        return log_prior + self._expand_classes(self._offsets)

    @property
    def additive_model_(self) -> AdditiveModel:  # type: ignore[override]
        """The wrapped model's terms, rescaled. It exists only if that model's score is a sum."""
        if not _is_additive(self):
            raise AttributeError(f"The score of {type(self.model).__name__} is not a sum of terms.")
        offsets = self.slope_ * _get_log_prior(self.model_) + self._offsets
        model = self.model_.additive_model_.apply_affine(self.slope_, offsets)
        compressor = LogitCompressor(self._offsets, self.slope_ * self._threshold)
        return replace(model, compressors=[*model.compressors, compressor])

    evidence = available_if(_is_additive)(AdditiveClassifier.evidence)
    scorecard = available_if(_is_additive)(AdditiveClassifier.scorecard)

    def _encode_features(self, X: TableLike) -> Any:
        """Encode X for a model of this package. For any other, only align its columns."""
        self._check_fitted()
        X = convert_to_pandas(X)
        if len(self._schema.columns) and isinstance(X, pd.DataFrame | np.ndarray):
            X = self._schema.align_columns(X, self)
            if self._schema.has_names != isinstance(X, pd.DataFrame):  # or `model_` warns again
                X = pd.DataFrame(X).set_axis(self._schema.columns, axis=1)
        return self.model_._encode_features(X) if isinstance(self.model_, Classifier) else X

    def _compute_log_prior(self, classes: Classes, shares: Array) -> Array:
        """Use the wrapped model's prior parameter if `priors` is None."""
        if self.priors is None:
            for layer, name in iterate_prior_parameters(self.model):
                priors = getattr(layer, name)
                priors = np.divide(priors, np.sum(priors)) if name == "class_prior" else priors
                shares = validate_priors(priors, classes) * (shares > 0)
                break
        return super()._compute_log_prior(classes, shares)

    def _compute_log_likelihood(self, table: EncodedTable) -> Matrix:
        """Rescale the wrapped model's scores."""
        if isinstance(self.model_, Classifier):
            scores = (
                self.model_._compute_log_likelihood(table) + _get_log_prior(self.model_)[:, None]
            )
        else:
            scores = _predict_scores(self.model_, table)
        return self.slope_ * self._compress_scores(scores) + self._offsets[:, None]

    def _add_floor(self, scores: Matrix) -> Matrix:
        """Add a small probability to all, if the model gave any probability of 0 out of fold."""
        return scores if self._log_floor is None else np.logaddexp(scores, self._log_floor)

    def _compress_scores(self, scores: Matrix) -> Matrix:
        """Make `scores` of shape (n_classes, n_samples) finite and bounded."""
        compressor = LogitCompressor(np.zeros(len(scores)), self._threshold)
        return compressor.transform(self._add_floor(scores))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.model).input_tags
        return tags


def iterate_prior_parameters(model: BaseEstimator) -> Iterator[tuple[BaseEstimator, str]]:
    """Yield each nested estimator that sets a prior, outermost first, and the parameter's name."""
    for layer in iterate_layers(model):
        for name in ("priors", "class_prior"):
            if layer.get_params(deep=False).get(name) is not None:
                yield layer, name


def _get_schema(model: BaseEstimator, X: TableLike) -> FeatureSchema:
    """Return the schema of a model of this package, and otherwise only the column names of X."""
    if isinstance(model, Classifier):
        return model._schema
    if isinstance(X, pd.DataFrame):
        return FeatureSchema(X.columns, True, {}, {})
    shape = list(getattr(X, "shape", ()))
    feature_count = getattr(model, "n_features_in_", shape[1] if len(shape) == 2 else 0)
    return FeatureSchema(pd.RangeIndex(feature_count), False, {}, {})


def _get_log_prior(model: Classifier) -> Vector:
    """Return the log-prior of a fitted model."""
    return model._compute_log_prior(model.classes_, model._class_shares)


def _predict_scores(model: BaseEstimator, X: object) -> Matrix:
    """Return log-probabilities, shape (n_classes, n_samples). Margins are read as log-odds."""
    if hasattr(model, "decision_function") and not hasattr(model, "predict_proba"):
        return from_decisions(model.decision_function(X)).T
    return exact_log_proba(model, X).T


def _predict_out_of_fold(
    model: BaseEstimator,
    X: TableLike,
    training: TrainingSet,
    inner: InnerFolds,
    weights: Vector | None,
    groups: Indices | None,
) -> Matrix:
    """Return the scores of `inner`'s entries. A class that a training fold lacks gets its prior."""
    _, classes, labels, _ = training
    scores = np.repeat(np.log(inner.shares)[:, None], len(inner.rows), axis=1)
    for fold in np.unique(inner.folds):
        test = np.flatnonzero(inner.folds == fold)
        fractions = 1 - np.bincount(inner.rows[test], inner.fractions[test], len(labels))
        train = np.flatnonzero(fractions == 1 if weights is None else fractions > 0)
        if len(train_classes := np.unique(labels[train])) > 1:
            train_weights = None if weights is None else (weights * fractions)[train]
            train_groups = None if groups is None else groups[train]
            X_train, y_train = take_rows(X, train), classes[labels[train]]
            fitted = fit_clone(model, X_train, y_train, train_weights, train_groups)
            X_test = take_rows(X, inner.rows[test])
            scores[np.ix_(train_classes, test)] = _predict_scores(fitted, X_test)
    return scores


def _choose_threshold(scores: Matrix, labels: Labels, weights: Vector) -> float:
    """Return the gap to the best score beyond which a score is an outlier in every class."""
    ranked = np.sort(scores, axis=0)
    gaps, threshold = ranked[-1] - ranked[:-1], MIN_THRESHOLD
    for label in np.unique(labels) if len(gaps) else ():
        is_member = labels == label
        class_gaps, gap_weights = gaps[:, is_member].ravel(), np.tile(weights[is_member], len(gaps))
        # Just below 0.75, so that rounding error in the weights cannot change the result.
        quartile = np.quantile(class_gaps, 0.749999, weights=gap_weights, method="inverted_cdf")
        threshold = max(threshold, THRESHOLD_QUARTILES * quartile)
    return float(threshold)


def fit_scale(
    labels: Labels, log_proba: Matrix, intercept: bool = True, weights: Vector | None = None
) -> tuple[float, Vector]:
    """Return the positive slope and the intercepts that minimize the penalized log loss.

    The penalty is negligible with hundreds of rows. It prevents overfitting to a few, and keeps
    the slope finite if the classes are separable.

    Parameters
    ----------
    labels : ndarray of shape (n_samples,)
        Each row's class index.
    log_proba : ndarray of shape (n_samples, n_classes)
        Out-of-fold scores. A row with an infinite score is ignored.
    intercept : bool, default=True
        If False, the intercepts are 0.
    weights : ndarray of shape (n_samples,), optional

    Returns
    -------
    slope : float
    intercepts : ndarray of shape (n_classes,)

    Examples
    --------
    >>> labels = np.tile([0, 0, 0, 1, 1, 1, 1, 0], 1000)
    >>> overconfident = np.log(np.tile([[0.9, 0.1]] * 4 + [[0.1, 0.9]] * 4, (1000, 1)))
    >>> round(fit_scale(labels, overconfident)[0], 2)  # odds of 9 become odds of 3
    0.5
    """
    is_finite = np.isfinite(log_proba).all(axis=1)
    weights = (np.ones(len(labels)) if weights is None else weights)[is_finite]
    shares, scores = weights / weights.sum(), np.ascontiguousarray(log_proba[is_finite].T)
    targets = np.eye(len(scores))[:, labels[is_finite]]
    scores -= scores.mean(axis=0)
    means = intercept * (scores @ shares)
    scores -= means[:, None]
    # Standardized scores keep the problem well conditioned, and invariant to copied features.
    scale = max(float(np.ptp(scores, axis=0) @ shares), 1e-9)
    scores /= scale
    penalty = SLOPE_PENALTY / weights.sum()

    def compute_loss_and_gradient(parameters: Vector) -> tuple[float, Vector]:
        spread = parameters[0]
        calibrated = normalize_scores(spread * scores + parameters[1:, None])
        residuals = (np.exp(calibrated) - targets) * shares
        derivative = (residuals * scores).sum() + penalty / (1 + spread)
        loss = penalty * np.log1p(spread) - (targets * calibrated).sum(axis=0) @ shares
        return loss, np.r_[derivative, intercept * residuals.sum(axis=1)]

    start = np.r_[1, np.log(targets @ shares) if intercept else np.zeros(len(scores))]
    bounds = [(MIN_SPREAD * min(scale, 1), None)] + [(None, None)] * len(scores)
    options = {"ftol": 1e-15, "gtol": 1e-10}
    result = minimize(compute_loss_and_gradient, start, jac=True, bounds=bounds, options=options)
    slope = float(result.x[0] / scale)
    return slope, result.x[1:] - slope * means
