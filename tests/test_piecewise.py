"""The compiled scores against the plain sum of its terms."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nbcode import NaiveBayes, WeightedNaiveBayes
from nbcode._additive import (
    AdditiveModel,
    CategoricalBasis,
    LinearBasis,
    StepBasis,
    Term,
)
from nbcode._piecewise import PiecewiseScorer, compute_compiled_scores
from nbcode._preprocessing.schema import encode_table
from nbcode.compare import tuned_logistic
from nbcode.repairs import Pruned
from nbcode.structure import TAN, BinnedNaiveBayes


def sum_terms(terms, values):
    return sum(term.compute_scores(values) for term in terms)


def make_term(rng, features, bases, class_count):
    size = np.prod([basis.size for basis in bases])
    return Term(features, bases, rng.normal(size=(class_count, size)), np.ones(size))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    seed=st.integers(0, 9999),
    class_count=st.integers(1, 3),
    knot_count=st.integers(5, 40),
    skew=st.sampled_from([0.1, 3]),
    unit=st.sampled_from([1, 1, 1e-200, 1e200]),
    offset=st.sampled_from([0, -5, 1e6]),
)
def test_every_basis_and_pair_of_bases_equals_the_plain_sum(
    seed, class_count, knot_count, skew, unit, offset
):
    rng = np.random.default_rng(seed)
    knots = np.unique(unit * (offset + rng.lognormal(0, skew, knot_count)))
    jumps, bounds = (knots[1:2] + knots[2:3]) / 2, np.array([knots[[0, 2]], knots[[1, -1]]])
    numeric_bases = [
        LinearBasis(knots),
        LinearBasis(knots[:1], has_missing=True),
        LinearBasis(knots, has_missing=True, jumps=jumps, segment_bounds=bounds),
        LinearBasis(knots[[0, -1]], has_missing=True, is_unbounded=True),
        StepBasis(knots, has_missing=True),
        StepBasis(knots[:1]),
        StepBasis(knots[:0], has_missing=True),
        CategoricalBasis(knots[:3].tolist(), is_open_ended=True),
    ]
    breakpoints, span = np.append(knots, jumps), np.ptp(knots)
    x = np.concatenate(
        [
            *(np.nextafter(breakpoints, limit) for limit in (-np.inf, breakpoints, np.inf)),
            rng.uniform(knots[:-1], knots[1:]),
            [np.nan, knots[0] - 3 * span, knots[-1] + 3 * span],
        ]
    )
    text = rng.choice(np.array(["a", "b", "c", "unseen", None]), len(x))
    table = encode_table(pd.DataFrame({0: x, 1: rng.permutation(x), 2: text}))
    categorical = CategoricalBasis(["a", None], [["b", "c"]])
    terms = [make_term(rng, [2], [categorical], class_count)]
    for basis in numeric_bases:
        other = numeric_bases[rng.integers(len(numeric_bases))]
        terms.append(make_term(rng, [0], [basis], class_count))
        terms.append(make_term(rng, [0, 1], [basis, other], class_count))
        terms.append(make_term(rng, [2, 1], [categorical, basis], class_count))
        terms.append(make_term(rng, [0, 2], [basis, categorical], class_count))
    expected = sum_terms(terms, table.list_features())
    actual = compute_compiled_scores(AdditiveModel(np.zeros(class_count), terms, 1), table)
    if class_count == 2:
        actual, expected = np.diff(actual, axis=0), np.diff(expected, axis=0)
    np.testing.assert_allclose(actual, expected, atol=1e-11, rtol=0)
    if unit == 1:  # no fallback to the plain sum is needed
        actual = PiecewiseScorer(terms, class_count).sum_scores(table.list_features(), len(x))
        np.testing.assert_allclose(actual, expected, atol=1e-11, rtol=0)


def make_data(row_count, class_count):
    rng = np.random.default_rng(0)
    y, bit = rng.integers(class_count, size=row_count), rng.integers(2, size=row_count)
    columns = {
        "normal": rng.normal(y),
        "skewed": np.where(rng.random(row_count) < 0.2, np.nan, rng.lognormal(y, 2)),
        "gap": rng.normal(y) + 50 * bit,
        "count": rng.poisson(1 + (y + bit) % 2),
        "text": np.array(["a", "b", "c", None])[(y + bit + rng.poisson(0.3, row_count)) % 4],
    }
    return pd.DataFrame(columns), y


@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize(
    "make_model", [WeightedNaiveBayes, BinnedNaiveBayes, TAN, NaiveBayes, Pruned, tuned_logistic]
)
def test_fitted_models_equal_the_plain_sum_in_any_number_of_blocks(make_model, class_count):
    X, y = make_data(20_000, class_count)
    model = make_model().fit(X[:500], y[:500]).additive_model_
    for table in encode_table(X[:1]), encode_table(X):
        expected = model.intercept[:, None] + sum_terms(model.terms, table.list_features())
        actual = compute_compiled_scores(model, table)
        np.testing.assert_allclose(np.diff(actual, axis=0), np.diff(expected, axis=0), atol=1e-11)


def test_an_overflow_falls_back_to_the_plain_sum():
    scores = np.array([[0.0, 0], [1, 3]])
    term = Term([0], [LinearBasis(np.array([-1.5e308, -1e308]))], scores, np.ones(2))
    actual = compute_compiled_scores(
        AdditiveModel(np.zeros(2), [term], 2), encode_table([[1.5e308]])
    )
    assert actual.tolist() == [[0], [3]]


def test_a_basis_with_very_many_knots_is_evaluated_without_compiling_it():
    knots = np.arange(200_000.0)
    term = Term([0], [LinearBasis(knots)], np.array([0 * knots, 2 * knots]), np.ones(len(knots)))
    actual = compute_compiled_scores(
        AdditiveModel(np.zeros(2), [term], 2), encode_table([[1234.25]])
    )
    assert actual.tolist() == [[0], [2468.5]]


def test_prediction_does_not_change_the_pickled_model():
    X, y = make_data(200, 2)
    model = WeightedNaiveBayes().fit(X, y)
    size = len(pickle.dumps(model.additive_model_))
    expected = model.predict_proba(X)
    assert len(pickle.dumps(model.additive_model_)) == size
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X), expected)
