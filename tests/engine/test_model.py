import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, log_softmax
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from nbcode import NaiveBayes
from nbcode.repairs import Recalibrated

x = [0, 2, 3, 5]
y = [0, 0, 1, 1]


def predict_positive(features, query, labels=y, **parameters):
    """Fit to `features` and `labels`, and return P(class 1) for the row `query`."""
    model = NaiveBayes(**parameters).fit(list(zip(*features, strict=True)), labels)
    return model.predict_proba([query])[0, 1]


class TestKnownFailures:
    def test_a_large_feature_sets_no_variance_floor_for_the_others(self):
        assert predict_positive([x, [-1e6, 1e6, -1e6, 1e6]], [4, 0]) == pytest.approx(expit(4.5))

    def test_streaming_beside_a_constant_feature(self):
        model = NaiveBayes()
        for value, label in zip(x, y, strict=True):
            model.partial_fit([[value, 7]], [label], classes=[0, 1])
        assert model.predict_proba([[4, 7]])[0, 1] == pytest.approx(expit(4.5))

    @pytest.mark.parametrize("value", [7, 0.1, 0, 1, 1e9 + 0.1])
    def test_no_variation_gives_the_prior(self, value):
        for query in (value, 0, 1, 8):
            assert predict_positive([[value] * 4], [query], [0, 1, 1, 1]) == pytest.approx(3 / 4)

    def test_an_unseen_category_is_skipped(self):
        assert predict_positive(["aabb"], ["c"]) == 1 / 2

    def test_a_flag_among_numbers(self):
        assert predict_positive([x, [0, 1, 0, 0]], [4, 1]) == pytest.approx(
            expit(4.5 + np.log(1 / 2))
        )
        assert predict_positive([x, [0, 1, 0, 0]], [4, 2]) == pytest.approx(
            expit(4.5 + np.log(1 / 2))
        )

    @pytest.mark.parametrize("missing", [np.nan, None, pd.NA])
    def test_a_missing_value_is_skipped(self, missing):
        assert predict_positive([x, [0, 0.2, 0, 8]], [1, missing]) == pytest.approx(expit(-4.5))

    def test_a_binary_feature_counts_once(self):
        assert predict_positive(
            ["aaaaaaab" + "abbbbbbb"], ["b"], [0] * 8 + [1] * 8
        ) == pytest.approx(0.8)

    def test_saturated_probabilities_can_be_recalibrated(self):
        labels = np.arange(20_000) % 2
        column = np.random.default_rng(0).normal(2 * labels - 1)
        model = Recalibrated(NaiveBayes()).fit(np.tile(column[:, None], 50), labels)
        actual = model.predict_proba(np.tile([[0.5], [1], [2]], 50))[:, 1]
        assert_allclose(actual, [0.731, 0.881, 0.982], atol=0.01)

    def test_smoothing_switched_off(self):
        assert predict_positive(["aaab"], ["a"], alpha=0) == pytest.approx(1 / 3)
        assert predict_positive(["aaab"], ["b"], alpha=0) == 1
        assert predict_positive([[0, 0, 0, 1]], [0], alpha=0) == pytest.approx(1 / 3)
        assert predict_positive(["aaab", "abaa"], ["b", "b"], alpha=0) == pytest.approx(1 / 2)
        assert predict_positive([[2, 2, 1, 5]], [2.1], variance_smoothing=0) == 1

    @pytest.mark.parametrize("priors", [[0.99, 0.01], {1: 0.01, 0: 0.99}])
    def test_the_prior_is_used(self, priors):
        actual = predict_positive(["aaababbb"], ["b"], [0] * 4 + [1] * 4, priors=priors)
        assert actual == pytest.approx(2 / 101)

    def test_evidence_ranks_words_by_likelihood_ratio(self):
        words = pd.DataFrame({"word": ["the", "tea", "the", "loan"]})
        model = NaiveBayes().fit(words, y, sample_weight=[20, 4, 20, 4])
        assert_allclose(model.evidence(words)["word"], np.log([1, 1 / 5, 1, 5]), atol=1e-12)


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
def test_matches_gaussian_nb(load):
    X, labels = load(return_X_y=True)
    weights = np.random.default_rng(0).random(len(X))
    model = NaiveBayes(variance_smoothing=0, textbook=True).fit(X, labels, weights)
    reference = GaussianNB(var_smoothing=0).fit(X, labels, weights)
    assert_allclose(model.predict_log_proba(X), reference.predict_log_proba(X), rtol=0, atol=1e-9)
    assert (model.predict(X) == reference.predict(X)).all()


@pytest.mark.parametrize(
    ("category_count", "categorical", "reference"),
    [(5, "all", CategoricalNB), (2, None, BernoulliNB)],
)
def test_matches_the_discrete_models(category_count, categorical, reference):
    random = np.random.default_rng(0)
    X, labels = random.integers(category_count, size=(70_000, 4)), random.integers(3, size=70_000)
    model = NaiveBayes(alpha=0.5, categorical=categorical).fit(X, labels).predict_log_proba(X)
    assert_allclose(model, reference(alpha=0.5).fit(X, labels).predict_log_proba(X), atol=1e-9)


