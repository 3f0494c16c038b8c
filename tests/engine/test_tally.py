import numpy as np
import pandas as pd
import pytest
from joblib import Parallel, delayed
from numpy.testing import assert_allclose

from nbcode import NaiveBayes


def fit_tally(labels, **columns):
    return NaiveBayes().fit(pd.DataFrame(columns), list(labels)).tally_


def test_to_frame_lists_counts_means_and_variances():
    frame = fit_tally(
        "nnyy", size=[0, 2, 3, 7], colour=list("rrrb"), flag=[0, 1, 0, None]
    ).to_frame()
    assert frame.columns.tolist() == ["n", "y"]
    assert dict(zip(frame.index, frame.to_numpy().tolist(), strict=True)) == {
        ("(all)", "rows"): [2, 2],
        ("size", "rows"): [2, 2],
        ("size", "mean"): [1, 5],
        ("size", "variance"): [1, 4],
        ("colour", "b"): [0, 1],
        ("colour", "r"): [2, 1],
        ("flag", 0): [1, 1],
        ("flag", 1): [1, 0],
    }


def test_tallies_with_different_classes_and_categories_merge(make_mixed_table):
    X, y = make_mixed_table()
    chunks = np.array_split(np.argsort(y), 4)
    jobs = (delayed(NaiveBayes().fit)(X.iloc[rows], y[rows]) for rows in chunks)
    merged = sum(model.tally_ for model in Parallel(2, prefer="threads")(jobs))
    pd.testing.assert_frame_equal(merged.to_frame(), NaiveBayes().fit(X, y).tally_.to_frame())
    assert repr(merged) == "Tally(40 rows, 10 columns, classes ['a', 'b', 'c'])"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([0, 1], [2.5, 7]),
        ([True, False], [0, 0]),
        ([np.nan, np.nan], ["a", "b"]),
        ([None, None], [2.5, 7]),
        ([0, 1], [1, "unknown"]),
    ],
)
def test_a_feature_may_have_a_different_type_in_each_chunk(first, second):
    merged = fit_tally("ab", x=first) + fit_tally("ab", x=second)
    pd.testing.assert_frame_equal(merged.to_frame(), fit_tally("abab", x=first + second).to_frame())


def test_columns_merge_by_name():
    merged = fit_tally("a", x=[2], z=["p"]) + fit_tally("a", z=["q"], x=[4])
    pd.testing.assert_frame_equal(
        merged.to_frame(), fit_tally("aa", x=[2, 4], z=["p", "q"]).to_frame()
    )


def test_incompatible_tallies_name_the_column():
    with pytest.raises(ValueError, match="'x' holds numbers in some rows and categories"):
        fit_tally("a", x=[2]) + fit_tally("a", x=["two"])
    with pytest.raises(ValueError, match=r"Missing: \['x'\]. Unexpected: \['z'\]"):
        fit_tally("a", x=[2]) + fit_tally("a", z=[2])
    with pytest.raises(ValueError, match="includes 'x', but `tally` stores it as numeric"):
        NaiveBayes.from_tally(fit_tally("a", x=[2]), categorical=["x"])


@pytest.mark.parametrize(("labels", "x", "z"), [("c", 1, "p"), ("a", 1, "r"), ("a", 90, "p")])
def test_rows_never_counted_cannot_be_subtracted(labels, x, z):
    with pytest.raises(ValueError, match="never counted"):
        fit_tally("aaab", x=[1, 2, 3, 4], z=list("ppqq")) - fit_tally(labels, x=[x], z=[z])


def test_subtraction_rejects_catastrophic_cancellation():
    with pytest.raises(ValueError, match="'x' the subtracted values are so large"):
        fit_tally("aabba", x=[0, 2, 3, 5, 1e12]) - fit_tally("a", x=[1e12])


@pytest.mark.parametrize("value", [0, 0.1, 7, 1e9 + 0.5])
def test_a_feature_is_constant_again_once_its_outliers_are_subtracted(value):
    outliers = [value + 123.456, value - 0.77]
    difference = fit_tally("aaabbab", x=[value] * 5 + outliers) - fit_tally("ab", x=outliers)
    model = NaiveBayes.from_tally(difference + fit_tally("ab", x=[value] * 2))
    assert_allclose(model.evidence(pd.DataFrame({"x": [value, value + 3]})), 0)


def test_moments_are_right_across_blocks_with_late_classes_missing_values_and_an_outlier():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(1e6, size=(30_000, 8)))
    X = X.mask(random.random(X.shape) < 0.2)
    y, weights = np.sort(random.integers(3, size=len(X))), np.ones(len(X))
    X.iloc[:100], weights[:100] = 1e13, 1e-40
    X.iloc[:20_000, 0] = np.nan
    moments = NaiveBayes().fit(X, y, weights).tally_.moments
    groups = X[weights == 1].groupby(y[weights == 1])
    assert_allclose(moments.mean, groups.mean().fillna(0), rtol=1e-14)
    assert_allclose(
        moments.sum_of_squares, (groups.var(ddof=0) * groups.count()).fillna(0), rtol=1e-9
    )


@pytest.mark.parametrize("row_count", [90, 900, 50_000])
def test_outliers_in_the_first_rows_subtract_exactly(row_count):
    x, labels = np.where(np.arange(row_count) < 40, 0.7, 0.1), np.arange(row_count) % 2
    difference = fit_tally(labels, x=x) - fit_tally(labels[: row_count // 2], x=x[: row_count // 2])
    assert_allclose(NaiveBayes.from_tally(difference).evidence(pd.DataFrame({"x": [0.1, 0.7]})), 0)


def test_outliers_in_every_class_do_not_make_the_rest_look_constant():
    with pytest.raises(ValueError, match="lost to rounding error"):
        fit_tally("aabbab", x=[0, 2, 3, 5, 1e9, 1e9]) - fit_tally("ab", x=[1e9, 1e9])


def test_large_integers_merge_by_name_across_origins():
    x, z = 2**60 + np.array([900, 910, 930, 0, 20, 50]), list("ppqqrp")
    first, second = fit_tally("aab", x=x[:3], z=z[:3]), fit_tally("bca", z=z[3:], x=x[3:])
    X = pd.DataFrame({"x": x, "z": z})
    expected = NaiveBayes().fit(X, list("aabbca")).predict_log_proba(X)
    assert_allclose(NaiveBayes.from_tally(first + second).predict_log_proba(X), expected)
