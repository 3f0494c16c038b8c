"""`WeightedNaiveBayes` through its public interface."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

from chapters.support.studies import weighting
from nbcode import WeightedNaiveBayes, scores
from nbcode.data import tables
from nbcode.weighted import design
from nbcode.weighted.model import TwoStageFit

few_examples = settings(derandomize=True, deadline=None, max_examples=8)


def make_mixed_data(seed=0, class_count=2, row_count=300):
    rng = np.random.default_rng(seed)
    y = rng.integers(class_count, size=row_count)
    bit = rng.integers(2, size=row_count)
    X = pd.DataFrame(
        {
            "size": rng.normal(y),
            "incomplete": np.where(rng.random(row_count) < 0.2, np.nan, rng.exponential(1 + y)),
            "colour": np.array(["red", "green", "blue", None])[(y + rng.poisson(1, row_count)) % 4],
            "bit": bit == 1,
            "parity": (bit + y + (rng.random(row_count) < 0.1)) % 2,
            "constant": 7.0,
        }
    )
    return X, np.array(list("abcd"))[y]


def fit_and_score(X, y, **fit_params):
    return WeightedNaiveBayes().fit(X, y, **fit_params).decision_function(X)


@pytest.mark.parametrize("class_count", [2, 3])
def test_weights_are_indexed_by_feature_and_pair(class_count):
    X, y = make_mixed_data(class_count=class_count)
    model = WeightedNaiveBayes().fit(X, y)
    evidence = model.evidence(X)
    assert ("bit", "parity") in model.pairs_
    assert model.weights_.index.equals((evidence if class_count == 2 else evidence["a"]).columns)
    assert model.weights_.table["bit × parity"] > 0
    assert not model.weights_.loc["constant"].any()


@few_examples
@given(st.integers(0, 999), st.integers(2, 3), st.sampled_from([1e-200, 1e-3, 1e200]))
def test_scores_are_invariant_to_order_and_units(seed, class_count, unit):
    X, y = make_mixed_data(seed, class_count)
    transformed = X.assign(size=(X["size"] + 50) * unit).iloc[::-1, ::-1]
    np.testing.assert_allclose(
        fit_and_score(transformed, y[::-1])[::-1], fit_and_score(X, y), atol=1e-6
    )


@few_examples
@given(st.integers(0, 999), st.sets(st.integers(0, 5), min_size=1))
def test_scores_are_invariant_to_exact_duplicates(seed, indices):
    X, y = make_mixed_data(seed)
    with_duplicates = weighting.with_copies(X, X.columns[list(indices)], noise=0)
    np.testing.assert_allclose(fit_and_score(with_duplicates, y), fit_and_score(X, y), atol=1e-4)


@pytest.mark.parametrize("name", ["car", "breast_cancer", "penguins"])
def test_noisy_duplicates_get_no_weight(name):
    X, y = tables.load(name)
    with_duplicates = weighting.with_copies(X, X.columns[::2], noise=0.05)
    model = WeightedNaiveBayes().fit(with_duplicates, y)
    assert not model.weights_.table[with_duplicates.columns.difference(X.columns)].any()
    np.testing.assert_allclose(
        model.decision_function(with_duplicates), fit_and_score(X, y), atol=1e-4
    )


def test_two_accurate_independent_features_are_not_duplicates():
    rng = np.random.default_rng(0)
    y = rng.random(2000) < 0.5
    X = np.column_stack([y ^ (rng.random(2000) < 0.02) for _ in range(2)])
    evidence = WeightedNaiveBayes().fit(X, y).evidence(np.array([[1, 1]]))
    assert (evidence > 2).all(axis=None)  # each is right 49 times in 50: 3.9 nats


def test_an_informative_difference_between_categorical_duplicates_is_kept():
    rng = np.random.default_rng(0)
    before, changed = rng.integers(3, size=1500), rng.random(1500) < 0.06
    after = (before + changed * rng.integers(1, 3, size=1500)) % 3
    X = pd.DataFrame({"before": before, "after": after}).astype(str)
    assert WeightedNaiveBayes().fit(X[:1000], changed[:1000]).score(X[1000:], changed[1000:]) == 1


def test_integer_weights_equal_repeated_rows():
    X, y = make_mixed_data()
    counts = np.arange(len(y)) % 3
    repeated = WeightedNaiveBayes().fit(X.loc[X.index.repeat(counts)], y.repeat(counts))
    np.testing.assert_allclose(
        fit_and_score(X, y, sample_weight=counts), repeated.decision_function(X), atol=1e-6
    )


def test_xor_is_found_among_noise():
    X, y = weighting.xor_in_noise("bits")
    model = WeightedNaiveBayes().fit(X[:800], y[:800])
    assert model.pairs_[0] == ("x0", "x1")
    assert model.score(X[800:], y[800:]) >= 0.99
    assert WeightedNaiveBayes(max_pairs=0).fit(X[:800], y[:800]).score(X[800:], y[800:]) < 0.6


def test_noise_and_identifiers_are_not_overfitted():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(600, 20))).assign(name=[f"n{i}" for i in range(600)])
    y = rng.integers(2, size=600)
    log_proba = WeightedNaiveBayes().fit(X[:200], y[:200]).predict_log_proba(X[200:])
    assert scores.log_loss(y[200:], log_proba) < 1.05 * np.log(2)


def test_an_informative_difference_between_numeric_duplicates_is_kept():
    rng = np.random.default_rng(0)
    first, gap = rng.normal(size=(2, 600))
    X, y = np.column_stack([first, first + gap / 20]), gap > 0
    assert WeightedNaiveBayes().fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.95


def test_unseen_values_have_no_evidence():
    X, y = make_mixed_data()
    unseen = X[:1].assign(size=np.nan, colour="mauve", bit=np.nan)
    evidence = WeightedNaiveBayes().fit(X, y).evidence(unseen)
    assert not evidence[["size", "colour", "bit", "bit × parity"]].any(axis=None)


def test_being_missing_is_evidence_if_training_shows_it():
    y = np.arange(100) % 2
    X = np.where(y, np.nan, np.linspace(0, 1, 100))[:, None]
    assert WeightedNaiveBayes().fit(X, y).predict([[np.nan], [0.5]]).tolist() == [1, 0]


def test_constant_features_give_the_prior():
    model = WeightedNaiveBayes().fit([[7, np.nan]] * 4, [0, 1, 1, 1])
    assert model.predict_proba([[8, 1]])[0] == pytest.approx([1 / 4, 3 / 4])


def test_a_correction_reduced_to_principal_axes_is_accurate(monkeypatch):
    X, y = tables.load("breast_cancer")
    monkeypatch.setattr(TwoStageFit, "max_linear_coefficients", 20)
    linear_only = weighting.Ablated(("counts", "pairs")).fit(X[::2], y[::2])
    assert linear_only.score(X[1::2], y[1::2]) > 0.93


@pytest.mark.parametrize("max_coefficients", [500, 8])
def test_blocked_inputs_equal_cached_inputs(monkeypatch, max_coefficients):
    X, y = make_mixed_data(class_count=3)
    X = weighting.with_copies(X.assign(duplicate=X.colour), X.columns[:1], noise=0.05)
    monkeypatch.setattr(TwoStageFit, "max_linear_coefficients", max_coefficients)
    expected = fit_and_score(X, y)
    monkeypatch.setattr(design, "MAX_BLOCK_SIZE", 100)
    np.testing.assert_allclose(fit_and_score(X, y), expected, atol=1e-6)


def make_many_categories(class_count):
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(400, 1))
    ranks = (rng.normal(size=(400, 6)) + shared).argsort(axis=0).argsort(axis=0)
    X = pd.DataFrame(np.char.add("level ", (ranks // 20).astype(str))).add_prefix("x")
    y = np.digitize(shared[:, 0] + rng.normal(size=400), [0, 1][: class_count - 1])
    return X.assign(duplicate=X.x0, size=rng.normal(y)), y


@pytest.mark.parametrize("max_coefficients", [500, 20])
@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize("max_block_size", [8_000_000, 90_000])
def test_sparse_inputs_equal_dense_inputs(
    monkeypatch, class_count, max_coefficients, max_block_size
):
    X, y = make_many_categories(class_count)
    monkeypatch.setattr(TwoStageFit, "max_linear_coefficients", max_coefficients)
    dense = fit_and_score(X, y)
    monkeypatch.setattr(design, "SPARSE_INPUT_COUNT", 0)
    monkeypatch.setattr(design, "MAX_BLOCK_SIZE", max_block_size)
    np.testing.assert_allclose(fit_and_score(X, y), dense, atol=1e-6)


def test_principal_axes_are_invariant_to_order_and_category_names(monkeypatch):
    X, y = make_many_categories(2)
    monkeypatch.setattr(TwoStageFit, "max_linear_coefficients", 20)
    X = X.drop(columns="duplicate")
    transformed = X.assign(x1=X.x1.str[::-1]).iloc[::-1, ::-1]
    np.testing.assert_allclose(
        fit_and_score(transformed, y[::-1])[::-1], fit_and_score(X, y), atol=1e-6
    )


def make_noise(kind, row_count, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, 20))
    return {"numbers": X, "bits": X[:, :14] > 0}[kind], rng.integers(2, size=row_count)


@pytest.mark.parametrize("kind", ["numbers", "bits"])
@pytest.mark.parametrize(
    "draw_weights",
    [
        lambda rng: rng.integers(1, 10, 500),
        lambda rng: rng.integers(1, 1000, 500),
        lambda rng: rng.lognormal(5, 1, 500),
        lambda rng: rng.multinomial(2000, [1 / 500] * 500),
    ],
)
def test_a_row_does_not_leak_its_label_through_its_weight(kind, draw_weights):
    model = WeightedNaiveBayes().fit(
        *make_noise(kind, 500, 0), draw_weights(np.random.default_rng(1))
    )
    X, y = make_noise(kind, 2000, 2)
    assert scores.log_loss(y, model.predict_log_proba(X)) < 0.72


def make_signal(row_count, share, seed):
    rng = np.random.default_rng(seed)
    y = (np.arange(row_count) < share * row_count).astype(int)
    return rng.normal(size=(row_count, 10)) + np.outer(y, np.eye(10)[0] * 1.5), y


def test_class_balancing_weights_equal_uniform_priors():
    (X, y), (X_test, y_test) = make_signal(1000, 0.05, 0), make_signal(2000, 0.5, 1)
    expected = WeightedNaiveBayes(priors=[0.5, 0.5]).fit(X, y).predict_log_proba(X_test)
    assert scores.log_loss(y_test, expected) < 0.55
    for weights in np.where(y, 19, 1), np.where(y, 10, 10 / 19):
        actual = WeightedNaiveBayes().fit(X, y, weights).predict_log_proba(X_test)
        np.testing.assert_allclose(actual, expected, atol=1e-6)
    oversampled = np.r_[np.random.default_rng(0).integers(50, size=950), 50:1000]
    actual = WeightedNaiveBayes().fit(X[oversampled], y[oversampled]).predict_log_proba(X_test)
    assert scores.log_loss(y_test, actual) < scores.log_loss(y_test, expected) + 0.03


def test_frequency_weights_keep_their_sample_size():
    X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    model = WeightedNaiveBayes().fit(X, [0, 1, 1, 0], sample_weight=[48, 52, 47, 55])
    assert model.predict_proba(X)[:, 1] == pytest.approx([0, 1, 1, 0], abs=0.02)


def test_a_feature_that_varies_only_by_rounding_is_constant():
    X, y = make_signal(300, 0.5, 0)
    nearly_constant = np.where(X[:, 1] > 0, 0.3, 0.1 + 0.2)
    model = WeightedNaiveBayes().fit(np.c_[X, nearly_constant], y)
    np.testing.assert_allclose(
        model.decision_function(np.c_[X, nearly_constant + 0.01]), fit_and_score(X, y)
    )


@pytest.mark.parametrize("outlier", [9999, -1e300])
def test_the_fit_is_robust_to_outliers(outlier):
    (X, y), (X_test, y_test) = make_signal(400, 0.5, 0), make_signal(2000, 0.5, 1)
    clean_loss = scores.log_loss(y_test, WeightedNaiveBayes().fit(X, y).predict_log_proba(X_test))
    X[[3, 300], [0, 5]] = X_test[:, 5] = outlier
    assert (
        scores.log_loss(y_test, WeightedNaiveBayes().fit(X, y).predict_log_proba(X_test))
        < clean_loss + 0.03
    )


@pytest.mark.parametrize("part", weighting.PARTS)
def test_each_ablation_changes_the_scores(part):
    X, y = make_mixed_data(class_count=3)
    X = X.assign(duplicate=X["size"])
    ablated = clone(weighting.Ablated((part,))).fit(X, y)
    assert not np.allclose(ablated.decision_function(X), fit_and_score(X, y), atol=1e-3)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.zeros((101, 1)), np.arange(101), "101 classes is past the limit"),
        (np.zeros((2, 5001)), [0, 1], "5,001 columns is past the limit"),
    ],
)
def test_data_past_a_size_limit_raise(X, y, message):
    with pytest.raises(ValueError, match=message):
        WeightedNaiveBayes().fit(X, y)