def test_variance_is_smoothed_towards_the_pooled_variance():
    # The squares are 0 and 8, so the pooled variance is 2 and the classes get 2/3 and 10/3.
    log_odds = (1 / (2 / 3) - 0 - np.log(5)) / 2
    assert predict_positive([[2, 2, 1, 5]], [3]) == pytest.approx(expit(log_odds))


def test_a_feature_constant_in_each_class_uses_the_overall_variance():
    assert predict_positive([[2, 2, 4, 4]], [4], textbook=True) == pytest.approx(
        expit(2**2 / (2 / 3))
    )


@pytest.mark.parametrize("column", [[3.0, 9.0], ["a", "b"], ["a", "a"], [1, 0]])
def test_a_feature_missing_throughout_one_class_has_no_evidence(column):
    assert predict_positive([x, [*column, None, None]], [4, column[0]]) == pytest.approx(expit(4.5))


def test_classes_far_apart_keep_their_precision():
    X = np.array([[0, 2, 3, 5, 1e9, 1e9 + 2]]).T
    log_proba = NaiveBayes().fit(X, [0, 0, 1, 1, 2, 2]).predict_log_proba([[4], [np.nan]])
    assert_allclose(log_proba[:, 1] - log_proba[:, 0], [4.5, 0], atol=1e-9)


def test_float32_is_as_accurate_as_float64_at_a_million_rows():
    labels = np.arange(1_000_000) % 2
    X = np.random.default_rng(0).normal(1000 + labels).astype(np.float32)[:, None]
    exact = GaussianNB(var_smoothing=0).fit(X.astype(float), labels)
    actual = NaiveBayes(variance_smoothing=0).fit(X, labels).predict_proba(X[:99])
    assert_allclose(actual, exact.predict_proba(X[:99].astype(float)), atol=1e-9)


def test_two_class_evidence_sums_to_the_score(make_mixed_table):
    X, labels = make_mixed_table(class_count=2)
    model = NaiveBayes().fit(X, labels)
    evidence = model.evidence(X)
    assert evidence.index.equals(X.index)
    assert evidence.columns.equals(X.columns)
    assert (evidence.to_numpy()[X.isna()] == 0).all()
    total = model.prior_score_ + evidence.sum(axis=1)
    assert_allclose(total, model.decision_function(X), rtol=0, atol=1e-12)
    assert_allclose(expit(total), model.predict_proba(X)[:, 1])


def test_many_class_evidence_sums_to_each_score(make_mixed_table):
    X, labels = make_mixed_table(class_count=3)
    model = NaiveBayes().fit(X, labels)
    evidence = model.evidence(X)
    total = np.transpose([model.prior_score_[c] + evidence[c].sum(axis=1) for c in model.classes_])
    assert evidence["b"].columns.tolist() == X.columns.tolist()
    assert_allclose(total, model.decision_function(X), rtol=0, atol=1e-12)
    assert_allclose(log_softmax(total, axis=1), model.predict_log_proba(X), atol=1e-12)


def test_one_class_is_always_predicted():
    model = NaiveBayes().fit([[1.5], [2.5]], ["only", "only"])
    assert model.predict([[9]]).tolist() == ["only"]
    assert model.predict_proba([[9]]).tolist() == [[1]]


def test_a_class_without_weight_is_never_predicted():
    model = NaiveBayes().fit(np.c_[[*x, 4]], [*y, 2], sample_weight=[1, 1, 1, 1, 0])
    assert_allclose(model.predict_proba([[4]]), [[expit(-4.5), expit(4.5), 0]])


def test_feature_types_can_be_overridden():
    assert predict_positive([x], [3], categorical=[0]) == pytest.approx(2 / 3)
    flag = [0, 1, 0, 0]
    as_number = predict_positive([[10 * value + 5 for value in flag]], [15], textbook=True)
    assert predict_positive([flag], [1], numeric=[0]) == pytest.approx(as_number)
    assert predict_positive([["0", "2", "3", "5"]], ["4"], numeric="all") == pytest.approx(
        expit(4.5)
    )


def test_works_in_a_pipeline_and_a_search():
    X, labels = load_wine(return_X_y=True, as_frame=True)
    pipeline = make_pipeline(StandardScaler(), NaiveBayes())
    search = GridSearchCV(pipeline, {"naivebayes__variance_smoothing": [1, 9]}, cv=3).fit(X, labels)
    unscaled = NaiveBayes(**search.best_estimator_[-1].get_params()).fit(X, labels)
    assert_allclose(search.predict_proba(X), unscaled.predict_proba(X), atol=1e-9)


