import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from nbcode import NaiveBayes, count_witnesses


def draw_equal_features(row_count, feature_count, correlation=0, seed=0, class_count=2, shift=1):
    random = np.random.default_rng(seed)
    y = random.integers(class_count, size=row_count)
    independent, shared = (
        random.normal(size=(row_count, feature_count)),
        random.normal(size=(row_count, 1)),
    )
    return np.sqrt(1 - correlation) * independent + np.sqrt(correlation) * shared + shift * y[
        :, None
    ], y


def get_estimates(count):
    return np.array([count.overcount.estimate, count.effective.estimate])


def compute_log_width(count):
    return np.log(count.overcount.high / count.overcount.low)


def test_precomputed_evidence_matches_a_worked_example():
    # Within each class the features have variances 1, 4 and 1, and only the first two covary, by 2.
    first, third = np.tile([1, 1, -1, -1], 200), np.tile([1, -1], 400)
    y = np.repeat([0, 1], 400)
    E = np.c_[first, 2 * first, third] + (2 * y - 1)[:, None] * [0.5, 2, 0.5]
    count = count_witnesses(E, y, evidence=True)
    assert_allclose(get_estimates(count), [10 / 6, 16 / 10], rtol=1e-6)
    assert_allclose(count.covariance, [[1, 2, 0], [2, 4, 0], [0, 0, 1]], atol=1e-6)
    assert_allclose(count.by_column.alone, [0.5, 2, 0.5])
    assert_allclose(count.by_column.counted, [3, 1.5, 1], atol=1e-6)
    assert_allclose(count.by_column.lost, 1.8 - np.array([2.5, 1, 12.5 / 9]), atol=1e-6)
    assert count.by_column.beats_luck.all()


def test_the_sentence_gives_both_intervals():
    count = count_witnesses(*draw_equal_features(500, 4, 0.3))
    assert str(count) == (
        "4 columns, worth {:.1f} independent witnesses (95% interval {:.1f} to {:.1f}); "
        "their evidence is counted {:.1f} times ({:.1f} to {:.1f})"
    ).format(*count.effective, *count.overcount)


def test_a_weight_follows_from_the_correlation_test():
    X, y = draw_equal_features(300, 5, 0.3, shift=0.35)
    X = X.round().clip(-1, 1)  # with ties at both ends, nothing is winsorised
    count = count_witnesses(X, y, evidence=True)
    within = X - np.array([X[y == label].mean(axis=0) for label in (0, 1)])[y]
    deviations, total_variance = within.std(axis=0), within.sum(axis=1).var()
    p_values = stats.pearsonr(X, y[:, None].astype(float)).pvalue
    weights = 0.01 / (0.01 + p_values * deviations.sum() ** 2 / total_variance)
    assert weights.min() < 0.5 < weights.max()
    assert_allclose(count.by_column.weight, weights, rtol=1e-6)
    expected = (weights @ deviations) ** 2 / (within @ np.sqrt(weights)).var()
    assert count.effective.estimate == pytest.approx(expected)


@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize("correlation", [0, 0.3, 0.9])
def test_equal_features_give_the_design_effect(correlation, class_count):
    count = count_witnesses(*draw_equal_features(6000, 8, correlation, class_count=class_count))
    factor = 1 + 7 * correlation
    assert_allclose(get_estimates(count), [factor, 8 / factor], rtol=0.05)


def test_a_table_is_counted_by_naive_bayes_evidence():
    X, y = draw_equal_features(600, 3, 0.5)
    X = pd.DataFrame(X, columns=[*"abc"]).assign(c=lambda X: np.where(X.c > 0.5, "high", "low"))
    X.loc[::9, "a"] = np.nan
    expected = count_witnesses(NaiveBayes().fit(X, y).evidence(X), y, evidence=True)
    count = count_witnesses(pl.from_pandas(X), y)
    pd.testing.assert_frame_equal(count.by_column, expected.by_column)


