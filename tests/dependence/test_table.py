import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.datasets import load_breast_cancer

from nbcode.dependence import dependence_table
from nbcode.dependence.table import adjust_p_values

STATISTICS = ["strength", "p_value", "p_adjusted"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def compute_pair_result(a, b):
    """Return the row of `dependence_table` for features `a` and `b` in a single class."""
    return dependence_table(pd.DataFrame({"a": a, "b": b}), np.zeros(len(a), int)).iloc[0]


def expand_counts(counts):
    """Return two features whose contingency table is `counts`."""
    return np.indices(np.shape(counts)).reshape(2, -1).repeat(np.ravel(counts), axis=1)


def test_there_is_a_row_for_each_class_and_pair(rng):
    table = dependence_table(rng.normal(size=(50, 3)), ["spam"] * 20 + ["ham"] * 30)
    assert list(table) == ["label", "first", "second", "rows", *STATISTICS, "reason"]
    assert table.iloc[:, :4].to_numpy().tolist() == [
        [label, *pair, row_count]
        for label, row_count in [("ham", 30), ("spam", 20)]
        for pair in itertools.combinations(range(3), 2)
    ]


def test_correlation_that_the_class_explains_is_not_dependence(rng):
    y = rng.integers(2, size=5000)
    X = y[:, None] ^ (rng.random((5000, 2)) < 0.1)
    assert np.corrcoef(X.T)[0, 1] == pytest.approx(0.64, abs=0.03)
    table = dependence_table(X, y)
    assert (table.p_adjusted > 0.05).all() and (table.strength < 0.01).all()


def test_dependence_that_cancels_when_pooled_is_flagged_in_both_classes(rng):
    y = np.arange(200) % 2
    x = rng.normal(size=200)
    X = np.column_stack([x, 0.99 * (2 * y - 1) * x + 0.141 * rng.normal(size=200)])
    table = dependence_table(X, y)
    assert (table.p_adjusted < 1e-10).all() and (table.strength > 0.9).all()


@pytest.mark.parametrize("dtype", [float, str])
def test_sixty_rows_of_noise_are_neither_flagged_nor_strong(rng, dtype):
    table = dependence_table(rng.integers(5, size=(60, 20)).astype(dtype), np.arange(60) % 2)
    assert (table.p_adjusted > 0.05).all()
    assert table.strength.median() == 0 and table.strength.mean() < 0.04


@pytest.mark.parametrize("row_count", [20, 300])
@pytest.mark.parametrize(
    "make_copies",
    [
        lambda x: (x, np.exp(x)),
        lambda x: (x, -x),
        lambda x: (x % 2, 1 - x % 2),
        lambda x: (np.array(list("abc"))[x % 3], np.array(list("zxy"))[x % 3]),
        lambda x: (np.array(list("abc"))[x % 3], x % 3),
    ],
)
def test_a_copy_has_strength_one(row_count, make_copies):
    pair = compute_pair_result(*make_copies(np.arange(row_count)))
    assert pair.strength == pytest.approx(1) and pair.p_value < 0.01


def test_radius_and_area_are_nearly_copies():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    assert (dependence_table(X[["mean radius", "mean area"]], y).strength > 0.98).all()


@pytest.mark.parametrize("correlation", [0.3, 0.6, 0.9])
def test_strength_of_a_line_is_about_the_squared_rank_correlation(rng, correlation):
    a, b = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], 20_000).T
    assert compute_pair_result(a, b).strength == pytest.approx(
        stats.spearmanr(a, b)[0] ** 2, abs=0.015
    )


def test_strength_of_categories_is_goodman_and_kruskals_tau():
    # By hand: knowing the row cuts the column's Gini impurity from 2/3 to 1/2, so tau is 1/4.
    a, b = expand_counts(5000 * np.array([[4, 1, 1], [1, 4, 1], [1, 1, 4]])).astype(str)
    assert compute_pair_result(a, b).strength == pytest.approx(1 / 4, abs=1e-4)


@pytest.mark.parametrize(
    "make_pair",
    [
        lambda t: (t, t**2),
        lambda t: (t, np.sin(2 * np.pi * t)),
        lambda t: (np.cos(np.pi * t), np.sin(np.pi * t)),
        lambda t: (t, t * np.resize([1, -1], len(t))),
        lambda t: (np.where(np.abs(t) < 0.5, "near", "far"), t),
    ],
    ids=["parabola", "wave", "ring", "cross", "category by distance"],
)
def test_nonlinear_dependence_is_detected(rng, make_pair):
    pair = compute_pair_result(*make_pair(rng.uniform(-1, 1, 300)))
    assert pair.p_value < 1e-10 and pair.strength > 0.6


@pytest.mark.parametrize(
    "counts",
    [
        [[12, 3], [3, 12]],
        [[28, 1], [0, 1]],
        [[981, 9], [9, 1]],
        [[983, 7], [7, 3]],
        [[300, 200], [240, 260]],
    ],
)
def test_binary_features_get_about_the_p_value_of_fishers_exact_test(counts):
    exact = 2 * stats.fisher_exact(counts, alternative="greater").pvalue
    assert 0.8 * exact < compute_pair_result(*expand_counts(counts)).p_value < 5 * exact


