"""The mergeable histogram, against rounding each value separately."""

import struct
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from nbcode import NaiveBayes
from nbcode._preprocessing.binning import MAX_CELLS

R_MISSING = struct.unpack("<d", struct.pack("<Q", 0x7FF80000000007A2))[0]  # NaN with a payload


def simulate_features(seed, row_count):
    random = np.random.default_rng(seed)
    normal = random.normal(size=row_count)
    features = [
        normal,
        1e9 + normal,
        normal.round(2),
        normal.round(1),  # with both 0.0 and -0.0
        np.arange(row_count),
        random.integers(1000, size=row_count) / 7,
        np.where(normal > 1, -999_999, normal),
        np.where(normal > 0.5, R_MISSING, normal),
        (normal > 1.5) * random.lognormal(3, 3, row_count),
        10 ** random.uniform(-140, 140, row_count) * np.sign(normal),
        1 + 2.0**-52 * random.integers(50, size=row_count),
    ]
    weights = random.integers(3, size=row_count)
    return np.column_stack(features), random.integers(3, size=row_count), weights


def count_rounded_values(x, labels, weights):
    is_counted = ~np.isnan(x) & (weights > 0)
    bits = (x[is_counted] + 0.0).view(np.uint64)
    shift = next(shift for shift in range(64) if len(np.unique(bits >> shift)) <= MAX_CELLS)
    counts = Counter()
    rounded = (bits >> shift << shift).view(float)
    for value, label, weight in zip(rounded, labels[is_counted], weights[is_counted], strict=True):
        counts[value, label] += weight
    return counts


@pytest.mark.parametrize("row_count", [30, 3000, 20_000])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_cells_are_the_values_rounded_as_little_as_will_fit(row_count, is_weighted):
    X, labels, weights = simulate_features(0, row_count)
    histograms = NaiveBayes().fit(X, labels, weights if is_weighted else None).tally_.histograms
    for x, values, counts in zip(
        X.T, histograms.values, histograms.counts.swapaxes(0, 1), strict=True
    ):
        actual = {(values[cell], label): counts[label, cell] for label, cell in np.argwhere(counts)}
        assert actual == count_rounded_values(
            x, labels, weights if is_weighted else np.ones(row_count)
        )
        assert (np.diff(values[~np.isnan(values)]) > 0).all()


@settings(derandomize=True, deadline=None, max_examples=5, database=None)
@given(st.integers(0, 10_000), st.sets(st.integers(1, 11_999), min_size=1, max_size=4))
def test_any_chunking_gives_the_same_histogram(seed, cuts):
    X, labels, _ = simulate_features(seed, 12_000)
    expected, chunked = NaiveBayes().fit(X, labels), NaiveBayes()
    for rows in np.split(np.argsort(X[:, 0]), sorted(cuts)):
        chunked.partial_fit(X[rows], labels[rows])
    assert_array_equal(chunked.tally_.histograms.values, expected.tally_.histograms.values)
    assert_array_equal(chunked.tally_.histograms.counts, expected.tally_.histograms.counts)


def test_many_folds_equal_refitting():
    random = np.random.default_rng(0)
    labels, folds = random.integers(2, size=3000), np.arange(3000) % 23
    X = random.lognormal(labels)[:, None]
    splits = [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(23)]
    actual = NaiveBayes().cross_val_log_proba(X, labels, splits)
    for train, test in splits:
        assert_allclose(
            actual[test], NaiveBayes().fit(X[train], labels[train]).predict_log_proba(X[test])
        )