@settings(derandomize=True, deadline=None, max_examples=6, database=None)
@given(st.integers(0, 999), st.integers(2, 5), st.integers(2, 4), st.sampled_from([0.2, 1]))
def test_copies_multiply_the_overcount_and_add_no_witness(seed, copy_count, class_count, shift):
    X, y = draw_equal_features(200, 3, 0.2, seed, class_count, shift)
    once, copied = count_witnesses(X, y), count_witnesses(np.tile(7 - 3 * X, copy_count), y)
    assert_allclose(get_estimates(copied), get_estimates(once) * [copy_count, 1], rtol=1e-6)


@settings(derandomize=True, deadline=None, max_examples=4, database=None)
@given(st.integers(0, 999), st.integers(2, 4))
def test_the_order_of_rows_and_classes_changes_no_estimate(seed, class_count):
    X, y = draw_equal_features(200, 3, 0.2, seed, class_count, shift=0.3)
    groups, order = np.arange(200) // 4, np.random.default_rng(seed).permutation(200)
    shuffled = count_witnesses(X[order], -y[order], groups=groups[order])
    assert_allclose(get_estimates(shuffled), get_estimates(count_witnesses(X, y, groups=groups)))


def test_a_feature_that_is_never_wrong_can_still_be_copied():
    y = np.arange(40) % 2
    assert_allclose(get_estimates(count_witnesses(np.c_[y, y, y], y)), [3, 1], rtol=1e-4)


@pytest.mark.parametrize(("offset", "tolerance"), [(0, 0.03), (100, 0.1)])
@pytest.mark.parametrize("third_class_rows", [1, 2, 5, 20, 60])
def test_a_small_third_class_barely_changes_the_count(third_class_rows, offset, tolerance):
    X, y = draw_equal_features(2000, 10, shift=0.5)
    X[:third_class_rows] += offset
    y[:third_class_rows] = 2
    assert_allclose(get_estimates(count_witnesses(X, y)), [1, 9.7], rtol=tolerance)


def test_a_third_class_of_one_row_barely_changes_a_weak_feature_s_weight():
    X, y = draw_equal_features(1000, 6, shift=0.25)
    expected = count_witnesses(X, y).by_column.weight
    assert expected.between(0.2, 0.8).any()
    y[0] = 2
    assert_allclose(count_witnesses(X, y).by_column.weight, expected, atol=0.06)


@pytest.mark.parametrize("outlier", [4, 6, 10, 20, 50, -9999, 1e12])
@pytest.mark.parametrize("label", [0, 1])
@pytest.mark.parametrize("features", [slice(1), slice(None)])
def test_an_outlier_barely_changes_the_count(outlier, features, label):
    X, y = draw_equal_features(1000, 3)
    expected = get_estimates(count_witnesses(X, y))
    X[np.argmax(y == label), features] = outlier
    assert_allclose(get_estimates(count_witnesses(X, y)), expected, rtol=0.05)


@pytest.mark.parametrize("feature_count", [40, 400])  # which fill one block, and three
def test_only_the_largest_evidence_for_the_true_class_is_winsorised(feature_count):
    # The classes are capped on 4 and 2 rows.
    y = np.arange(3000) % 50 == 0
    E = np.random.default_rng(0).standard_t(2, size=(3000, feature_count)) + y[:, None]
    negatives, positives = -E[~y], E[y]
    capped = [np.minimum(e, np.sort(e, axis=0)[-n]) for e, n in [(negatives, 5), (positives, 3)]]
    expected = sum(len(e) * np.cov(e.T, ddof=0) for e in capped) / 3000
    assert_allclose(count_witnesses(E, y, evidence=True).covariance, expected, atol=1e-6)


def test_the_count_rises_smoothly_with_a_feature_s_strength():
    noise, y = draw_equal_features(400, 1, shift=0)
    estimates = [
        count_witnesses(noise + shift * y[:, None], y, evidence=True).effective.estimate
        for shift in np.linspace(0, 0.8, 81)
    ]
    assert estimates[0] < 0.1 and estimates[-1] > 0.99
    assert np.abs(np.diff(estimates)).max() < 0.08


