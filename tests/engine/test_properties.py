import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from nbcode import NaiveBayes

fast_settings = settings(derandomize=True, deadline=None, max_examples=12, database=None)
seeds = st.integers(0, 10_000)


def assert_same_predictions(first, second, X):
    assert first.classes_.tolist() == second.classes_.tolist()
    assert_allclose(first.predict_log_proba(X), second.predict_log_proba(X), rtol=1e-8, atol=1e-8)


@fast_settings
@given(seeds)
def test_row_and_column_order_do_not_matter(make_mixed_table, seed):
    X, y = make_mixed_table(seed)
    rows, columns = (np.random.default_rng(seed).permutation(size) for size in X.shape)
    assert_same_predictions(
        NaiveBayes().fit(X, y), NaiveBayes().fit(X.iloc[rows, columns], y[rows]), X
    )


@fast_settings
@given(seeds, st.integers(-100, 100), st.sampled_from([-3.0, 1.7]), st.sampled_from([0, 1e9]))
def test_units_and_offsets_do_not_matter(make_mixed_table, seed, power, factor, offset):
    X, y = make_mixed_table(seed)
    changed, numbers = X.copy(), ["size", "nearly a flag", "nearly constant", "one class only"]
    changed[numbers] = (X[numbers] + offset) * factor * 10.0**power
    actual, expected = (NaiveBayes().fit(table, y).evidence(table) for table in (changed, X))
    # Adding 1e9 rounds the data themselves in the seventh decimal place.
    assert_allclose(actual, expected, rtol=1e-4 if offset else 1e-9, atol=1e-4 if offset else 1e-9)


@fast_settings
@given(seeds, st.integers(1, 9))
def test_any_chunking_equals_fit(make_mixed_table, seed, size):
    X, y = make_mixed_table(seed, row_count=18)
    model = NaiveBayes()
    order = np.argsort(y)[::-1]
    for start in range(0, len(y), size):
        rows = order[start : start + size]
        model.partial_fit(X.iloc[rows], y[rows])
    assert_same_predictions(model, NaiveBayes().fit(X, y), X)


@fast_settings
@given(seeds, st.integers(1, 39), st.booleans())
def test_tallies_merge_and_subtract(make_mixed_table, seed, cut, weighted):
    X, y = make_mixed_table(seed)
    weights = np.random.default_rng(seed).random(40) + 0.1 if weighted else np.ones(40)
    first, second, total = (
        NaiveBayes().fit(X.iloc[rows], y[rows], weights[rows])
        for rows in (slice(cut), slice(cut, None), slice(None))
    )
    assert_same_predictions(NaiveBayes.from_tally(first.tally_ + second.tally_), total, X)
    assert_same_predictions(NaiveBayes.from_tally(total.tally_ - second.tally_), first, X)
    assert_same_predictions(NaiveBayes.from_tally(total.tally_ - first.tally_), second, X)


@fast_settings
@given(seeds)
def test_an_integer_weight_equals_repeated_rows(make_mixed_table, seed):
    X, y = make_mixed_table(seed)
    weights = np.random.default_rng(seed).integers(4, size=len(y))
    row_indices = np.repeat(np.arange(len(y)), weights)
    assert_same_predictions(
        NaiveBayes().fit(X, y, weights), NaiveBayes().fit(X.iloc[row_indices], y[row_indices]), X
    )
