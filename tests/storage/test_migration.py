"""A `NaiveBayes` of version 1, which has no histograms, gives its old answers and goes on learning.

Version 0.3.0 wrote the files in version-1-naive-bayes/ from `simulate_rows(0)`. Never rewrite them.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from nbcode import NaiveBayes, load, save, scores

DIRECTORY = Path(__file__).with_name("version-1-naive-bayes")
EXPECTED = json.loads((DIRECTORY / "expected.json").read_text(encoding="utf-8"))


def simulate_rows(seed, row_count=400):
    """Return a feature of each kind that version 1 treated differently, and the labels."""
    random = np.random.RandomState(seed)  # whose stream is frozen
    y = random.randint(2, size=row_count)
    normal = random.normal(0.7 * y, size=(8, row_count))
    features = {
        "gaussian": normal[0],
        "skewed": np.exp(normal[1]),
        "amount": (normal[2] > 1.5) * np.exp(normal[2]),
        "flag": (normal[3] > 0) * 1.0,
        "two values": np.where(normal[4] > 0, 1e9 + 4, 1e9),
        "text": np.exp(normal[5]).round(1).astype(str),
        "rating": np.where(normal[6] < -1, np.nan, normal[6].round()),
        "large": 2**60 + (100 * np.exp(normal[7])).astype(int),
        "constant": 0.1,
    }
    return pd.DataFrame(features), y


@pytest.mark.parametrize("name", EXPECTED)
def test_it_gives_its_old_log_odds_before_and_after_it_is_saved_again(name, tmp_path):
    model, X = load(DIRECTORY / f"{name}.json"), simulate_rows(1)[0][:8]
    assert_allclose(model.decision_function(X), EXPECTED[name], atol=1e-9)
    save(model, tmp_path / "model.json")
    assert_allclose(load(tmp_path / "model.json").decision_function(X), EXPECTED[name], atol=1e-9)


def test_a_textbook_model_learns_as_if_it_had_been_fitted_now():
    (X, y), later = simulate_rows(0), simulate_rows(2)
    expected = NaiveBayes(textbook=True).fit(X, y).partial_fit(*later)
    actual = load(DIRECTORY / "textbook.json").partial_fit(*later)
    assert_allclose(actual.evidence(X), expected.evidence(X), atol=1e-8)


def compute_test_loss(model):
    X, y = simulate_rows(3, 5000)
    return scores.log_loss(y, model.set_params(priors=[0.5, 0.5]).predict_log_proba(X))


@pytest.mark.parametrize("row_count", [1, 2, 30, 400, 4000])
def test_later_rows_join_the_stored_ones(row_count):
    (X, y), later = simulate_rows(0), simulate_rows(2, row_count)
    expected = NaiveBayes().fit(X, y).partial_fit(*later)
    actual = load(DIRECTORY / "default.json").partial_fit(*later)
    stored_loss, share = (
        compute_test_loss(load(DIRECTORY / "default.json")),
        400 / (400 + row_count),
    )
    expected_loss = share * stored_loss + (1 - share) * compute_test_loss(expected)
    assert compute_test_loss(actual) == pytest.approx(expected_loss, rel=0.02)
    exact = ["flag", "two values", "constant"] + ["gaussian"] * (row_count > 2)
    assert_allclose(actual.evidence(X)[exact], expected.evidence(X)[exact], atol=1e-8)


def test_a_batch_of_one_class_does_not_take_over_the_point_masses():
    model, (X, y) = load(DIRECTORY / "default.json"), simulate_rows(2)
    loss = compute_test_loss(model)
    assert compute_test_loss(model.partial_fit(X[y == 1], y[y == 1])) < 1.1 * loss


def test_its_tally_adds_and_subtracts():
    stored, (X, y) = load(DIRECTORY / "default.json"), simulate_rows(0)
    later = NaiveBayes().fit(*simulate_rows(2)).tally_
    restored = NaiveBayes.from_tally(later + stored.tally_ - later)
    assert_allclose(restored.evidence(X), stored.evidence(X), atol=1e-8)
    reduced = NaiveBayes.from_tally(stored.tally_ - NaiveBayes().fit(X[:50], y[:50]).tally_)
    expected = NaiveBayes().fit(X[50:], y[50:])
    assert_allclose(reduced.evidence(X).gaussian, expected.evidence(X).gaussian, atol=1e-8)