@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize("is_grouped", [False, True])
@pytest.mark.parametrize(
    "filled_rows", [[], [3], [3, 4], range(140, 160), range(590, 600)], ids=lambda rows: str(rows)
)
def test_a_nearly_empty_feature_has_no_weight(filled_rows, is_grouped, class_count):
    X, y = draw_equal_features(600, 3, class_count=class_count)
    groups = np.arange(600) // 20 if is_grouped else None
    sparse = np.full((600, 1), np.nan)
    sparse[list(filled_rows), 0] = np.random.default_rng(1).normal(size=len(filled_rows))
    count = count_witnesses(np.c_[sparse, X], y, groups=groups)
    expected = count_witnesses(X, y, groups=groups)
    assert_allclose(get_estimates(count), get_estimates(expected), rtol=0.05)
    assert not count.by_column.beats_luck[0]
    assert count_witnesses(sparse, y, groups=groups).effective.estimate < 0.5


@pytest.mark.parametrize("value", [1.5, "text", True, pd.Timestamp("2020-01-01")])
def test_one_filled_cell_of_any_type_changes_no_estimate(value):
    X, y = draw_equal_features(200, 2)
    count = count_witnesses(pd.DataFrame(X).assign(sparse=pd.Series({7: value})), y)
    assert_allclose(get_estimates(count), get_estimates(count_witnesses(X, y)))


def test_text_stays_categorical_in_a_subsample_that_has_only_numerals():
    X, y = draw_equal_features(200, 2)
    codes = np.r_[["x"], (X[1:, 0] > 0.5).astype(int).astype(str)]
    inferred = count_witnesses(pd.DataFrame({"code": codes, "number": X[:, 1]}), y)
    letters = pd.Series(codes).map({"0": "a", "1": "b", "x": "x"})
    expected = count_witnesses(pd.DataFrame({"code": letters, "number": X[:, 1]}), y)
    assert_allclose(inferred.effective, expected.effective)


def test_noise_constants_and_identifiers_add_no_witnesses():
    X, y = draw_equal_features(1000, 3)
    noise = np.random.default_rng(1).normal(size=(1000, 20))
    X = pd.DataFrame(np.c_[X, noise]).assign(same=7, name=[f"n{row}" for row in range(1000)])
    count = count_witnesses(X, y)
    assert count.effective.estimate == pytest.approx(3, abs=0.3)
    assert count.by_column.beats_luck.tolist() == [True] * 3 + [False] * 22
    assert get_estimates(count_witnesses(X[["same"]], y)).tolist() == [1, 0]
    assert get_estimates(count_witnesses(X[["same"]] / 10, y, evidence=True)).tolist() == [1, 0]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("row_count", "feature_count", "class_count"), [(1000, 10, 2), (60, 200, 2), (500, 10, 5)]
)
def test_noise_has_no_witnesses(row_count, feature_count, class_count, seed):
    X, y = draw_equal_features(row_count, feature_count, 0, seed, class_count, shift=0)
    effective = count_witnesses(X, y).effective
    assert effective.estimate < 0.5 and effective.low < 0.05


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("group_count", "jitter"), [(50, 0), (50, 0.01), (50, 0.1), (50, 1), (10, 0.3), (200, 0.1)]
)
def test_grouped_noise_has_no_witnesses(group_count, jitter, seed):
    X, y = draw_equal_features(group_count, 10, seed=seed, shift=0)
    groups = np.arange(1000) % group_count
    X = X[groups] + jitter * np.random.default_rng(seed + 100).normal(size=(1000, 10))
    effective = count_witnesses(X, y[groups], groups=groups).effective
    assert effective.estimate < 0.5 and effective.low < 0.05


