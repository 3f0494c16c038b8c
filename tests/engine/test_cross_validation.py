import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import model_selection as splitters
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB

from nbcode import NaiveBayes

SPLITTERS = [
    splitters.KFold(4),
    splitters.KFold(3, shuffle=True, random_state=0),
    splitters.LeaveOneOut(),
    splitters.GroupKFold(3),
    splitters.LeaveOneGroupOut(),
    splitters.TimeSeriesSplit(3),
    splitters.ShuffleSplit(1, test_size=5, train_size=10, random_state=0),
    splitters.PredefinedSplit(np.arange(24) % 3 - 1),
]


def predict_by_refitting(model, X, y, splits, weights):
    classes = np.unique(y)
    log_proba = np.full((len(y), len(classes)), np.nan)
    for train, test in splits:
        fitted = clone(model).fit(X.iloc[train], y[train], weights[train])
        log_proba[test] = -np.inf
        class_indices = np.searchsorted(classes, fitted.classes_)
        log_proba[np.ix_(test, class_indices)] = fitted.predict_log_proba(X.iloc[test])
    return log_proba


@pytest.mark.parametrize("cv", SPLITTERS, ids=lambda cv: type(cv).__name__)
@pytest.mark.parametrize("has_parameters", [False, True])
def test_equals_refitting(make_mixed_table, cv, has_parameters):
    X, y = make_mixed_table(seed=int(has_parameters), row_count=24)
    X["outlier"] = np.where(np.arange(24) == 20, 1e12, X["size"])
    y[22] = "z"  # a class that some training set lacks
    random = np.random.default_rng(0)
    groups = random.integers(6, size=24) if "Group" in type(cv).__name__ else None
    model, weights = NaiveBayes(), np.ones(24)
    if has_parameters:
        priors = dict(zip("abcz", [0.1, 0.2, 0.3, 0.4], strict=True))
        model = NaiveBayes(alpha=0.3, variance_smoothing=2, priors=priors, numeric=["flag"])
        weights = random.random(24) * (np.arange(24) % 7 != 3)
    actual = model.cross_val_log_proba(X, y, cv, groups=groups, sample_weight=weights)
    expected = predict_by_refitting(model, X, y, cv.split(X, y, groups), weights)
    assert_allclose(actual, expected, rtol=1e-7, atol=1e-7)
    assert not hasattr(model, "tally_")


@pytest.mark.parametrize("cv", [5, splitters.LeaveOneOut()])
def test_matches_scikit_learn_at_a_large_offset(cv):
    y = np.arange(40) % 2
    X = np.random.default_rng(0).normal(1e9 + y[:, None], size=(40, 3))
    reference = GaussianNB(var_smoothing=0)
    expected = splitters.cross_val_predict(reference, X - 1e9, y, cv=cv, method="predict_log_proba")
    actual = NaiveBayes(variance_smoothing=0).cross_val_log_proba(X, y, cv)
    assert_allclose(actual, expected, atol=1e-5)


def test_a_row_held_out_twice_is_rejected(make_mixed_table):
    with pytest.raises(ValueError, match="held out more than once"):
        NaiveBayes().cross_val_log_proba(
            *make_mixed_table(), splitters.ShuffleSplit(20, random_state=0)
        )


def test_categorical_leave_one_out_matches_manual_calculation():
    X, y = pd.DataFrame({"x": [*"aabac", None]}), [0, 0, 1, 1, 1, 0]
    log_proba = NaiveBayes(priors=[0.5, 0.5]).cross_val_log_proba(X, y, splitters.LeaveOneOut())
    odds = np.exp(np.diff(log_proba))[:, 0]
    assert_allclose(odds, [(2 / 6) / (2 / 4)] * 2 + [1, (1 / 5) / (3 / 5), 1, 1])


def test_unique_categories_do_not_leak_labels():
    y = np.arange(3000) % 2
    X = pd.DataFrame({"identifier": [f"n{row}" for row in range(3000)]})
    assert_allclose(NaiveBayes().cross_val_log_proba(X, y, 10), np.log(0.5))


@pytest.mark.parametrize("fold_count", [2, 7])
def test_an_integer_cv_is_stratified(make_mixed_table, fold_count):
    X, y = make_mixed_table()
    splits = splitters.StratifiedKFold(fold_count).split(X, y)
    expected = predict_by_refitting(NaiveBayes(), X, y, splits, np.ones(len(y)))
    actual = NaiveBayes().cross_val_log_proba(X, y, fold_count)
    assert_allclose(actual, expected, rtol=1e-7, atol=1e-7)


def test_a_class_too_small_to_stratify_gives_scikit_learns_warning():
    with pytest.warns(UserWarning, match="least populated class"):
        NaiveBayes().cross_val_log_proba(np.c_[:9], [0] * 7 + [1] * 2, 3)
