"""Every estimator holds out the rows of a group together, and discounts their correlation."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from nbcode import NaiveBayes, WeightedNaiveBayes, compare, scores
from nbcode.repairs import Pruned, Recalibrated
from nbcode.structure import AODE, TAN, BinnedNaiveBayes

MODELS = [
    WeightedNaiveBayes(),
    BinnedNaiveBayes(),
    TAN(),
    AODE(),
    Pruned(),
    Recalibrated(NaiveBayes()),
    Recalibrated(TAN()),
]
parametrize_models = pytest.mark.parametrize("model", MODELS, ids=repr)


def make_subjects(seed, subject_count=100, row_count=10, jitter=0.05):
    """Each subject has one class and near-identical rows. The Bayes classifier's loss is 0.45."""
    rng = np.random.default_rng(seed)
    groups = np.arange(subject_count).repeat(row_count)
    X, y = rng.normal(size=(subject_count, 8))[groups], groups % 2
    X[:, :2] += 1.1 * y[:, None]
    return X + jitter * rng.normal(size=X.shape), y, groups


def compute_loss_on_new_subjects(model):
    X, y, _ = make_subjects(99, subject_count=2000, row_count=1)
    return scores.log_loss(y, scores.exact_log_proba(model, X))


def fit_and_predict(model, X, y, query=None, **fit_arguments):
    return clone(model).fit(X, y, **fit_arguments).predict_proba(X if query is None else query)


@parametrize_models
def test_ten_rows_per_subject_give_the_loss_of_one(model):
    grouped, single = [], []
    for X, y, groups in map(make_subjects, range(3)):
        grouped.append(compute_loss_on_new_subjects(clone(model).fit(X, y, groups=groups)))
        single.append(compute_loss_on_new_subjects(clone(model).fit(X[::10], y[::10])))
    assert np.mean(grouped) < np.mean(single) + 0.03


@pytest.mark.parametrize("model", [WeightedNaiveBayes(), TAN()], ids=repr)
def test_a_subject_with_many_rows_does_not_outweigh_the_others(model):
    grouped, single = [], []
    for seed in range(4):
        X, y, groups = make_subjects(seed, row_count=40)
        mask = (groups < 6) | (np.arange(len(y)) % 40 < 2)
        fitted = clone(model).fit(X[mask], y[mask], groups=groups[mask])
        grouped.append(compute_loss_on_new_subjects(fitted))
        single.append(compute_loss_on_new_subjects(clone(model).fit(X[::40], y[::40])))
    assert np.mean(grouped) < np.mean(single) + 0.05


def test_recalibration_corrects_a_model_that_overfits_subjects():
    X, y, groups = make_subjects(0)
    model = Recalibrated(KNeighborsClassifier())
    assert compute_loss_on_new_subjects(model.fit(X, y)) > 1
    assert compute_loss_on_new_subjects(model.fit(X, y, groups=groups)) < 0.67


@parametrize_models
@pytest.mark.parametrize("group_count", [3, 10, 200])
def test_random_groups_of_independent_rows_barely_raise_the_loss(model, group_count):
    X, y, _ = make_subjects(0, subject_count=1000, row_count=1)
    groups = np.random.default_rng(1).integers(group_count, size=1000)
    expected = compute_loss_on_new_subjects(clone(model).fit(X, y))
    assert compute_loss_on_new_subjects(clone(model).fit(X, y, groups=groups)) < expected + 0.02


@pytest.mark.parametrize("model", MODELS[:4], ids=repr)
def test_singleton_groups_equal_no_groups(model):
    X, y, groups = make_subjects(0, row_count=1)
    expected = fit_and_predict(model, X, y)
    assert_allclose(fit_and_predict(model, X, y, groups=groups), expected, atol=1e-6)


@parametrize_models
def test_fit_is_invariant_to_row_order_and_to_group_and_class_names(model):
    X, y, groups = make_subjects(0, subject_count=40, row_count=4, jitter=0.5)
    order = np.random.default_rng(0).permutation(len(y))
    names = pl.Series([f"subject {99 - group}" for group in groups[order]])
    actual = fit_and_predict(model, X[order], 1 - y[order], X, groups=names)[:, ::-1]
    assert_allclose(actual, fit_and_predict(model, X, y, groups=groups), atol=1e-6)


@parametrize_models
def test_integer_weights_equal_repeated_rows_within_groups(model):
    X, y, groups = make_subjects(0, subject_count=40, row_count=4, jitter=0.5)
    counts = np.arange(len(y)) % 3 * (groups != 5)
    rows = np.arange(len(y)).repeat(counts)
    expected = fit_and_predict(model, X[rows], y[rows], X, groups=groups[rows])
    actual = fit_and_predict(model, X, y, sample_weight=counts, groups=groups)
    assert_allclose(actual, expected, atol=1e-6)


