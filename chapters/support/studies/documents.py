"""Models for word counts, and how they are tuned and recalibrated on speeches of their own."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby, product
from operator import itemgetter
from statistics import median_low
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB, ComplementNB, MultinomialNB
from sklearn.preprocessing import Binarizer, FunctionTransformer
from sklearn.svm import LinearSVC

from nbcode import compare, scores
from nbcode._typing import Indices, Mask
from nbcode.compare import HeldOut, Split
from nbcode.repairs import fit_scale
from nbcode.scores import Labels, Matrix, Score, Vector

FOLDS, REPEATS = 4, 2
USUAL_LENGTH = 100  # words
ALPHAS = (0.003, 0.01, 0.03, 0.1, 0.3, 1, 3)
_SVM = partial(LinearSVC, tol=0.1, dual=True, random_state=0)


def speech_splits(paragraphs: pd.DataFrame) -> list[Split]:
    """Folds of whole speeches, with every president in every fold."""
    authors = paragraphs.groupby("year").president.first()

    def rows(speeches: Indices) -> Indices:
        return np.flatnonzero(paragraphs.year.isin(authors.index[speeches]))

    return [
        [(rows(train), rows(test)) for train, test in split]
        for split in compare.stratified_splits(authors, REPEATS, FOLDS)
    ]


class WeightedWords(ClassifierMixin, BaseEstimator):
    """Wang and Manning's model: a support vector machine weighs each word's naive Bayes evidence.

    The score takes the share `beta` from the machine, and the rest from naive Bayes' log-odds
    times the weights' mean size. With more than two classes, each has a machine against the
    others. "Words" builds this model in view, and asserts that the two agree.
    """

    def __init__(self, C: float = 1.0, beta: float = 1.0) -> None:
        self.C = C
        self.beta = beta

    def fit(self, X: Any, y: Labels) -> Self:
        self.classes_ = np.unique(y)
        asked = self.classes_[1:] if len(self.classes_) == 2 else self.classes_
        parts = zip(*(self._against_the_rest(X, y == label) for label in asked), strict=True)
        self.evidence_, self.prior_, self.weights_, self.intercept_ = map(np.array, parts)
        return self

    def _against_the_rest(self, X: Any, y: Mask) -> tuple[Vector, float, Vector, float]:
        naive = MultinomialNB().fit(X, y)
        [evidence] = np.diff(naive.feature_log_prob_, axis=0)
        [prior] = np.diff(naive.class_log_prior_)
        machine = _SVM(C=self.C).fit(X.multiply(evidence), y)
        return evidence, prior, machine.coef_[0], machine.intercept_[0]

    def decision_function(self, X: Any) -> Matrix:
        machine = X @ (self.weights_ * self.evidence_).T + self.intercept_
        naive = (X @ self.evidence_.T + self.prior_) * abs(self.weights_).mean(axis=1)
        margins = self.beta * machine + (1 - self.beta) * naive
        return margins[:, 0] if len(self.classes_) == 2 else margins


@dataclass(frozen=True)
class Recipe:
    """How to weight the counts, what to fit to them, and which settings to choose from."""

    weighting: Callable[[], Any]
    classifier: Callable[..., Any]
    parameter: str = "alpha"
    settings: Sequence[Any] = ALPHAS

    def fitted(self, X: Any, y: Labels, settings: Sequence[Any]) -> Iterator[Any]:
        """The model under each setting in turn."""
        for setting in settings:
            yield self.classifier(**{self.parameter: setting}).fit(X, y)

    def columns(self, counts: Any, train: Indices, test: Indices) -> tuple[Any, Any]:
        """Both sets of rows, in the vocabulary and weighting of the training rows alone."""
        seen = counts[train].getnnz(axis=0) > 0
        weighting = self.weighting()
        return (
            weighting.fit_transform(counts[train][:, seen]),
            weighting.transform(counts[test][:, seen]),
        )

    def predictions(
        self,
        counts: Any,
        labels: Labels,
        train: Indices,
        test: Indices,
        settings: Sequence[Any],
    ) -> Iterator[Matrix]:
        """The test rows' log-probabilities under each setting."""
        X_train, X_test = self.columns(counts, train, test)
        for model in self.fitted(X_train, labels[train], settings):
            log_proba = np.full((len(test), labels.max() + 1), -np.inf)
            log_proba[:, model.classes_] = (
                scores.exact_log_proba(model, X_test)
                if hasattr(model, "predict_proba")
                # Of a machine's margins only the order means anything.
                else scores.from_decisions(model.decision_function(X_test))
            )
            yield log_proba


class WeightedRecipe(Recipe):
    """Its settings are pairs of C and beta, and a change of beta needs no new fit."""

    def fitted(self, X: Any, y: Labels, settings: Sequence[Any]) -> Iterator[Any]:
        for C, pairs in groupby(settings, key=itemgetter(0)):
            model = self.classifier(C).fit(X, y)
            yield from (model.set_params(beta=beta) for _, beta in pairs)


_COUNTS, _PRESENCE = FunctionTransformer, Binarizer
_TFIDF = partial(TfidfTransformer, sublinear_tf=True)
# A loose tolerance reaches the accuracy of the default solver in a fraction of its time.
_LOGISTIC = partial(LogisticRegression, solver="sag", tol=0.01, max_iter=1000, random_state=0)
_TWO_CLASS_LOGISTIC = partial(LogisticRegression, solver="newton-cg")
_C_AND_BETA = list(product([0.003, 0.01, 0.1, 1], [0.25, 0.5, 1]))

