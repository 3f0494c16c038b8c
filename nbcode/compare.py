"""The book's cross-validation protocol, its baselines, and paired confidence intervals."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product, zip_longest
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats
from sklearn.base import BaseEstimator
from sklearn.model_selection import StratifiedKFold
from sklearn.utils import indexable

from nbcode import scores
from nbcode._cross_validation import split_groups
from nbcode._logistic import tuned_logistic, tuned_splines  # noqa: F401 (public here)
from nbcode._preprocessing.duplicates import encode_groups
from nbcode._preprocessing.schema import convert_to_pandas, encode_labels, get_indices, take_rows
from nbcode._routing import fit_clone
from nbcode._typing import Array, Indices, Labels, Matrix, TableLike, Vector
from nbcode.scores import Score, accuracy, auc, log_loss

Split = Sequence[tuple[Indices, Indices]]  # the training and test rows of each fold of one repeat
type Runs = Mapping[Any, HeldOut]  # by name; a mapping's key type is invariant

SCORES: dict[str, Score] = {"accuracy": accuracy, "auc": auc, "log_loss": log_loss}
TIE_TOLERANCE = 1e-12  # the rounding error within which the folds' differences are equal


def stratified_splits(
    y: ArrayLike, repeats: int = 5, folds: int = 5, *, groups: ArrayLike | None = None
) -> list[Split]:
    """Return the splits of repeated stratified k-fold cross-validation.

    Parameters
    ----------
    y : array-like of shape (n_samples,)
        Each row's class.
    repeats : int, default=5
        The number of shuffles, whose seeds are 0, 1, 2, ...
    folds : int, default=5
        The number of folds in each repeat, which is reduced to the number of any `groups`.
    groups : array-like of shape (n_samples,), optional
        Each row's group. The rows of a group are in one fold.

    Returns
    -------
    list of length `repeats`
        For each repeat, a list of every fold's training and test row indices.

    Examples
    --------
    >>> [split] = stratified_splits(list("aabb"), repeats=1, folds=2)
    >>> [test.tolist() for _, test in split]
    [[1, 2], [0, 3]]
    """
    _, labels = encode_labels(y, np.shape(y)[0])
    if (group_indices := encode_groups(groups, np.ones(len(labels)))) is not None:
        return [split_groups(labels, group_indices, folds, seed) for seed in range(repeats)]
    splitters = (StratifiedKFold(folds, shuffle=True, random_state=seed) for seed in range(repeats))
    return [list(splitter.split(labels, labels)) for splitter in splitters]


@dataclass(frozen=True)
class HeldOut:
    """The out-of-fold predictions of one model, which the book calls a run. See `held_out`.

    Attributes
    ----------
    labels : ndarray of shape (n_samples,)
        The index of each row's class among the sorted classes.
    log_proba : ndarray of shape (n_repeats, n_samples, n_classes)
        It is -inf for a row that the repeat never tests, or a class that its fold never saw.
    splits : sequence of length n_repeats
        As from `stratified_splits`.

    Examples
    --------
    >>> split = [(np.array([1]), np.array([0])), (np.array([0]), np.array([1]))]
    >>> run = HeldOut(np.array([0, 1]), np.log([[[0.8, 0.2], [0.6, 0.4]]]), [split])
    >>> run.score(accuracy), run.fold_scores(accuracy)
    (0.5, array([1., 0.]))
    """

    labels: Labels
    log_proba: Array
    splits: Sequence[Split]

    def score(self, score: Score) -> float:
        """Return the score of the test rows, averaged over the repeats.

        AUC compares rows with one another, and each fold's model has a scale of its own. So it is
        the mean over the folds that hold more than one class. It is pooled only if most rows are
        in no such fold, as in leave-one-out, and is then biased low for a model near chance.

        Parameters
        ----------
        score : callable
            A function of labels and log-probabilities, such as those in `nbcode.scores`.

        Returns
        -------
        float
        """
        if score is auc and self._has_mixed_folds():
            return float(np.nanmean(self.fold_scores(score)))
        return self.pooled_score(score)

    def pooled_score(self, score: Score) -> float:
        """Return the mean over repeats of `score`, applied to all of a repeat's folds at once."""
        return float(np.mean([score(*repeat) for repeat in self._iterate_repeats()]))

    def fold_scores(self, score: Score) -> Vector:
        """Return `score` applied to each fold of each repeat, shape (n_repeats * n_folds,)."""
        repeats = zip(self.log_proba, self.splits, strict=True)
        folds = ((test, log_proba) for log_proba, split in repeats for _, test in split)
        return np.array([score(self.labels[test], log_proba[test]) for test, log_proba in folds])

    def pooled(self) -> tuple[Labels, Matrix]:
        """Return the labels and log-probabilities of all repeats' test rows, concatenated."""
        labels, log_proba = zip(*self._iterate_repeats(), strict=True)
        return np.concatenate(labels), np.concatenate(log_proba)

    def _iterate_repeats(self) -> Iterator[tuple[Labels, Matrix]]:
        """Yield the labels and log-probabilities of each repeat's test rows."""
        for log_proba, split in zip(self.log_proba, self.splits, strict=True):
            rows = np.sort(_concatenate_test_rows(split))
            yield self.labels[rows], log_proba[rows]

    def _has_mixed_folds(self) -> bool:
        """Return whether at least half of some class's test rows are in folds of mixed classes."""
        folds = [self.labels[test] for split in self.splits for _, test in split]
        if not (mixed_folds := [fold for fold in folds if (fold != fold[:1]).any()]):
            return False
        classes, mixed_counts = np.unique(np.concatenate(mixed_folds), return_counts=True)
        return bool((2 * mixed_counts >= np.bincount(np.concatenate(folds))[classes]).any())

    def _stratify_folds(self, fold_count: int = 5) -> Self:
        """Return the same predictions, in folds that each have a share of every class."""
        splits = []
        for rows in map(_concatenate_test_rows, self.splits):
            rows = rows[np.argsort(self.labels[rows], kind="stable")]
            tests = [rows[fold::fold_count] for fold in range(fold_count)]
            splits.append([(np.setdiff1d(rows, test), test) for test in tests])
        return replace(self, splits=splits)


