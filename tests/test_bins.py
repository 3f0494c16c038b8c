"""No model that bins its features may hide a rare range or a rare category."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nbcode import NaiveBayes, WeightedNaiveBayes, scores
from nbcode._preprocessing.binning import Distribution
from nbcode.structure import AODE, TAN, BinnedNaiveBayes

parametrize_models = pytest.mark.parametrize(
    "model", [WeightedNaiveBayes, BinnedNaiveBayes, TAN, AODE]
)
random = np.random.default_rng(0)
LOW, HIGH = 0.1, 0.9

# Each part is some values, their share in class 1, and the values to predict.
RANGES = {
    "amounts among zeros": [([0] * 950, 0.05, [0]), (np.linspace(100, 900, 50), HIGH, [150, 850])],
    "codes beside a score": [
        ([-9] * 40, HIGH, [-9]),
        ([-8] * 40, LOW, [-8]),
        (np.arange(440) % 50, HIGH, [1, 20]),
        (50 + np.arange(440) % 50, LOW, [80, 99]),
        ([999] * 40, HIGH, [999]),
    ],
    "beyond a gap": [
        (random.normal(size=960), LOW, [0, 2]),
        (np.linspace(8, 12, 40), HIGH, [8, 12]),
    ],
    "common in the middle": [([5] * 900, LOW, [5]), (np.linspace(0, 10, 100), HIGH, [4.7, 5.3])],
    "common at the top": [([100] * 950, LOW, [100]), (np.linspace(0, 99, 50), HIGH, [5, 95])],
    "a spike in a Gaussian": [
        ([0.5] * 50, HIGH, [0.5]),
        (random.normal(size=950), LOW, [0.4, 0.6]),
    ],
}


def make_labels(row_count, share):
    """Return shuffled labels with exactly `share` of them in class 1."""
    return np.random.default_rng(0).permutation(np.arange(row_count) < round(share * row_count))


@pytest.mark.parametrize("model", [NaiveBayes, WeightedNaiveBayes, BinnedNaiveBayes, TAN, AODE])
@pytest.mark.parametrize("name", RANGES)
def test_a_rare_range_keeps_its_own_evidence(model, name):
    parts = RANGES[name]
    x = np.concatenate([values for values, _, _ in parts])
    y = np.concatenate([make_labels(len(values), share) for values, share, _ in parts])
    fitted = model().fit(x[:, None], y)
    for _, share, queries in parts:
        assert fitted.predict_proba(np.c_[queries])[:, 1] == pytest.approx(share, abs=0.1)


@parametrize_models
def test_rare_categories_keep_their_own_evidence(model):
    category = np.r_[np.arange(30).repeat(40), np.arange(30, 50).repeat(15)]
    X = pd.DataFrame({"shop": np.char.add("shop ", category.astype(str))})
    y = np.where(category < 30, np.arange(len(category)), category) % 2
    actual = model().fit(X, y).predict_proba(X[-30::15])[:, 1]
    assert actual[0] < 0.15 < 0.85 < actual[1]


def test_rare_categories_that_differ_by_chance_do_not_overfit():
    random = np.random.default_rng(0)
    X = np.char.add("shop ", random.integers(400, size=(3000, 5)).astype(str))
    y = random.integers(2, size=3000)

    def compute_loss(X):
        actual = BinnedNaiveBayes().fit(X[:1000], y[:1000]).predict_log_proba(X[1000:])
        return scores.log_loss(y[1000:], actual)

    frequent = [pd.Series(column[:1000]).value_counts().index[:23] for column in X.T]
    pooled = np.where(np.transpose(list(map(np.isin, X.T, frequent, strict=True))), X, "other")
    assert compute_loss(X) < compute_loss(pooled) + 0.05


@parametrize_models
def test_the_spelling_of_many_categories_changes_nothing(model):
    random = np.random.default_rng(0)
    codes = random.integers([30, 40, 200], size=(400, 3))
    y = random.random(400) < 0.2 + 0.6 * (codes[:, 0] % 2)
    X, renamed = (np.char.add("shop ", values.astype(str)) for values in (codes, 999 - codes))
    actual = model().fit(renamed, y).predict_proba(renamed)
    np.testing.assert_allclose(actual, model().fit(X, y).predict_proba(X), atol=1e-6)


@parametrize_models
def test_copies_of_every_row_change_nothing(model):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(200, 8)), random.integers(2, size=200)
    actual = model().fit(X.repeat(5, axis=0), y.repeat(5)).predict_proba(X)
    np.testing.assert_allclose(actual, model().fit(X, y).predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("row_count", [100, 1000])
def test_a_gaussian_sample_is_seldom_split(row_count):
    columns = np.random.default_rng(0).normal(size=(300, row_count))
    split = [len(Distribution.from_rows(x, np.ones(row_count)).segment_bounds) > 2 for x in columns]
    assert np.mean(split) < 0.03


@settings(derandomize=True, deadline=None, max_examples=50, database=None)
@given(st.lists(st.tuples(st.floats(allow_infinity=False), st.integers(1, 60)), min_size=1))
def test_segments_cover_the_values_and_share_no_bin(pairs):
    distribution = Distribution.from_rows(*np.array(pairs).T)
    bounds = distribution.segment_bounds
    assert (bounds[0], bounds[-1]) == (0, len(distribution.values)) and (np.diff(bounds) > 0).all()
    assert set(distribution.compute_segment_edges()) <= set(distribution.compute_bin_edges(3))
    assert distribution.select_knots(4)[[bounds[1:-1] - 1, bounds[1:-1]],].all()


@settings(derandomize=True, deadline=None, max_examples=20, database=None)
@given(st.permutations(list(RANGES)), st.integers(2, 12))
def test_features_are_binned_together_as_they_are_alone(names, knot_count):
    features = [np.concatenate([values for values, _, _ in RANGES[name]]) for name in names]
    separate = [Distribution.from_rows(x * 1.0, np.ones(len(x))) for x in features]
    concatenated = Distribution.from_counts(
        np.concatenate([distribution.values for distribution in separate]),
        np.concatenate([distribution.counts for distribution in separate]),
        np.cumsum([0, *(len(distribution.values) for distribution in separate)]),
    )
    expected = np.concatenate([distribution.select_knots(knot_count) for distribution in separate])
    np.testing.assert_array_equal(concatenated.select_knots(knot_count), expected)
