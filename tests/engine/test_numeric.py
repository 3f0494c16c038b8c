"""Numeric features that are not Gaussian."""

import operator

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.base import clone

from nbcode import NaiveBayes, WeightedNaiveBayes, compare, scores
from nbcode.data import tables
from nbcode.repairs import Pruned, Recalibrated
from nbcode.structure import AODE, TAN, BinnedNaiveBayes

SHAPES = {
    "mostly zero": lambda random, y: (
        (random.random(y.shape) < 0.05 + 0.1 * y) * random.lognormal(3, 1, y.shape)
    ),
    "mostly 7.5": lambda random, y: 7.5 + (random.random(y.shape) < 0.02) * random.normal(y),
    "rare counts": lambda random, y: random.poisson(0.02 + 0.05 * y),
    "skewed": lambda random, y: random.lognormal(0.6 * y, 1.5),
    "heavy tails": lambda random, y: random.standard_t(2, y.shape) + 0.5 * y,
}


def compute_validation_losses(X, y):
    splits = compare.stratified_splits(y, repeats=1)
    models = NaiveBayes(), BinnedNaiveBayes(), NaiveBayes(textbook=True)
    return [compare.held_out(model, X, y, splits).score(scores.log_loss) for model in models]


def simulate_table(shape, row_count=800):
    random = np.random.default_rng(0)
    y = (random.random(row_count) < 0.3) * 1
    return SHAPES[shape](random, np.tile(y[:, None], 12)) * 1.0, y


@pytest.mark.parametrize("shape", SHAPES)
def test_the_default_is_accurate_where_gaussians_are_not(shape):
    default, binned, textbook = compute_validation_losses(*simulate_table(shape))
    assert default < 1.5 * binned < textbook


@pytest.mark.parametrize("name", ["digits", "Caravan", "dermatology"])
def test_real_tables_of_mostly_zeros(name):
    default, binned, textbook = compute_validation_losses(*tables.sample(name))
    assert default < 2 * binned < textbook / 10


@pytest.mark.parametrize("row_count", [8, 40, 200, 5000])
def test_gaussian_features_keep_the_textbook_evidence(row_count):
    y = np.arange(row_count) % 2
    X = np.random.default_rng(0).normal(y[:, None], 1 + y[:, None], (row_count, 20))
    default, textbook = (NaiveBayes(textbook=flag).fit(X, y).evidence(X) for flag in (False, True))
    assert_allclose(default, textbook)


@pytest.mark.parametrize("shape", SHAPES)
def test_chunks_and_subtraction_change_nothing(shape):
    X, y = simulate_table(shape, row_count=3000)
    total, first, second = (
        NaiveBayes().fit(X[a:b], y[a:b]) for a, b in [(0, None), (0, 9), (9, None)]
    )
    added = NaiveBayes.from_tally(first.tally_ + second.tally_)
    assert_allclose(added.evidence(X), total.evidence(X), atol=1e-8)
    subtracted = NaiveBayes.from_tally(total.tally_ - first.tally_)
    assert_allclose(subtracted.evidence(X), second.evidence(X), atol=1e-8)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("row_count", "tolerance"), [(1000, 1e-8), (5000, 0.01)])
def test_units_change_only_the_rounding_of_the_histogram(shape, row_count, tolerance):
    X, y = simulate_table(shape, row_count)
    expected, converted = (NaiveBayes().fit(x, y).predict_proba(x) for x in (X, 32 + 1.8 * X))
    assert np.abs(converted - expected).mean() < tolerance
    losses = [scores.log_loss(y, np.log(proba)) for proba in (expected, converted)]
    assert losses[0] == pytest.approx(losses[1], rel=tolerance)


@pytest.mark.parametrize("shape", SHAPES)
def test_cross_validation_equals_refitting_when_the_histogram_rounds(shape):
    X, y = simulate_table(shape, row_count=1500)
    splits = compare.stratified_splits(y, repeats=1)
    expected = compare.held_out(NaiveBayes(), X, y, splits).log_proba[0]
    assert_allclose(NaiveBayes().cross_val_log_proba(X, y, splits[0]), expected, atol=1e-8)


ROBUST_MODELS = [NaiveBayes(), Pruned(), Recalibrated(NaiveBayes()), WeightedNaiveBayes()]
BINNED_MODELS = [BinnedNaiveBayes(), TAN(), AODE()]


def simulate_shift(shift, row_count, seed):
    """Return one standard normal feature with `shift` added in class 1, and the labels."""
    random = np.random.default_rng(seed)
    y = random.integers(2, size=row_count)
    return random.normal(shift * y)[:, None], y


def compute_test_loss(model, train, test):
    return scores.log_loss(test[1], clone(model).fit(*train).predict_log_proba(test[0]))


