"""The figures of a textbook, two libraries and a paper on plain naive Bayes, beside ours."""

import math
from fractions import Fraction
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit, softmax
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB

from chapters.support.cache import cached
from chapters.support.studies import interaction
from chapters.support.studies.printed import beside, beside_table, gap_from
from chapters.support.studies.published_repairs import ZAIDI_ROUNDS
from nbcode import compare, scores
from nbcode.data import tables
from nbcode.naive_bayes import NaiveBayes
from nbcode.scores import Matrix

# Manning, Raghavan and Schütze, Examples 13.1 and 13.2, in the online edition of April 2009.
DOCUMENTS = [
    "Chinese Beijing Chinese",
    "Chinese Chinese Shanghai",
    "Chinese Macao",
    "Tokyo Japan Chinese",
]
ABOUT_CHINA = [True, True, True, False]
TEST_DOCUMENT = "Chinese Chinese Chinese Tokyo Japan"
# The factors of each class's score, China first. Their products are printed only roughly.
MANNING = {
    "Multinomial": ("3/4 3/7 3/7 3/7 1/14 1/14", "1/4 2/9 2/9 2/9 2/9 2/9"),
    "Bernoulli": ("3/4 4/5 1/5 1/5 3/5 3/5 3/5", "1/4 2/3 2/3 2/3 2/3 2/3 2/3"),
}


def manning() -> pd.DataFrame:
    """The probability that the test document is about China."""
    documents, china = pd.Series([*DOCUMENTS, TEST_DOCUMENT]), np.array(ABOUT_CHINA)
    priors = np.bincount(china) / len(china)

    words = documents.str.split().explode().to_frame()
    train, test = words.loc[:3], words.loc[4]
    by_word = NaiveBayes(priors=priors).fit(train, china[train.index])
    multinomial = by_word.prior_score_ + by_word.evidence(test).to_numpy().sum()

    present = documents.str.get_dummies(" ").to_numpy()
    by_default = NaiveBayes().fit(present[:4], china)
    # Add-one smoothing, spelt out: each class gets a document with no word and one with every word.
    imaginary = np.repeat([[0], [1], [0], [1]], present.shape[1], axis=1)
    spelt_out = NaiveBayes(alpha=0, priors=priors).fit(
        np.vstack([present[:4], imaginary]), [*china, False, False, True, True]
    )

    def published(model: str) -> str:
        about, other = (math.prod(map(Fraction, each.split())) for each in MANNING[model])
        return f"{float(about / (about + other)):.6f}"

    bernoulli = published("Bernoulli")
    return beside(
        {
            "Multinomial": (published("Multinomial"), expit(multinomial)),
            "Bernoulli": (bernoulli, spelt_out.predict_proba(present[4:])[0, 1]),
            "Bernoulli, by default": (bernoulli, by_default.predict_proba(present[4:])[0, 1]),
        }
    )


# The "usage" vignette of bnclassify 0.4.8, with smooth = 0.01.
CAR_CLASSES = ["unacc", "acc", "good", "vgood"]
CAR = {
    "Probability for row 1": "1.0000000 2.171346e-10 8.267214e-16 3.536615e-19",
    "Probability for row 2": "0.9999937 6.306269e-06 5.203338e-12 5.706038e-19",
    "Likelihood of a low price": "0.2132243562 0.2317727320 0.6664252607 0.5997847478",
}


def bnclassify() -> pd.DataFrame:
    X, y = tables.load("car")
    alpha = 0.01
    smoothed = y.value_counts() + alpha  # bnclassify smooths the prior too
    model = NaiveBayes(alpha=alpha, priors=(smoothed / smoothed.sum()).to_dict()).fit(X, y)
    levels, counts = model.tally_.categorical[0]
    low = (counts[:, levels.index("low")] + alpha) / (counts + alpha).sum(axis=1)
    by_class = pd.DataFrame([*model.predict_proba(X[:2]), low], list(CAR), model.classes_)
    per_class = sum(len(levels) - 1 for levels, _ in model.tally_.categorical.values())
    information = interaction.car_information()
    overall = {
        "Training accuracy": ("0.8738426", model.score(X, y)),
        "Free parameters": ("63", len(model.classes_) * (per_class + 1) - 1),
        "Mutual information, overall": ("0", information.overall),
        "Mutual information, within classes": ("0.07199921", information.within),
    }
    each_class = beside_table(CAR, by_class[CAR_CLASSES])
    return pd.concat([beside(overall), each_class.set_axis(each_class.index.map(", ".join))])


