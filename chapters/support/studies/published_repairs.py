"""Published figures for the repairs, beside ours."""

import itertools
from typing import Any

import numpy as np
import pandas as pd
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import scale

from chapters.support.cache import cached, in_parallel
from chapters.support.studies.printed import gap_from
from nbcode import compare, scores
from nbcode._preprocessing.schema import TrainingSet
from nbcode._typing import Array
from nbcode.data import tables
from nbcode.scores import Labels, Matrix, Vector
from nbcode.structure import AODE, TAN, CellCounts

# Zaidi, Cerquides, Carman and Webb (2013), Table 20: error rates.
ZAIDI = {
    "TAN": {"car": 0.081, "nursery": 0.0686, "splice": 0.0613},
    "AODE": {"car": 0.1069, "nursery": 0.0744, "splice": 0.0404},
}
ZAIDI_ROUNDS = 20

# Kull, Silva Filho and Flach (2017), supplement, row wdbc: log loss and its deviation over folds.
KULL = {
    "Uncalibrated": (0.511, 0.238),
    "Beta": (0.146, 0.040),
    "Isotonic": (0.203, 0.150),
    "Logistic": (0.223, 0.051),
}
KULL_FLOOR = 1e-16


class MEstimateTAN(TAN):
    """TAN with the paper's m-estimates in place of shrinkage."""

    def _estimate_log_conditionals(self, counts: CellCounts) -> Array:
        return _compute_log_m_estimates(counts)


class MEstimateAODE(AODE):
    """AODE with the paper's m-estimates, which smooth the parent jointly with the class."""

    def _estimate_log_conditionals(self, counts: CellCounts) -> Array:
        return _compute_log_m_estimates(counts)

    def _fit_from_counts(self, counts: CellCounts, training: TrainingSet) -> None:
        super()._fit_from_counts(counts, training)
        pseudocount = 1 / len(counts.class_totals)
        joint_counts = counts.singles + pseudocount / counts.feature_sizes
        self._log_marginals = np.log(joint_counts / (counts.class_totals + pseudocount))


def _compute_log_m_estimates(counts: CellCounts) -> Array:
    return np.log((counts.pairs + 1 / counts.feature_sizes) / (counts.singles[..., None] + 1))


AS_PUBLISHED = {"TAN": MEstimateTAN(), "AODE": MEstimateAODE()}
BY_DEFAULT = {"TAN": TAN(), "AODE": AODE()}


@cached
def zaidi() -> pd.DataFrame:
    """The mean error over rounds of two-fold cross-validation.

    `ours` and its `gap` from the paper use the paper's smoothing, and `shrunk` the library's.
    """
    cases = [(name, model) for model in ZAIDI for name in ZAIDI[model]]
    errors, shrunk_errors = (
        np.array(in_parallel(error_by_round, [(n, models[m], ZAIDI_ROUNDS) for n, m in cases]))
        for models in (AS_PUBLISHED, BY_DEFAULT)
    )
    return pd.DataFrame(cases, columns=["table", "model"]).assign(
        published=[ZAIDI[model][name] for name, model in cases],
        ours=errors.mean(axis=1),
        shrunk=shrunk_errors.mean(axis=1),
        gap=[gap_from(ZAIDI[m][n], each) for (n, m), each in zip(cases, errors, strict=True)],
    )


def error_by_round(name: str, model: TAN | AODE, rounds: int) -> Vector:
    X, y = tables.load(name)
    splits = compare.stratified_splits(y, rounds, folds=2)
    run = compare.held_out(model, X, y, splits)
    return np.array([1 - scores.accuracy(run.labels, each) for each in run.log_proba])


@cached
def kull() -> pd.DataFrame:
    """Clipped log loss on breast cancer by the paper's protocol, and its deviation over folds."""
    columns, labels = tables.load("breast_cancer")
    X, y = scale(columns), labels.to_numpy()  # over all the rows, as in the authors' code
    losses = []
    for train, test in itertools.chain(*compare.stratified_splits(y, repeats=10)):
        benign = _calibrated(X[train], y[train], X[test])
        of_truth = np.where(y[test] == 1, benign, 1 - benign)
        losses.append(-np.log(of_truth.clip(KULL_FLOOR)).mean(axis=1))
    published = pd.DataFrame(KULL, index=["published", "published_deviation"]).T
    return published.assign(ours=np.mean(losses, axis=0), deviation=np.std(losses, axis=0, ddof=1))


def _calibrated(X: Matrix, y: Labels, new: Matrix) -> Matrix:
    """P(class 1) by each method. Each third calibrates a model of the rest; all are averaged."""
    thirds = []
    for fit, held in compare.stratified_splits(y, repeats=1, folds=3)[0]:
        model = GaussianNB().fit(X[fit], y[fit])
        seen, unseen = (model.predict_proba(rows)[:, 1] for rows in (X[held], new))
        isotonic = IsotonicRegression(out_of_bounds="clip").fit(seen, y[held])
        beta, logistic = (
            LogisticRegression(alpha=0).fit(form(seen), y[held]).predict_proba(form(unseen))[:, 1]
            for form in (_two_logs, np.vstack)
        )
        thirds.append([unseen, beta, isotonic.predict(unseen), logistic])
    return np.mean(thirds, axis=0)


def _two_logs(proba: Any) -> Matrix:
    """Beta calibration is logistic regression on these two columns."""
    return np.log(np.column_stack([proba, 1 - proba]).clip(KULL_FLOOR)) * [1, -1]
