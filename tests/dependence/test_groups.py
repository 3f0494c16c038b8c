import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer

from nbcode.dependence import dependence_table, redundant_groups, strength_matrix


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, 400))
    X = {"a": a, "b": b, "noise": noise, "a cubed": a**3, "constant": 1, "minus b": -b}
    X["a in words"] = pd.qcut(a, 4, labels=list("wxyz"))
    return dependence_table(pd.DataFrame(X), np.arange(400) % 2)


def test_planted_groups_are_recovered(table):
    assert redundant_groups(table) == [["a", "a cubed", "a in words"], ["b", "minus b"]]


def test_the_matrix_keeps_a_group_adjacent_and_has_nan_for_untested_pairs(table):
    matrix = strength_matrix(table)
    assert np.ptp(matrix.index.get_indexer(["a", "a cubed", "a in words"])) == 2
    assert matrix.equals(matrix.T) and matrix["constant"].drop("constant").isna().all()


def test_classes_are_weighted_by_row_count():
    table = pd.DataFrame(
        {"first": "a", "second": "b", "rows": [30, 10, 5], "strength": [0.8, 0.4, np.nan]}
    )
    assert strength_matrix(table).loc["a", "b"] == pytest.approx(0.7)


def test_insignificant_strengths_form_no_group():
    rare = np.random.default_rng(0).random((60, 40)) < 0.03
    rare[:, :2] = np.eye(60, 1)  # two binary features that are true only in row 0
    table = dependence_table(rare, np.zeros(60, int))
    assert table.strength.max() > 0.99
    assert redundant_groups(table) == []


def test_the_breast_cancer_groups_are_its_families():
    groups = redundant_groups(dependence_table(*load_breast_cancer(return_X_y=True, as_frame=True)))
    size = ["radius", "perimeter", "area"]
    assert groups[0] == [f"{summary} {name}" for summary in ("mean", "worst") for name in size]
    assert [f"{name} error" for name in size] in groups
    assert ["mean texture", "worst texture"] in groups


def test_a_threshold_out_of_range_raises(table):
    with pytest.raises(ValueError, match="at most 1, not 50"):
        redundant_groups(table, strength=50)