# "Probability Calibration curves" in scikit-learn 1.5: Brier score, log loss and AUC.
CALIBRATION = {
    "Logistic regression": "0.098932 0.323200 0.937443",
    "Naive Bayes": "0.117608 0.782755 0.940374",
    "With isotonic": "0.098332 0.370738 0.938613",
    "With sigmoid": "0.108880 0.368896 0.940201",
}


class ProbabilityAsScore(ClassifierMixin, BaseEstimator):
    """GaussianNB as version 1.5's sigmoid saw it: the line was fitted to its probability."""

    def fit(self, X: Any, y: Any) -> Self:
        self.naive_ = GaussianNB().fit(X, y)
        self.classes_ = self.naive_.classes_
        return self

    def predict(self, X: Any) -> Any:
        return self.naive_.predict(X)

    def decision_function(self, X: Any) -> Any:
        return self.naive_.predict_proba(X)[:, 1]


def _calibration_setting(stock: bool) -> tuple[Any, ...]:
    X, y = make_classification(100_000, 20, n_informative=2, n_redundant=10, random_state=42)
    naive = GaussianNB() if stock else NaiveBayes(textbook=True, variance_smoothing=0)
    return naive, *train_test_split(X, y, test_size=0.99, random_state=42)


@cached
def calibration_exact_loss(stock: bool) -> float:
    """The uncalibrated model's log loss, taken from its log-odds."""
    naive, train, test, y_train, y_test = _calibration_setting(stock)
    return scores.log_loss(y_test, scores.exact_log_proba(naive.fit(train, y_train), test))


@cached
def calibration_example(stock: bool) -> pd.DataFrame:
    """The example with GaussianNB, as it was published, or with NaiveBayes in its place."""
    naive, train, test, y_train, y_test = _calibration_setting(stock)
    models = [
        LogisticRegression(),
        naive,
        CalibratedClassifierCV(naive, cv=2, method="isotonic"),
        CalibratedClassifierCV(ProbabilityAsScore() if stock else naive, cv=2, method="sigmoid"),
    ]
    stated = [model.fit(train, y_train).predict_proba(test)[:, 1] for model in models]
    measures = {
        "brier": metrics.brier_score_loss,
        "log_loss": metrics.log_loss,
        "auc": metrics.roc_auc_score,
    }
    ours = {name: [score(y_test, p) for p in stated] for name, score in measures.items()}
    return beside_table(CALIBRATION, pd.DataFrame(ours, list(CALIBRATION)))


# Zaidi, Cerquides, Carman and Webb (2013), Table 20: the error rate of naive Bayes.
ZAIDI = {"car": "0.156", "nursery": "0.0979", "splice": "0.0463"}


@cached
def zaidi() -> pd.DataFrame:
    """The mean error over rounds of two-fold cross-validation, and its gap from the paper's."""
    errors = {}
    for name in ZAIDI:
        X, y = tables.load(name)
        labels = np.unique(y, return_inverse=True)[1]
        errors[name] = [
            np.mean(m_estimate_proba(X, labels, split).argmax(axis=1) != labels)
            for split in compare.stratified_splits(labels, ZAIDI_ROUNDS, folds=2)
        ]
    rounds = pd.DataFrame(errors)
    figures = beside({name: (printed, rounds[name].mean()) for name, printed in ZAIDI.items()})
    return figures.assign(gap=[gap_from(float(ZAIDI[name]), rounds[name]) for name in ZAIDI])


def m_estimate_proba(X: pd.DataFrame, labels: Any, split: compare.Split) -> Matrix:
    """Held-out probabilities when one imaginary row is shared among each column's levels."""
    classes = labels.max() + 1
    score = np.empty((len(X), classes))
    for train, test in split:
        score[test] = np.log(np.bincount(labels[train], minlength=classes) + 1 / classes)
    # A model has one alpha, so columns are grouped by their number of levels. Evidence adds.
    for levels, columns in X.columns.groupby(X.nunique()).items():
        model = NaiveBayes(alpha=1 / levels, priors=np.full(classes, 1 / classes))
        score += model.cross_val_log_proba(X[columns], labels, split)
    return softmax(score, axis=1)
