"""`NaiveBayes` against the equations of chapter 1, and the files that a reader has to open."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

import nbcode
from nbcode import NaiveBayes

CORE_FILES = {
    "naive_bayes.py",
    "tally.py",
    "_base.py",
    "_kernels.py",
    "_preprocessing/schema.py",
    "_preprocessing/binning.py",
}


def test_the_log_odds_are_the_prior_plus_smoothed_and_gaussian_evidence():
    random = np.random.default_rng(0)
    y = (random.random(60) < 0.4).astype(int)
    x = pd.Series(random.normal(y, 1 + y))
    colour = pd.Series(np.array(list("rgby"))[y + random.integers(3, size=60)])
    sums_of_squares = x.groupby(y).var(ddof=0) * np.bincount(y)

    def compute_log_joint(label):
        row_count = (y == label).sum()
        counts = colour.map(colour[y == label].value_counts()).fillna(0)
        likelihood = (counts + 0.5) / (row_count + 0.5 * 4)
        variance = (sums_of_squares[label] + sums_of_squares.sum() / 60) / (row_count + 1)
        density = norm.pdf(x, x[y == label].mean(), np.sqrt(variance))
        return np.log(row_count / 60 * likelihood * density)

    X = pd.DataFrame({"x": x, "colour": colour})
    model = NaiveBayes(alpha=0.5, textbook=True).fit(X, y)
    assert_allclose(model.decision_function(X), compute_log_joint(1) - compute_log_joint(0))


def test_tallies_add_by_the_pairwise_formula():
    a, b = np.array([3.0, 4, 9]), np.array([20.0, 22, 23, 31])
    first, second = (NaiveBayes().fit(x[:, None], np.zeros(len(x))).tally_ for x in (a, b))
    mean = (3 * a.mean() + 4 * b.mean()) / 7
    sum_of_squares = 3 * a.var() + 4 * b.var() + 3 * 4 / 7 * (a.mean() - b.mean()) ** 2
    assert_allclose(np.ravel((first + second).moments[:3]), [7, mean, sum_of_squares])


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame])
def test_fit_and_predict_proba_call_only_the_six_core_files(container):
    random = np.random.default_rng(0)
    y = random.integers(2, size=500)
    X = container(np.column_stack([random.normal(y), random.lognormal(y, 2), y ^ (y[::-1])]))
    model, paths = NaiveBayes(), set()
    sys.setprofile(lambda frame, event, _: paths.add(frame.f_code.co_filename))
    try:
        model.fit(X, y).predict_proba(X)
    finally:
        sys.setprofile(None)
    package = Path(nbcode.__file__).parent
    called = [path for path in map(Path, paths) if path.is_relative_to(package)]
    assert {path.relative_to(package).as_posix() for path in called} == CORE_FILES