def _concatenate_test_rows(split: Split) -> Indices:
    """Return the test rows of all folds of one repeat."""
    return np.concatenate([test for _, test in split])


def held_out(
    model: BaseEstimator,
    X: TableLike,
    y: ArrayLike,
    splits: Sequence[Split] | None = None,
    predict: Callable[..., Matrix] = scores.exact_log_proba,
    *,
    groups: ArrayLike | None = None,
) -> HeldOut:
    """Fit a clone of `model` to each fold's training rows, and predict its test rows.

    Parameters
    ----------
    model : classifier
    X : data frame or array-like of shape (n_samples, n_features)
    y : array-like of shape (n_samples,)
    splits : sequence of repeats, optional
        By default, `stratified_splits(y, groups=groups)`. A repeat may test a row only once.
    predict : callable, default=scores.exact_log_proba
        Returns log-probabilities, given a fitted model and rows of X.
    groups : array-like of shape (n_samples,), optional
        Each row's group. A model that cross-validates internally gets those of its training rows.

    Returns
    -------
    HeldOut

    Examples
    --------
    >>> from nbcode import NaiveBayes
    >>> X, y = np.arange(20.0).reshape(-1, 1), np.arange(20) // 10
    >>> held_out(NaiveBayes(), X, y).log_proba.shape
    (5, 20, 2)
    """
    X, y = indexable(convert_to_pandas(X), y)
    classes, labels = encode_labels(y, np.shape(y)[0])
    group_indices = encode_groups(groups, np.ones(len(labels)))
    splits = stratified_splits(labels, groups=group_indices) if splits is None else splits
    y_array = classes[labels]
    log_proba = np.full((len(splits), len(labels), len(classes)), -np.inf)
    for repeat, split in zip(log_proba, splits, strict=True):
        if not pd.Index(_concatenate_test_rows(split)).is_unique:
            raise ValueError("Each repeat in `splits` may hold a row out only once.")
        for train, test in split:
            train_groups = None if group_indices is None else group_indices[train]
            fitted = fit_clone(model, take_rows(X, train), y_array[train], groups=train_groups)
            class_indices = get_indices(fitted.classes_, classes)
            repeat[np.ix_(test, class_indices)] = predict(fitted, take_rows(X, test))
    return HeldOut(labels, log_proba, splits)


def score_table(runs: Runs, columns: Mapping[str, Score] = SCORES) -> pd.DataFrame:
    """Tabulate the scores of several runs.

    Parameters
    ----------
    runs : mapping from name to HeldOut
    columns : mapping from name to score function, default=SCORES

    Returns
    -------
    DataFrame of shape (n_runs, n_scores)

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> run = held_out(DummyClassifier(), np.zeros((20, 1)), [0, 1] * 10)
    >>> score_table({"base rate": run}).round(2)
               accuracy  auc  log_loss
    base rate       0.5  0.5      0.69
    """
    rows = [{name: run.score(score) for name, score in columns.items()} for run in runs.values()]
    return pd.DataFrame(rows, index=pd.Index(list(runs)))


