"""Naive Bayes with forward feature selection."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from nbcode._additive import AdditiveModel
from nbcode._base import AdditiveClassifier, GroupAwareClassifier
from nbcode._cross_validation import assign_folds
from nbcode._kernels import normalize_scores
from nbcode._preprocessing.schema import TrainingSet, encode_table, make_training_set
from nbcode._typing import Array, FeatureSelection, Indices, Matrix, Priors, TableLike, Vector
from nbcode.compare import stratified_splits
from nbcode.naive_bayes import NaiveBayes
from nbcode.repairs.inner_folds import InnerFolds
from nbcode.scores import surprise
from nbcode.tally import Tally

SIGNIFICANCE_LEVEL = 0.05  # roughly the probability of selecting any feature of pure noise


class Pruned(GroupAwareClassifier, AdditiveClassifier):
    """Naive Bayes on the features that lower its out-of-fold log loss, added one at a time.

    Selection stops when the best remaining feature gains no more than the best of as many useless
    features would by chance.

    Parameters
    ----------
    priors, categorical, numeric
        As for `NaiveBayes`.

    Attributes
    ----------
    kept_ : list of int
        The indices of the selected features, in the order of selection.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(y := np.arange(400) % 2)
    >>> Pruned().fit(np.column_stack([x, x, x]), y).kept_
    [0]
    """

    def __init__(
        self,
        *,
        priors: Priors = None,
        categorical: FeatureSelection = None,
        numeric: FeatureSelection = None,
    ) -> None:
        self.priors = priors
        self.categorical = categorical
        self.numeric = numeric

    def _fit(self, training: TrainingSet, groups: Indices | None) -> Vector:
        """Fit naive Bayes to all features, and select among its terms."""
        inner = InnerFolds.from_training_set(training, groups)
        # Each feature's type is settled, and must not be inferred again from the tally's text.
        tally = inner.discount_tally(replace(Tally.from_rows(training), text=frozenset()))
        model = NaiveBayes.from_tally(tally, categorical=self.categorical, numeric=self.numeric)
        self._set_selection(model, _select_forward(inner, inner.compute_evidence(model, training)))
        return inner.shares

    def _set_selection(self, model: NaiveBayes, feature_indices: list[int]) -> None:
        """Keep the terms of `model` for the features at `feature_indices`."""
        self.model_, self.kept_, full = model, feature_indices, model.additive_model_
        terms = [term for term in full.terms if term.features[0] in feature_indices]
        self.additive_model_ = AdditiveModel(full.intercept, terms, full.row_count)


def _select_forward(inner: InnerFolds, evidence: Array) -> list[int]:
    """Return the selected features. Evidence is additive, so no candidate needs a refit."""

    def compute_loss(scores: Matrix) -> float:
        return float(surprise(inner.labels, normalize_scores(scores).T) @ inner.weights)

    candidates = dict(enumerate(np.ascontiguousarray(evidence.transpose(2, 0, 1))))
    scores = np.log(inner.shares)[:, None] + np.zeros(len(inner.labels))
    selected, current_loss = list[int](), compute_loss(scores.copy())
    while candidates:
        loss, best = min((compute_loss(scores + term), i) for i, term in candidates.items())
        # By chance, the best of n useless features makes the labels about n times as likely.
        if current_loss - loss <= np.log(len(candidates) / (1 if selected else SIGNIFICANCE_LEVEL)):
            break
        selected.append(best)
        scores, current_loss = scores + candidates.pop(best), loss
    return selected


def held_out_by_column(X: TableLike, y: ArrayLike, groups: Indices | None = None) -> Array:
    """Return five-fold out-of-fold evidence, shape (n_features, n_samples, n_classes)."""
    training = make_training_set(encode_table(X), y)
    [split] = stratified_splits(training.labels, repeats=1, groups=groups)
    folds = assign_folds(split, None, training.labels).folds
    return NaiveBayes()._compute_out_of_fold_evidence(training, folds).T
