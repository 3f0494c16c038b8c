"""Curves and products, each on simulated data with known log-odds."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from chapters.support.studies.weighting import Ablated
from nbcode import WeightedNaiveBayes, scores


def simulate_data(compute_log_odds, row_count, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(row_count, 4)), columns=list("abcd"))
    return X, (rng.random(row_count) < expit(compute_log_odds(X))).astype(int)


def compute_excess_loss(model, compute_log_odds):
    """Return the test log loss less that of the true log-odds."""
    X, y = simulate_data(compute_log_odds, 20_000, 1)
    model.fit(*simulate_data(compute_log_odds, 1_000, 0))
    bayes_loss = np.logaddexp(0, (1 - 2 * y) * compute_log_odds(X)).mean()
    return scores.log_loss(y, model.predict_log_proba(X)) - bayes_loss


def compute_bilinear(X):
    return X.a + X.b + 0.6 * X.a * X.b


def compute_quadratic(X):
    return 2 * X.a + 0.6 * X.a**2 + X.b


def test_a_product_fits_a_bilinear_interaction_better_than_counts():
    without_products = compute_excess_loss(Ablated(("products",)), compute_bilinear)
    assert compute_excess_loss(Ablated(), compute_bilinear) < 0.7 * without_products


def test_curves_fit_a_quadratic_without_counts():
    linear_loss = compute_excess_loss(Ablated(("counts", "pairs", "curves")), compute_quadratic)
    assert compute_excess_loss(Ablated(("counts", "pairs")), compute_quadratic) < linear_loss / 2


@pytest.mark.parametrize("max_pairs", [0, 1, 3])
def test_products_and_counted_pairs_share_one_limit(max_pairs):
    X, y = simulate_data(lambda X: compute_bilinear(X) + 3 * np.sign(X.c * X.d), 2_000, 0)
    pairs = WeightedNaiveBayes(max_pairs=max_pairs).fit(X, y).pairs_
    assert len(pairs) <= max_pairs
    assert pairs[:1] == [("c", "d")][:max_pairs]


def test_a_product_takes_nine_lines_of_a_scorecard():
    scorecard = WeightedNaiveBayes().fit(*simulate_data(compute_bilinear, 300, 0)).scorecard()
    assert len(scorecard.query("column == 'a' and and_column == 'b'")) == 9