RECIPES = {
    "Multinomial, add-one": Recipe(_COUNTS, MultinomialNB, settings=[1]),
    "Complement, add-one": Recipe(_COUNTS, ComplementNB, settings=[1]),
    "Multinomial": Recipe(_COUNTS, MultinomialNB),
    "Multinomial, presence": Recipe(_PRESENCE, MultinomialNB),
    "Multinomial, tf-idf": Recipe(_TFIDF, MultinomialNB),
    "Bernoulli": Recipe(_PRESENCE, partial(BernoulliNB, binarize=None)),
    "Complement": Recipe(_COUNTS, ComplementNB),
    "Complement, tf-idf": Recipe(_TFIDF, ComplementNB),
    "Weighted words": WeightedRecipe(_PRESENCE, WeightedWords, settings=_C_AND_BETA),
    "Logistic, tf-idf": Recipe(_TFIDF, _LOGISTIC, settings=[0.1, 0.01, 0.001, 0.0001]),
    "Logistic, counts": Recipe(_COUNTS, _TWO_CLASS_LOGISTIC, settings=[100, 10, 1, 0.1]),
}
# Only for the benchmark on sentences.
SVM = Recipe(_PRESENCE, _SVM, "C", [0.003, 0.01, 0.03, 0.1, 0.3, 1])
TWO_CLASS_TFIDF = Recipe(_TFIDF, _TWO_CLASS_LOGISTIC, settings=[1, 0.1, 0.01, 0.001, 0.0001])


@dataclass(frozen=True)
class Tuned:
    """A recipe's held-out predictions, and what each fold saw when it chose its setting."""

    held_out: HeldOut
    trials: pd.DataFrame  # the score on the tuning rows: a row for each fold, a column a setting
    tuning: list[tuple[Indices, Matrix]]  # each fold's tuning rows, and the winner's predictions

    @property
    def usual_setting(self) -> Any:
        """The median of the folds' choices."""
        return median_low(self.trials.idxmax(axis=1))


def tune(
    recipe: Recipe,
    counts: Any,
    labels: Labels,
    splits: Sequence[Split],
    score: Score = scores.accuracy,
) -> Tuned:
    """Choose a setting inside each training set, refit on all of it, and predict the rest.

    The tuning rows are the training rows that the next fold holds out, so they are whole speeches
    whenever the folds are.
    """
    log_proba = np.empty((len(splits), len(labels), labels.max() + 1))
    trials, tuning = [], []
    for repeat, split in zip(log_proba, splits, strict=True):
        for (train, test), (_, following) in zip(split, [*split[1:], split[0]], strict=True):
            inner, aside = np.setdiff1d(train, following), np.intersect1d(train, following)
            tried = list(recipe.predictions(counts, labels, inner, aside, recipe.settings))
            trials.append([score(labels[aside], each) for each in tried])
            best = int(np.argmax(trials[-1]))
            tuning.append((aside, tried[best]))
            [repeat[test]] = recipe.predictions(
                counts, labels, train, test, [recipe.settings[best]]
            )
    frame = pd.DataFrame(trials, columns=list(recipe.settings))
    return Tuned(HeldOut(labels, log_proba, splits), frame, tuning)


def temperatures(lengths: Vector, usual: float, power: float) -> Matrix:
    """Each document's temperature, as a column."""
    return usual * (lengths[:, None] / USUAL_LENGTH) ** power


def fit_temperature(labels: Labels, log_proba: Matrix, lengths: Vector) -> tuple[float, float]:
    """The temperature at the usual length, and the power of length, with the lowest log loss."""
    target = np.eye(log_proba.shape[1])[labels]

    def loss_and_gradient(parameters: Vector) -> tuple[float, Vector]:
        cooled = log_proba / temperatures(lengths, np.exp(parameters[0]), parameters[1])
        fitted = log_softmax(cooled, axis=1)
        pull = ((target - np.exp(fitted)) * cooled).sum(axis=1) / len(labels)
        gradient = np.r_[pull.sum(), pull @ np.log(lengths / USUAL_LENGTH)]
        return scores.log_loss(labels, fitted), gradient

    log_usual, power = minimize(loss_and_gradient, np.zeros(2), jac=True).x
    return float(np.exp(log_usual)), float(power)


def recalibrate(run: Tuned, lengths: Vector, by_length: bool) -> tuple[HeldOut, pd.Series]:
    """A run at the temperatures that its folds' tuning rows call for, and their mean settings."""
    labels, splits = run.held_out.labels, run.held_out.splits
    log_proba = run.held_out.log_proba.copy()
    folds = [
        (repeat, test) for repeat, split in zip(log_proba, splits, strict=True) for _, test in split
    ]
    fits = []
    for (repeat, test), (rows, stated) in zip(folds, run.tuning, strict=True):
        if by_length:
            fits.append(fit_temperature(labels[rows], stated, lengths[rows]))
        else:
            fits.append((1 / fit_scale(labels[rows], stated, intercept=False)[0], 0.0))
        repeat[test] = log_softmax(repeat[test] / temperatures(lengths[test], *fits[-1]), axis=1)
    return HeldOut(labels, log_proba, splits), pd.DataFrame(fits, columns=["usual", "power"]).mean()
