"""On features that say nothing about the class, no model may learn much."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.dummy import DummyClassifier

from nbcode import NaiveBayes, WeightedNaiveBayes, scores
from nbcode.repairs import Pruned, Recalibrated
from nbcode.structure import AODE, TAN, BinnedNaiveBayes

parametrize_kind = pytest.mark.parametrize("kind", ["numeric", "binary", "categorical"])


def make_noise(kind, row_count, feature_count, seed, class_count=2):
    random, shape = np.random.default_rng(seed), (row_count, feature_count)
    X = {
        "numeric": random.normal(size=shape),
        "binary": random.integers(2, size=shape),
        "categorical": pd.DataFrame(random.choice(list("abcde"), shape)),
    }[kind]
    return X, np.arange(row_count) % class_count


def compute_loss(model, X, y):
    return scores.log_loss(y, model.predict_log_proba(X))


@parametrize_kind
@pytest.mark.parametrize("model", [TAN, AODE])
@pytest.mark.parametrize("shape", [(20, 3), (100, 20), (300, 20), (1000, 20), (40, 150)])
def test_one_parent_stays_within_a_tenth_of_the_binned_model(kind, model, shape):
    for seed, class_count in enumerate([2, 3]):
        train = make_noise(kind, *shape, seed, class_count)
        test = make_noise(kind, 300, shape[1], 99, class_count)
        expected = compute_loss(BinnedNaiveBayes().fit(*train), *test)
        assert compute_loss(model().fit(*train), *test) == pytest.approx(expected, rel=0.1)


@parametrize_kind
@pytest.mark.parametrize("shape", [(20, 5), (30, 50), (60, 200), (100, 20)])
def test_the_weighted_model_stays_within_a_twentieth_of_the_prior(kind, shape):
    for seed, class_count in enumerate([2, 2, 3]):
        model = WeightedNaiveBayes().fit(*make_noise(kind, *shape, seed, class_count))
        loss = compute_loss(model, *make_noise(kind, 600, shape[1], 99, class_count))
        assert loss < 1.05 * np.log(class_count)


@pytest.mark.parametrize(("relevant_count", "shift", "limit"), [(1, 2, 0.55), (200, 0.3, 0.55)])
def test_the_weighted_model_still_finds_a_signal_in_a_wide_table(relevant_count, shift, limit):
    X, y = make_noise("numeric", 1060, 200, seed=0)
    X[:, :relevant_count] += shift * y[:, None]
    assert compute_loss(WeightedNaiveBayes().fit(X[:60], y[:60]), X[60:], y[60:]) < limit


def test_the_weighted_model_still_finds_a_signal_that_only_rare_categories_carry():
    random = np.random.default_rng(0)
    codes = random.integers(200, size=3000)
    X, y = (
        pd.DataFrame({"code": codes}).astype("category"),
        (codes % 2) ^ (random.random(3000) < 0.1),
    )
    assert WeightedNaiveBayes().fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.8


@pytest.mark.parametrize("model", [WeightedNaiveBayes(), Pruned(), Recalibrated(NaiveBayes())])
def test_a_few_heavy_rows_do_not_leak_their_labels(model):
    """The class shares still follow the weights, so the baseline is the weighted base rate."""
    X_test, y_test = make_noise("numeric", 1000, 10, 99)
    for seed in range(5):
        weights = np.where(np.random.default_rng(seed).random(500) < 0.03, 100, 1)
        X, y = make_noise("numeric", 500, 10, 10 + seed)
        base_rate = DummyClassifier().fit(X, y, weights)
        loss = compute_loss(clone(model).fit(X, y, weights), X_test, y_test)
        assert loss < 1.01 * compute_loss(base_rate, X_test, y_test)
