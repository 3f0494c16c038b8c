import numpy as np
import pandas as pd
import pytest
from scipy.stats.contingency import expected_freq

from nbcode.data.tables import load
from nbcode.dependence import contingency_table


def test_counts_match_pandas_and_scipy():
    X, y = load("car")
    counts = contingency_table(X, y, "Buying", "Maint")
    for label, rows in X.groupby(y):
        observed = pd.crosstab(rows.Buying, rows.Maint)
        actual = counts.loc[label].unstack()
        for name, expected in [("observed", observed), ("expected", expected_freq(observed))]:
            np.testing.assert_allclose(actual[name].loc[observed.index, observed.columns], expected)
    assert counts.observed.sum() == len(X)


def test_numbers_are_cut_at_quartiles_and_rare_categories_pooled():
    words = ["common"] * 20 + [f"word{row}" for row in range(19)] + [None]
    X = pd.DataFrame({"number": range(40), "word": words})
    grid = contingency_table(X, [0] * 40, "number", "word").observed[0].unstack()
    assert [(interval.left, interval.right) for interval in grid.index] == [
        (0, 9),
        (10, 19),
        (20, 29),
        (30, 39),
    ]
    assert grid.to_dict("list") == {"common": [10, 10, 0, 0], "(other)": [0, 0, 10, 9]}


def test_a_class_with_no_complete_row_has_zero_counts():
    X = np.array([[0, 1], [1, 0.5], [np.nan, 1]])
    counts = contingency_table(X, ["a", "a", "b"], 0, 1)
    assert counts.loc["a"].expected.tolist() == [0.5] * 4
    assert not counts.loc["b"].any(axis=None)


def test_an_empty_feature_gives_an_empty_table():
    assert contingency_table(np.full((3, 2), np.nan), [0, 0, 1], 0, 1).empty


def test_an_unknown_feature_is_named_in_the_error():
    with pytest.raises(ValueError, match="no column 'c'"):
        contingency_table(pd.DataFrame({"a": [1], "b": [2]}), [0], "a", "c")