@pytest.mark.parametrize("model", [*MODELS, compare.tuned_logistic()], ids=lambda m: repr(m)[:24])
@pytest.mark.parametrize("class_count", [2, 3])
def test_a_class_that_is_one_group_still_gives_probabilities(model, class_count):
    X, y = make_subjects(0, subject_count=60, row_count=1)[0], np.arange(60) % class_count
    with config_context(enable_metadata_routing=True):
        assert_allclose(fit_and_predict(model, X, y, groups=y).sum(axis=1), 1)


@parametrize_models
@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ([1, 2], r"20 rows but groups has shape \(2,\)"),
        (["a", "b", None, "c"] * 5, "groups is missing in row 2"),
        (pd.Series(["a"] * 20), "at least 2 groups"),
    ],
)
def test_invalid_groups_raise(model, groups, message):
    X, y, _ = make_subjects(0, subject_count=10, row_count=2)
    with pytest.raises(ValueError, match=message):
        clone(model).fit(X, y, groups=groups)


@parametrize_models
def test_groups_are_routed_through_cross_validation_and_a_pipeline(model):
    X, y, groups = make_subjects(0, subject_count=40, row_count=4)
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline("passthrough", clone(model).set_fit_request(groups=True))
        results = cross_validate(
            pipeline,
            X,
            y,
            cv=GroupKFold(3),
            params={"groups": groups},
            return_estimator=True,
            return_indices=True,
        )
    train = results["indices"]["train"][0]
    expected = fit_and_predict(model, X[train], y[train], X, groups=groups[train])
    assert_allclose(results["estimator"][0].predict_proba(X), expected)


@pytest.mark.parametrize("model", [NaiveBayes(), TAN()], ids=repr)
def test_a_group_splitter_needs_no_request_from_the_model(model):
    X, y, groups = make_subjects(0)
    with config_context(enable_metadata_routing=True):
        results = cross_validate(model, X, y, cv=GroupKFold(3), params={"groups": groups})
    assert results["test_score"].mean() > 0.6


@pytest.mark.parametrize("final_step", [GaussianNB(), TAN()], ids=repr)
def test_recalibration_passes_weights_and_groups_with_or_without_routing(final_step):
    X, y, groups = make_subjects(0, subject_count=40, row_count=4)
    arguments = {"sample_weight": 1 + np.arange(len(y)) % 3, "groups": groups}
    pipeline = make_pipeline(StandardScaler(), clone(final_step))
    expected = fit_and_predict(Recalibrated(pipeline), X, y, **arguments)
    assert_allclose(fit_and_predict(Recalibrated(final_step), X, y, **arguments), expected, 1e-4)
    with config_context(enable_metadata_routing=True):
        pipeline[0].set_fit_request(sample_weight=False)
        pipeline[1].set_fit_request(sample_weight=True)
        assert_allclose(fit_and_predict(Recalibrated(pipeline), X, y, **arguments), expected)


@pytest.mark.parametrize("cv", [2, GroupKFold(2)])
def test_a_search_is_given_groups_only_if_its_splitter_uses_them(cv):
    X, y, groups = make_subjects(0)
    model = Recalibrated(GridSearchCV(GaussianNB(), {}, cv=cv)).fit(X, y, groups=groups)
    assert compute_loss_on_new_subjects(model) < 0.6


@pytest.mark.parametrize("make_baseline", [compare.tuned_logistic, compare.tuned_splines])
def test_the_baselines_tune_regularization_on_grouped_folds(make_baseline):
    X, y, groups = make_subjects(0, subject_count=30, row_count=5)
    grouped = make_baseline().fit(X, y, logisticregressioncv__groups=groups)
    assert grouped[-1].alpha_ > make_baseline().fit(X, y)[-1].alpha_
    assert repr(grouped[-1].cv) == repr(make_baseline()[-1].cv)
    with config_context(enable_metadata_routing=True):
        assert make_baseline().fit(X, y, groups=groups)[-1].alpha_ == grouped[-1].alpha_


def test_held_out_keeps_groups_together_and_passes_them_to_each_fit():
    X, y, groups = make_subjects(0, subject_count=40, row_count=4)
    run = compare.held_out(TAN(), X, y, groups=groups)
    assert not any(set(groups[a]) & set(groups[b]) for split in run.splits for a, b in split)
    train, test = run.splits[0][0]
    expected = fit_and_predict(TAN(), X[train], y[train], X[test], groups=groups[train])
    assert_allclose(np.exp(run.log_proba[0, test]), expected)
    assert compare.held_out(GaussianNB(), X, y, groups=groups).score(scores.accuracy) > 0.5