def test_columns_are_matched_by_name(make_mixed_table):
    X, labels = make_mixed_table()
    model = NaiveBayes().fit(X, labels)
    assert_allclose(model.predict_proba(X.iloc[:, ::-1]), model.predict_proba(X))
    with pytest.raises(ValueError, match=r"Missing: \['size'\]"):
        model.predict(X.drop(columns="size"))
    with pytest.raises(ValueError, match=r"Missing: \['size'\]. Unexpected: \['Size'\]"):
        model.predict(X.rename(columns={"size": "Size"}))


@pytest.mark.parametrize("column", ["size", "flag"])
@pytest.mark.parametrize("value", [np.inf, -np.inf])
def test_infinity_is_rejected_by_name(make_mixed_table, column, value):
    X, labels = make_mixed_table()
    model = NaiveBayes().fit(X, labels)
    X.loc[X.index[5], column] = value
    for method in (
        model.predict,
        model.evidence,
        lambda X: model.fit(X, labels),
        lambda X: model.cross_val_log_proba(X, labels, 3),
    ):
        with pytest.raises(ValueError, match=f"'{column}' holds infinity"):
            method(X)


@pytest.mark.parametrize(("unit", "problem"), [(1e200, "too large"), (1e-200, "too small")])
def test_numbers_that_cannot_be_squared_are_rejected_by_name(unit, problem):
    with pytest.raises(ValueError, match=f"'x' holds .* {problem}"):
        NaiveBayes().fit(pd.DataFrame({"x": x}) * unit, y)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"alpha": -1}, "alpha must be"),
        ({"variance_smoothing": np.nan}, "variance_smoothing must be"),
        ({"priors": [0.5, 0.6]}, "sum to 1"),
        ({"priors": [1.0]}, "each class"),
        ({"priors": {0: 0.5, 2: 0.5}}, "each class"),
        ({"categorical": ["age"]}, "no column 'age'"),
        ({"categorical": [0], "numeric": [0]}, "both"),
    ],
)
def test_invalid_parameters_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        predict_positive([x], [4], **parameters)


@pytest.mark.parametrize(
    "chunk",
    [([[np.inf]], [0]), ([["word"]], [0]), ([[1, 2]], [0]), ([[1]], [2]), ([[1]], ["a"])],
)
def test_a_failed_partial_fit_changes_nothing(chunk):
    model = NaiveBayes(priors=[0.5, 0.5]).fit(np.c_[x], y)
    before = pickle.dumps(model)
    with pytest.raises(ValueError):
        model.partial_fit(*chunk)
    assert pickle.dumps(model) == before


def test_an_unfitted_model_raises_not_fitted_error():
    with pytest.raises(NotFittedError):
        NaiveBayes().evidence([[1]])


def test_the_prior_can_change_without_refitting():
    model = NaiveBayes().fit(np.c_[x], y).set_params(priors=[0.9, 0.1])
    assert model.prior_score_ == pytest.approx(-np.log(9))
    assert model.decision_function([[4]]) == pytest.approx(4.5 - np.log(9))


def test_a_stream_may_start_with_zero_weight_rows():
    model = NaiveBayes().partial_fit([[99]], [1], sample_weight=[0])
    with pytest.raises(ValueError, match="no rows to learn from"):
        model.predict([[4]])
    assert model.partial_fit(np.c_[x], y).decision_function([[4]]) == pytest.approx(4.5)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint64, np.float16, np.longdouble])
@pytest.mark.parametrize("order", "CF")
def test_the_type_and_layout_of_an_array_do_not_matter(dtype, order):
    random = np.random.default_rng(0)
    X = np.asarray(random.integers(2, size=(60, 3)) * [1, 120, 7], dtype, order=order)
    labels, as_float64 = random.integers(2, size=60), np.ascontiguousarray(X, dtype=float)
    for method in (
        lambda X: NaiveBayes().fit(X, labels).decision_function(X),
        lambda X: NaiveBayes().cross_val_log_proba(X, labels, 3),
    ):
        assert_allclose(method(X), method(as_float64), rtol=0, atol=1e-12)


def test_a_date_feature_whose_rows_all_have_zero_weight_has_no_evidence():
    dates = pd.to_datetime(["2024-01-01", None, None, None, None])
    X = pd.DataFrame({"when": dates, "size": [9.0, 0, 2, 3, 5]})
    model = NaiveBayes().fit(X, [0, 0, 0, 1, 1], sample_weight=[0, 1, 1, 1, 1])
    expected = NaiveBayes().fit(X[["size"]][1:], [0, 0, 1, 1]).decision_function(X[["size"]])
    np.testing.assert_allclose(model.decision_function(X), expected)
    assert not model.evidence(X)["when"].any()


def test_evidence_follows_later_rows():
    model, X = NaiveBayes().fit([["a"], ["b"]], [0, 1]), [["b"]]
    assert model.evidence(X).iloc[0, 0] == pytest.approx(np.log(2))
    model.partial_fit([["a"], ["b"]], [0, 1])
    assert model.evidence(X).iloc[0, 0] == pytest.approx(np.log(3))