def test_a_trend_gets_spearmans_p_value_divided_by_its_bonferroni_weight(rng):
    a, b = expand_counts(np.full((5, 5), 40) + 15 * np.eye(5, dtype=int))
    assert compute_pair_result(a, b).p_value == pytest.approx(
        4 * stats.spearmanr(a, b).pvalue, rel=0.05
    )


def test_holm_adjustment_matches_a_worked_example():
    adjusted = adjust_p_values(np.array([0.04, np.nan, 0.01, 0.03, 0.6]))
    np.testing.assert_allclose(adjusted, [0.09, np.nan, 0.04, 0.09, 0.6])


def test_a_pair_uses_the_rows_that_have_both(rng):
    a = pd.array(rng.integers(4, size=100), dtype="Int64")
    b = pd.Series(a).map(dict(enumerate("abcd")))
    a[:20], b[10:40] = pd.NA, None
    pair = compute_pair_result(a, b)
    assert pair.rows == 60 and pair.strength == pytest.approx(1)


def test_missing_values_in_the_same_rows_are_not_dependence(rng):
    X = rng.normal(size=(1000, 2))
    X[:500] = np.nan
    assert compute_pair_result(*X.T).p_value > 0.05


@pytest.mark.parametrize(
    ("feature", "reason"),
    [
        (np.ones(400), "b varies too little"),
        (["same"] * 400, "b varies too little"),
        ([f"id{row}" for row in range(400)], "b has only rare levels"),
        ([f"twin{row // 2}" for row in range(400)], "b has only rare levels"),
        ([1, 2, 3] + [np.nan] * 397, "fewer than 10 rows"),
        ([np.nan] * 400, "fewer than 10 rows"),
        (pd.Categorical([None] * 400), "fewer than 10 rows"),
    ],
)
def test_an_untestable_pair_has_a_reason_and_no_statistics(feature, reason):
    pair = compute_pair_result(np.arange(400), feature)
    assert pair.reason == reason and pair[STATISTICS].isna().all()


def test_a_tiny_class_is_untested_and_excluded_from_the_adjustment(rng):
    table = dependence_table(np.repeat(rng.normal(size=(42, 1)), 2, axis=1), [0] * 40 + [1] * 2)
    assert table.reason.notna().tolist() == [False, True]
    assert table.p_adjusted[0] == table.p_value[0] < 1e-6


def test_many_categories_are_tested_without_false_positives(rng):
    a, b = np.char.add("level ", rng.integers(60, size=(2, 600)).astype(str))
    assert compute_pair_result(a, b).p_value > 0.05
    assert compute_pair_result(a, np.char.add("copy of ", a)).strength == pytest.approx(1)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 2**32), st.integers(1, 150), st.integers(1, 30), st.floats(0, 0.6))
def test_results_are_invariant_to_order_and_units(seed, row_count, category_count, missing_rate):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.integers(category_count, size=(row_count, 4)))
    X += rng.integers(3, size=(row_count, 1))
    X = X.astype({0: str, 2: str}).mask(rng.random(X.shape) < missing_rate)
    y = rng.integers(2, size=row_count)
    table = dependence_table(X, y)
    assert (table.reason.notna() == table.p_value.isna()).all()
    tested = table[table.reason.isna()]
    assert tested[STATISTICS].stack().between(0, 1).all()
    assert (tested.p_adjusted >= tested.p_value).all()

    order = rng.permutation(row_count)
    X[1] = 1e6 * np.exp(X[1])
    permuted = dependence_table(X.iloc[order, ::-1], y[order])
    permuted = permuted.sort_values(["label", "second", "first"])
    np.testing.assert_allclose(permuted[STATISTICS], table[STATISTICS], rtol=1e-6, atol=1e-12)


def test_batched_pairs_get_the_same_result_as_single_pairs(rng):
    # 500 classes times 10 pairs is more tables than one batch holds.
    X = pd.DataFrame(rng.normal(size=(6000, 5)) + rng.normal(size=(6000, 1)))
    y = np.arange(6000) % 500
    table = dependence_table(X, y).drop(columns="p_adjusted")
    for first, second in (0, 1), (2, 3), (2, 4), (3, 4):
        actual = table[(table["first"] == first) & (table["second"] == second)]
        expected = dependence_table(X[[first, second]], y).drop(columns="p_adjusted")
        pd.testing.assert_frame_equal(actual.reset_index(drop=True), expected)


@pytest.mark.parametrize(
    ("shape", "y", "message"),
    [
        ((4, 1), [0, 0, 1, 1], "at least two columns"),
        ((4, 2), [0, 1], "4 rows but y has 2"),
        ((4, 2), ["a", None, "b", "b"], "missing"),
        ((1001, 2), np.arange(1001), "1,001 classes"),
        ((4, 1001), [0, 0, 1, 1], "2 classes times 500,500 pairs"),
        ((50_000, 1000), np.arange(50_000) % 2, "50,000 rows times 499,500 pairs"),
    ],
)
def test_bad_or_oversized_input_raises(shape, y, message):
    with pytest.raises(ValueError, match=message):
        dependence_table(np.broadcast_to(0.0, shape), y)