@pytest.mark.parametrize("model", ROBUST_MODELS + BINNED_MODELS, ids=repr)
@pytest.mark.parametrize("outlier", [15, 50, -9999, 9999, 1e12])
def test_one_outlier_barely_changes_the_loss(model, outlier):
    (X, y), test = simulate_shift(2, 1000, seed=0), simulate_shift(2, 10_000, seed=1)
    clean_loss = compute_test_loss(model, (X, y), test)
    X[0] = outlier
    loss = compute_test_loss(model, (X, y), test)
    assert loss == pytest.approx(clean_loss, abs=0.01)
    assert loss == pytest.approx(0.356, abs=0.04 if model in BINNED_MODELS else 0.015)


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.integers(0, 10_000), st.floats(0, 30), st.sampled_from([-1, 1]), st.integers(2, 3))
def test_log_odds_are_the_sum_of_the_evidence_beside_any_outlier(seed, exponent, sign, class_count):
    random = np.random.default_rng(seed)
    y = random.integers(class_count, size=300)
    X = np.column_stack([random.normal(y), random.lognormal(y), random.poisson(y + 0.5)])
    X[0], X[1] = sign * 10**exponent, np.nan
    model = NaiveBayes().fit(X, y)
    total = model.evidence(X).to_numpy().reshape(300, -1, 3).sum(axis=2)
    expected = np.asarray(model.prior_score_) + total
    assert_allclose(model.decision_function(X).reshape(300, -1), expected, atol=1e-7)


@pytest.mark.parametrize("model", ROBUST_MODELS, ids=repr)
@pytest.mark.parametrize("sentinel", [-999_999, 99])
def test_a_sentinel_leaves_the_other_rows_their_evidence(model, sentinel):
    train, test = simulate_shift(1.5, 1000, seed=0), simulate_shift(1.5, 10_000, seed=1)
    train[0][::10] = test[0][::10] = sentinel
    assert compute_test_loss(model, train, test) == pytest.approx(0.495, abs=0.015)


@pytest.mark.parametrize("model", ROBUST_MODELS + BINNED_MODELS, ids=repr)
def test_a_rare_amount_among_zeros_keeps_its_evidence(model):
    amounts = np.random.default_rng(0).lognormal(3, 1, 60)
    x, y = np.r_[np.zeros(1940), amounts], np.r_[np.arange(1940) % 10 < 3, np.arange(60) % 10 < 9]
    proba = clone(model).fit(x[:, None], y).predict_proba([[0], [20]])[:, 1]
    assert proba == pytest.approx([0.3, 0.9], abs=0.08)


def test_the_evidence_of_point_masses_matches_manual_calculation():
    """Each value has 10 rows, of which 5 are expected in each class."""
    x, positive_counts = np.repeat([0, 1, 2], 10), [1, 5, 9]
    y = np.concatenate([np.arange(10) < count for count in positive_counts])
    g_statistic = 4 * (9 * np.log(9 / 5) + np.log(1 / 5))
    expected = (1 - 2 / g_statistic) * np.log((9 + 1) / (1 + 1))
    evidence = NaiveBayes().fit(x[:, None], y).evidence([[-5], [0], [1], [1.5], [2]])[0]
    assert_allclose(evidence, expected * np.array([-1, -1, 0, 0.5, 1]), atol=1e-12)


def test_a_textbook_tally_gives_a_textbook_model_and_cannot_be_mixed():
    X, y = simulate_table("skewed")
    textbook, default = NaiveBayes(textbook=True).fit(X, y), NaiveBayes().fit(X, y)
    for model in (
        NaiveBayes.from_tally(textbook.tally_),
        NaiveBayes.from_tally(default.tally_, textbook=True),
    ):
        assert_allclose(model.evidence(X), textbook.evidence(X))
    with pytest.raises(ValueError, match="counted with textbook=True"):
        NaiveBayes.from_tally(textbook.tally_, textbook=False)
    for operation in operator.add, operator.sub:
        with pytest.raises(ValueError, match="counted with textbook=True"):
            operation(default.tally_, textbook.tally_)


@pytest.mark.parametrize(("low", "high"), [(0, 1), (-1, 1), (1e9, 1e9 + 4), (0.001, 0.003)])
def test_any_two_values_are_counted_like_a_flag(low, high):
    model = NaiveBayes().fit(np.c_[[low] * 10 + [high] * 10], [1] + [0] * 10 + [1] * 9)
    outside = 2 * high - low
    assert_allclose(
        model.predict_proba([[low], [high], [outside]])[:, 1], [1 / 6, 5 / 6, 5 / 6], 1e-5
    )


def test_the_evidence_of_an_informative_feature_is_clipped_with_its_sign():
    y = np.arange(600) % 2
    model = NaiveBayes().fit(np.random.default_rng(0).normal(2 * y)[:, None], y)
    low, lower, high, higher = model.decision_function([[-1e3], [-1e9], [1e3], [1e9]])
    assert low == lower < -5 < 5 < high == higher < 50
