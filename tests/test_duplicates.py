"""Duplicated rows count as one independent row, and rows that repeat by chance count in full."""

import numpy as np
import pandas as pd
import pytest

from nbcode._preprocessing.duplicates import compute_effective_weights
from nbcode._preprocessing.schema import encode_table, make_training_set
from nbcode.data import tables


def compute_weights(X, y, weights=None):
    return compute_effective_weights(
        make_training_set(encode_table(X), y, weights).normalize_weights()
    )


def make_noise(kind, row_count=500):
    rng = np.random.default_rng(0)
    X = {
        "numbers": rng.normal(size=(row_count, 20)),
        "one number": rng.normal(size=(row_count, 1)),
        "bits": rng.integers(2, size=(row_count, 20)),
        "categories": rng.choice(list("abc"), size=(row_count, 8)),
    }[kind]
    return X, rng.integers(2, size=row_count)


@pytest.mark.parametrize("kind", ["numbers", "one number", "bits", "categories"])
def test_five_duplicates_of_every_row_are_one_row(kind):
    X, y = make_noise(kind)
    actual = compute_weights(X.repeat(5, axis=0), y.repeat(5))
    assert actual.weights.sum() == pytest.approx(len(np.unique(np.c_[X, y], axis=0)), rel=0.05)
    assert (actual.held_out_weights > 4.99 * actual.weights).all()


def test_uneven_duplicates_give_kishs_effective_sample_size():
    X, _ = make_noise("numbers", row_count=24)
    actual = compute_weights(X, ([0] * 4 + [1] * 4) * 3, [1, 1, 2, 2, 6, 6, 6, 6] * 3)
    assert actual.weights == pytest.approx([0.6, 0.6, 1.2, 1.2, 1, 1, 1, 1] * 3)
    assert actual.held_out_weights == pytest.approx(actual.weights)
    assert actual.shares == pytest.approx([0.2, 0.8])


def test_integer_weight_equals_repeated_rows():
    X, y = make_noise("categories")
    counts = 1 + np.arange(500) % 4
    repeated, weighted = (
        compute_weights(X.repeat(counts, axis=0), y.repeat(counts)),
        compute_weights(X, y, counts),
    )
    assert np.bincount(np.arange(500).repeat(counts), repeated.weights) == pytest.approx(
        weighted.weights
    )
    assert repeated.held_out_weights == pytest.approx(weighted.held_out_weights.repeat(counts))


def make_chance_repeat_cases():
    rng = np.random.default_rng(0)
    bits, codes = rng.integers(2, size=(200, 2)), rng.integers(30, size=900)
    categories = pd.DataFrame(rng.choice(list("abcd"), size=(1500, 5)))
    noisy = (categories[0] == "a") ^ (rng.random(1500) < 0.2)
    amounts = rng.exponential(size=(600, 8)) * (np.arange(600) % 2)[:, None]
    yield "xor", bits, bits[:, 0] ^ bits[:, 1]
    yield "xor with duplicated features", np.tile(bits, 10), bits[:, 0] ^ bits[:, 1]
    yield "a lookup", np.char.add("c", np.c_[codes, codes, codes // 8].astype(str)), codes % 2
    yield "one-hot", pd.get_dummies(categories), noisy
    yield "inactive accounts", amounts, rng.integers(2, size=600)
    yield "led7digit", *tables.load("led7digit")


@pytest.mark.parametrize("case", list(make_chance_repeat_cases()), ids=lambda case: case[0])
def test_rows_that_repeat_by_chance_all_count(case):
    _, X, y = case
    actual = compute_weights(X, y)
    assert actual.weights == pytest.approx(1)
    assert actual.held_out_weights == pytest.approx(1)


def make_contingency_cases():
    rng = np.random.default_rng(0)
    rare, index = rng.random(20_000) < 0.1, rng.integers(12, size=20_000)
    profiles = rng.integers(4, size=(12, 8))[index]
    yield pytest.param(*tables.load("led7digit"), id="led7digit")
    yield pytest.param(rng.normal(45 + 8 * rare, 15).round(), rare, id="ages, a rare class")
    yield pytest.param(profiles, rare, id="profiles, a rare class")
    yield pytest.param(profiles, index % 2, id="profiles that fix the class")


@pytest.mark.parametrize("factor", [1, 100])
@pytest.mark.parametrize(("X", "y"), list(make_contingency_cases()))
def test_contingency_table_keeps_its_counts(X, y, factor):
    counted = pd.DataFrame(X).assign(y=y).value_counts().reset_index()
    actual = compute_weights(counted.iloc[:, :-2], counted.y, factor * counted["count"])
    assert actual.weights == pytest.approx(factor * counted["count"])
    assert actual.held_out_weights == pytest.approx(1)


def test_extreme_weight_is_capped():
    X, y = make_noise("numbers")
    actual = compute_weights(X, y, np.r_[1000, np.ones(499)])
    assert actual.weights[y == y[0]].sum() > 10
    assert actual.shares[y[0]] < 0.6
