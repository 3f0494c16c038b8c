import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mutual_info_score

from nbcode.data.tables import load
from nbcode.dependence import interaction_table


def get_significant_pairs(table):
    return table.loc[table.p_adjusted <= 0.05, ["first", "second"]].to_numpy().tolist()


@pytest.mark.parametrize("is_binary", [True, False])
def test_xor_is_detected_among_noise(is_binary):
    X = np.random.default_rng(0).normal(size=(400, 20))
    table = interaction_table(X > 0 if is_binary else X, (X[:, 3] > 0) ^ (X[:, 11] > 0))
    assert get_significant_pairs(table) == [[3, 11]]
    assert table.gain[0] == pytest.approx(np.log(2), abs=0.01 if is_binary else 0.2)


def test_price_and_maintenance_cost_of_a_car_interact_most():
    table = interaction_table(*load("car"))
    assert get_significant_pairs(table)[0] == ["Buying", "Maint"]
    assert table.loc[0, ["overall", "within"]].tolist() == pytest.approx([0, 0.072], abs=5e-4)


def test_copies_and_independent_features_have_negative_gain():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=1000)
    X = rng.normal(size=(1000, 3)) + 2 * y[:, None]
    table = interaction_table(X[:, [0, 1, 2, 2]], y)
    assert (table.gain < 0).all() and get_significant_pairs(table) == []


def test_sparse_noise_has_no_interactions():
    rng = np.random.default_rng(0)
    X = rng.zipf(1.7, (600, 30)).astype(str)
    assert get_significant_pairs(interaction_table(X, rng.random(600) < 0.1)) == []


def test_the_gain_is_the_jackknife_of_scikit_learns_information():
    rng = np.random.default_rng(0)
    a, b, y = rng.integers(2, size=(3, 40))

    def compute_gain(rows):
        pair, first, second = (mutual_info_score(x[rows], y[rows]) for x in (2 * a + b, a, b))
        return pair - first - second

    rows = np.arange(40)
    pseudo_values = [40 * compute_gain(rows) - 39 * compute_gain(rows != row) for row in rows]
    row = interaction_table(np.column_stack([a, b]), y).iloc[0]
    assert row.gain == pytest.approx(np.mean(pseudo_values))
    assert row.within - row.overall == pytest.approx(compute_gain(rows))
    assert row.error == pytest.approx(np.hypot(np.std(pseudo_values) / np.sqrt(40), 1 / 40))


def test_untestable_pairs_have_a_reason():
    X = pd.DataFrame({"x": np.arange(100), "constant": 1, "empty": np.nan})
    table = interaction_table(X, np.arange(100) % 2)
    assert table.reason.tolist() == ["constant varies too little", *["fewer than 10 rows"] * 2]
    assert table[["gain", "p_adjusted"]].isna().all(axis=None)
