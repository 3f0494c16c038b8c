import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.naive_bayes import CategoricalNB

from chapters.support import simulated
from chapters.support.studies import published_repairs
from nbcode.data import tables
from nbcode.structure import AODE, TAN, BinnedNaiveBayes


def test_binned_is_categorical_naive_bayes_on_quantile_bins():
    X, y = np.random.default_rng(0).uniform(size=(100, 3)), np.arange(100) % 2  # with no gaps
    bins = X.argsort(axis=0).argsort(axis=0) // 20
    expected = CategoricalNB(alpha=1 / 5).fit(bins, y).predict_proba(bins)
    np.testing.assert_allclose(BinnedNaiveBayes().fit(X, y).predict_proba(X), expected)


@pytest.mark.parametrize("model", [TAN, AODE])
def test_one_parent_solves_xor_but_not_parity_of_three(model):
    X, y = simulated.parity(2, each=1)
    assert model().fit(X, y).score(X, y) == 1
    X, y = simulated.parity(2, each=50)
    assert (model().fit(X, y).predict_proba(X)[range(200), y] > 0.98).all()
    X, y = simulated.parity(3)
    assert model().fit(X, y).predict_proba(X) == pytest.approx(1 / 2)


def test_tan_finds_the_arcs_that_bnclassify_publishes_for_car():
    X, y = tables.load("car")
    parents = TAN().fit(X, y).parents_
    arcs = [
        {X.columns[child], X.columns[parent]}
        for child, parent in enumerate(parents)
        if parent is not None
    ]
    for arc in {"Buying", "Maint"}, {"Persons", "Safety"}, {"Safety", "Lug_boot"}:
        assert arc in arcs


@pytest.mark.parametrize("model", [BinnedNaiveBayes, TAN, AODE])
def test_a_row_of_unseen_values_gets_the_prior(model):
    fitted = model().fit(pd.DataFrame({"a": list("xxyy"), "b": [1, 2, 3, 4]}), [0, 1, 1, 1])
    unseen = pd.DataFrame({"a": ["z"], "b": [np.nan]})
    assert fitted.predict_proba(unseen)[0] == pytest.approx([1.5 / 5, 3.5 / 5])


@pytest.mark.parametrize("model", ["TAN", "AODE"])
@pytest.mark.parametrize(("name", "rounds"), [("car", 20), ("nursery", 1), ("splice", 1)])
def test_errors_are_near_zaidis(name, rounds, model):
    as_published, by_default = (
        published_repairs.error_by_round(name, models[model], rounds).mean()
        for models in (published_repairs.AS_PUBLISHED, published_repairs.BY_DEFAULT)
    )
    assert as_published == pytest.approx(published_repairs.ZAIDI[model][name], abs=0.01)
    assert by_default < published_repairs.ZAIDI[model][name] + 0.02


def test_the_published_smoothing_by_hand():
    # With one row of each pattern, the child has (1 + 1/2) / 2 in one class and 1/4 in the other.
    X, y = simulated.parity(2, each=1)
    for model in published_repairs.AS_PUBLISHED.values():
        assert clone(model).fit(X, y).predict_proba(X)[range(4), y] == pytest.approx(3 / 4)


def test_tan_finds_one_interaction_among_many_noise_features():
    X = np.random.default_rng(0).integers(2, size=(1100, 60))
    y = X[:, 0] ^ X[:, 1]
    assert TAN().fit(X[:100], y[:100]).score(X[100:], y[100:]) > 0.9
