"""Each kernel against its reference implementation."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from nbcode import NaiveBayes, _kernels
from nbcode.tally import compute_moments

fast_settings = settings(derandomize=True, deadline=None, max_examples=10, database=None)
seeds = st.integers(0, 10_000)


def simulate_edge_cases(seed, row_count=90, class_count=3):
    random = np.random.default_rng(seed)
    labels = random.permutation(np.arange(row_count) % class_count)
    normal = random.normal(labels)
    X = np.column_stack(
        [
            normal,
            1e9 + normal,
            1e-100 * normal,
            1e100 * normal,
            1e6 * labels + normal,
            np.where(np.arange(row_count) == random.integers(row_count), 1e12, normal),
            np.where(random.random(row_count) < 0.3, np.nan, normal),
            (random.random(row_count) < 0.1) * random.lognormal(size=row_count),
            random.random(row_count) < 0.3,
            np.full(row_count, 0.1),
        ]
    )
    return X, labels, random.random(row_count) * (random.random(row_count) < 0.9)


def make_rows(X, labels, weights):
    return _kernels.LabelledRows(_kernels.NumericColumns(X, X.shape), labels, 3, weights)


def assert_same_moments(actual, expected):
    assert_allclose(actual, expected, rtol=1e-9)


def test_compute_moments_matches_numpy():
    x = np.random.default_rng(0).poisson(2, size=(50, 2)) * 1.0
    weights = np.arange(50) % 3
    rows = x.repeat(weights, axis=0)
    expected = [len(rows)] * 2, rows.mean(0), len(rows) * rows.var(0), (rows > 1).sum(axis=0)
    assert_allclose(compute_moments(x, weights * 1.0), expected)


@fast_settings
@given(seeds, st.sampled_from("CF"))
def test_class_moments_match_compute_moments(seed, layout):
    X, labels, weights = simulate_edge_cases(seed)
    actual = _kernels.compute_class_moments(
        make_rows(np.asarray(X, order=layout), labels, weights), compute_moments
    )
    for label in range(3):
        is_in_class = labels == label
        assert_same_moments(actual[:, label], compute_moments(X[is_in_class], weights[is_in_class]))


def test_well_conditioned_features_never_need_the_reference():
    X, labels, weights = simulate_edge_cases(0)
    actual = _kernels.compute_class_moments(make_rows(X[:, [0, 1, 4, 6, 9]], labels, weights), None)
    assert np.isfinite(actual).all()


@fast_settings
@given(seeds, st.sampled_from([2, 7, 40]))
def test_training_moments_match_compute_moments(seed, size):
    X, labels, weights = simulate_edge_cases(seed, row_count=40)
    folds, checked_count = np.arange(40) % size, 0
    for block, _, moments in _kernels.iterate_training_moments(
        make_rows(X, labels, weights), folds, compute_moments, cell_count=12
    ):
        for fold, label in np.ndindex(moments.shape[1:3]):
            is_training = (labels == label) & (folds != block.start + fold)
            assert_same_moments(
                moments[:, fold, label], compute_moments(X[is_training], weights[is_training])
            )
            checked_count += 1
    assert checked_count == 3 * size


@fast_settings
@given(seeds, st.integers(2, 3), st.booleans(), st.sampled_from([90, 9000]))
def test_summed_evidence_matches_the_sum_of_the_evidence(seed, class_count, textbook, row_count):
    X, labels, _ = simulate_edge_cases(seed, row_count, class_count)
    X[:, 6] = np.exp(X[:, 6])
    for columns in [0, 1, 2, 3], [0, 6, 7, 8], slice(None):
        model = NaiveBayes(textbook=textbook).fit(X[:, columns], labels)._numeric_evidence
        x = (X * np.where(np.arange(row_count) % 9, 1, 30)[:, None])[:, columns]
        reference = model.compute(x).sum(axis=2)
        expected = np.diff(reference, axis=0) if class_count == 2 else reference
        assert_allclose(model.compute_total(x), expected, rtol=1e-9, atol=1e-6)


@fast_settings
@given(seeds, st.integers(2, 3), st.sampled_from([0, 1, 2.5]))
def test_textbook_leave_one_out_equals_refitting(seed, class_count, smoothing):
    X, labels, _ = simulate_edge_cases(seed, row_count=24, class_count=class_count)
    model = NaiveBayes(textbook=True, variance_smoothing=smoothing)
    for columns in [0, 2, 3], [0, 5], [0, 6], [0, 8], [0, 9]:
        expected = cross_val_predict(
            model, X[:, columns], labels, cv=LeaveOneOut(), method="predict_log_proba"
        )
        actual = model.cross_val_log_proba(X[:, columns], labels, LeaveOneOut())
        assert_allclose(actual, expected, rtol=1e-7, atol=1e-7)


def test_the_size_of_a_block_changes_nothing(monkeypatch):
    X, labels, weights = simulate_edge_cases(0, row_count=2000)

    def compute_results():
        model = NaiveBayes().fit(X, labels, weights)
        folds = model.cross_val_log_proba(X, labels, 40, sample_weight=weights)
        return model.predict_log_proba(X), folds

    expected = compute_results()
    monkeypatch.setattr(_kernels, "BLOCK_CELLS", 64)
    assert_allclose(compute_results(), expected, rtol=1e-7, atol=1e-5)


def test_count_categories_and_normalize_scores():
    codes, labels = np.array([0, 2, -1, 2, 1]), np.array([0, 1, 1, 1, 0])
    counts = _kernels.count_categories(codes, 3, labels, 2, np.arange(1.0, 6))
    assert counts.tolist() == [[1, 5, 0], [0, 0, 6]]
    assert_allclose(
        _kernels.normalize_scores(900 * counts), special.log_softmax(900 * counts, axis=0)
    )


def test_interpolate_matches_numpy():
    random = np.random.default_rng(0)
    knots, evidence = np.sort(random.normal(size=(3, 5))), random.normal(size=(2, 3, 5))
    x = 2 * random.normal(size=(3, 40))
    x[:, 0] = np.nan
    actual = _kernels.KnotTable(knots, evidence, np.ones((3, 5))).interpolate(x)
    for label, feature in np.ndindex(2, 3):
        expected = np.interp(x[feature], knots[feature], evidence[label, feature])
        assert_allclose(actual[label, feature], np.nan_to_num(expected))