class Interval(NamedTuple):
    """An estimate and the bounds of its confidence interval.

    Examples
    --------
    >>> Interval.around(1.0, 2.0)
    Interval(estimate=1.0, low=-1.0, high=3.0)
    """

    estimate: float
    low: float
    high: float

    @classmethod
    def around(cls, estimate: float, margin: float) -> Self:
        """Return the interval `estimate` plus or minus `margin`."""
        return cls(estimate, estimate - margin, estimate + margin)

    @property
    def is_noise(self) -> bool:
        """Whether the interval contains zero, so that the estimate is not significant."""
        return self.low <= 0 <= self.high


def paired(first: HeldOut, second: HeldOut, score: Score, level: float = 0.95) -> Interval:
    """Return the difference of two runs' scores, with Nadeau and Bengio's corrected t interval.

    If every fold gives the same difference, the margin is the fraction of rows that could differ
    and yet be missed by a sample of this size, which at 95% is the rule of three.

    Parameters
    ----------
    first, second : HeldOut
        Runs on the same splits.
    score : callable
        A function of labels and log-probabilities, such as those in `nbcode.scores`.
    level : float, default=0.95
        The confidence level.

    Returns
    -------
    Interval
        Of `first.score(score) - second.score(score)`. It is unbounded if there is only one fold.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> run = held_out(DummyClassifier(), np.zeros((100, 1)), [0, 1] * 50)
    >>> np.round(paired(run, run, accuracy), 2)
    array([ 0.  , -0.03,  0.03])
    """
    tests = ((test for split in run.splits for _, test in split) for run in (first, second))
    if not all(np.array_equal(a, b) for a, b in zip_longest(*tests)):
        raise ValueError("`first` and `second` must be runs on the same folds.")
    estimate = first.score(score) - second.score(score)
    if score is auc and not first._has_mixed_folds():
        first, second = first._stratify_folds(), second._stratify_folds()
    differences = first.fold_scores(score) - second.fold_scores(score)
    if len(differences := differences[~np.isnan(differences)] if score is auc else differences) < 2:
        return Interval.around(estimate, np.inf)
    if np.ptp(differences) < TIE_TOLERANCE:
        _, class_counts = np.unique(next(first._iterate_repeats())[0], return_counts=True)
        row_count = class_counts.min() if score is auc else class_counts.sum()
        return Interval.around(estimate, float(-np.log(1 - level) / row_count))
    # Folds share training rows, so more repeats cannot shrink the variance towards zero.
    test_to_train_ratio = 1 / max(len(first.splits[0]) - 1, 1)
    error = np.sqrt((1 / len(differences) + test_to_train_ratio) * differences.var(ddof=1))
    quantile = stats.t.ppf((1 + level) / 2, len(differences) - 1)
    return Interval.around(estimate, float(quantile * error))


def mean_interval(values: Vector | Sequence[float]) -> Interval:
    """Return the mean of independent values, with Student's 95% confidence interval.

    Parameters
    ----------
    values : array-like of shape (n_values,)

    Returns
    -------
    Interval

    Examples
    --------
    >>> np.round(mean_interval([1, 2, 3]), 1)
    array([ 2. , -0.5,  4.5])
    """
    return Interval(np.mean(values), *stats.ttest_1samp(values, 0).confidence_interval())


def gap_table(runs: Runs, against: HeldOut) -> pd.DataFrame:
    """Tabulate each run's `paired` intervals against a baseline, for all `SCORES`.

    Parameters
    ----------
    runs : mapping from name to HeldOut
    against : HeldOut
        The baseline.

    Returns
    -------
    DataFrame of shape (n_runs, n_scores)
        An `Interval` in each column "<score>_gap", or NaN for the baseline or an infinite score.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> first, second = (held_out(DummyClassifier(), [[0]] * 20, [0, 1] * 10) for _ in range(2))
    >>> gap_table({"copy": first}, second).auc_gap["copy"].is_noise
    True
    """
    rows: list[dict[str, Interval]] = [{} for _ in runs]
    for (row, run), (name, score) in product(zip(rows, runs.values(), strict=True), SCORES.items()):
        if run is not against and np.isfinite(run.score(score)):
            row[f"{name}_gap"] = paired(run, against, score)
    return pd.DataFrame(rows, index=pd.Index(list(runs)))
