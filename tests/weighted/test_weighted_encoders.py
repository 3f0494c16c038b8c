"""The encoders' bases, and leave-one-out evidence against a recount."""

import numpy as np
import pytest

from nbcode._preprocessing.schema import factorize_values
from nbcode.weighted.encoders import CategoricalEncoder, NumericEncoder, Targets, compute_evidence


def make_targets(labels, weights, groups=None):
    return Targets(np.eye(labels.max() + 1)[:, labels], weights, np.minimum(weights, 1), groups)


def test_evidence_equals_a_manual_count():
    # Category a has three rows of class 1 and one of class 0, where two of each are expected.
    values = factorize_values(np.array(list("aaaabbbb")))
    targets = make_targets(np.array([1, 1, 1, 0, 0, 0, 0, 1]), np.ones(8))
    cells = CategoricalEncoder(values, targets.weights).basis.evaluate(values)
    table, leave_one_out = compute_evidence(cells, np.full((2, 1), 0.5), targets)
    assert table[1] - table[0] == pytest.approx(np.log([4 / 2, 2 / 4]))
    assert (leave_one_out[1] - leave_one_out[0])[[0, 3]] == pytest.approx(np.log([3 / 2, 4 / 1]))


def test_a_number_is_split_between_its_two_knots():
    basis = NumericEncoder(np.array([0.0, 10, 30]), np.ones(3)).basis
    weights = basis.evaluate(np.array([2.5, 99, np.nan])).to_dense().T
    assert weights.tolist() == [[0.75, 0.25, 0], [0, 0, 1], [0, 0, 0]]


@pytest.mark.parametrize("groups", [None, np.arange(30) // 4])
def test_leave_one_out_evidence_equals_a_recount_without_the_row_or_group(groups):
    labels, shares = np.arange(30) % 3, np.full((3, 1), 1 / 3)
    x = np.where(np.arange(30) == 4, np.nan, np.random.default_rng(0).normal(labels))
    cells = NumericEncoder(x, np.ones(30)).basis.evaluate(x)
    _, actual = compute_evidence(cells, shares, make_targets(labels, np.ones(30), groups))
    units = np.arange(30) if groups is None else groups
    for row in range(30):
        others = make_targets(labels, np.where(units == units[row], 1e-12, 1))
        expected = cells.interpolate(compute_evidence(cells, shares, others)[0])
        assert actual[:, row] == pytest.approx(expected[:, row])


@pytest.mark.parametrize("missing_share", [0, 0.2])
def test_a_refined_factor_keeps_its_values(missing_share):
    rng = np.random.default_rng(0)
    x = np.where(rng.random(500) < missing_share, np.nan, rng.normal(size=500))
    encoder = NumericEncoder(x, np.ones(500))
    assert encoder.pair_basis.size > encoder.product_basis.size == 3 + bool(missing_share)
    factor = rng.normal(size=(1, encoder.product_basis.size))
    expected = encoder.product_basis.evaluate(x).interpolate(factor)
    actual = encoder.pair_basis.evaluate(x).interpolate(encoder.refine_factor(factor))
    np.testing.assert_allclose(actual, expected, atol=1e-12)