def test_one_weak_feature_is_worth_no_more_than_about_one():
    effective = count_witnesses(*draw_equal_features(500, 1, shift=0.15)).effective
    assert effective.low < 0.1 and effective.high == pytest.approx(1)


def test_noisy_evidence_with_a_large_variance_hides_no_witness():
    E, y = draw_equal_features(1000, 3)
    noise = 5 * np.random.default_rng(1).normal(size=1000)
    effective = count_witnesses(np.c_[E, noise], y, evidence=True).effective
    assert effective.low < 3 < effective.high


def test_grouped_signal_keeps_its_witnesses():
    X, y = draw_equal_features(200, 4, shift=1.5)
    groups = np.arange(200).repeat(5)
    X = X[groups] + 0.1 * np.random.default_rng(1).normal(size=(1000, 4))
    count = count_witnesses(X, y[groups], groups=groups)
    assert count.effective.estimate == pytest.approx(4, rel=0.2)


def test_the_intervals_cover():
    counts = [count_witnesses(*draw_equal_features(200, 5, 0.25, seed)) for seed in range(40)]
    assert np.mean([count.overcount.low <= 2 <= count.overcount.high for count in counts]) >= 0.93
    assert np.mean([count.effective.low <= 2.5 <= count.effective.high for count in counts]) >= 0.93
    assert np.median([compute_log_width(count) for count in counts]) < np.log(2.5)


def test_groups_keep_repeated_rows_from_narrowing_the_interval():
    X, y = draw_equal_features(200, 5, 0.25)
    groups = np.arange(200).repeat(16)
    grouped = count_witnesses(X[groups], y[groups], evidence=True, groups=groups.astype(str))
    assert_allclose(grouped.overcount, count_witnesses(X, y, evidence=True).overcount, rtol=0.15)
    ungrouped = count_witnesses(X[groups], y[groups], evidence=True)
    assert compute_log_width(ungrouped) < compute_log_width(grouped) / 2


def test_the_interval_of_a_large_table_narrows_as_the_root_of_its_rows():
    small, large = (
        count_witnesses(*draw_equal_features(row_count, 20, 0.25), evidence=True)
        for row_count in (1000, 100_000)
    )
    assert 5 < compute_log_width(small) / compute_log_width(large) < 20


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("groups", [None, [0, 0, 1, 1, 2, 2]])
def test_a_tiny_table_has_finite_ordered_bounds(groups, seed):
    X = np.random.default_rng(seed).normal(size=(6, 3))
    count = count_witnesses(X, [0, 0, 0, 0, 1, 1], groups=groups)
    for estimate, low, high in (count.overcount, count.effective):
        assert 0 <= low <= estimate <= high < np.inf


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([0] * 6, {}, "at least two classes"),
        ([0, 1, 2] * 2, {"evidence": True}, "needs two classes, and y has 3"),
        ([0] * 5 + [1], {}, "1 has one"),
        ([0, 1] * 3, {"groups": [1, 2]}, "6 rows but groups"),
        ([0, 1] * 3, {"groups": [1, 2] * 3}, "three groups"),
        ([0, 1] * 3, {"groups": [1, 2, None] * 2}, "missing in row 2"),
    ],
)
def test_invalid_input_raises(y, options, message):
    with pytest.raises(ValueError, match=message):
        count_witnesses(np.arange(12).reshape(6, 2), y, **options)


def test_too_many_features_raise():
    with pytest.raises(ValueError, match="2,001 columns, and the limit is 2,000"):
        count_witnesses(np.zeros((4, 2001)), [0, 1] * 2)


@pytest.mark.parametrize("row", [0, 3])
def test_infinite_evidence_raises_with_the_feature_name(row):
    E = pd.DataFrame({"a": np.arange(6.0), "b": np.where(np.arange(6) == row, np.inf, 1)})
    with pytest.raises(ValueError, match="'b' holds infinity"):
        count_witnesses(E, [0, 1] * 3, evidence=True)
