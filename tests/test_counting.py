"""The theory of "How many witnesses?", against simulation."""

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression

from chapters.support.studies.counting import WORLDS, World, sample_intervals
from nbcode import NaiveBayes, count_witnesses
from nbcode.data import judges, tables


@pytest.mark.parametrize("inflation", [1, 3])
@pytest.mark.parametrize("correlation", [-0.1, 0.6])
def test_the_best_temperature_is_the_overcount_times_the_evidence_inflation(correlation, inflation):
    world = World(correlation=correlation, share=0.3)
    X, y, _ = world.draw(40_000, np.random.default_rng(0))
    evidence = inflation * X @ world.shifts
    regression = LogisticRegression().fit(evidence[:, None], y)
    assert 1 / regression.coef_.item() == pytest.approx(
        inflation * world.truth()["overcount"], rel=0.04
    )
    assert regression.intercept_.item() == pytest.approx(np.log(0.3 / 0.7), abs=0.08)


@pytest.mark.parametrize("name", ["Weak columns", "Votes", "Rows in groups of five"])
def test_a_large_sample_gives_the_simulation_s_true_counts(name):
    X, y, _ = WORLDS[name].draw(30_000, np.random.default_rng(0))
    count = count_witnesses(X, y)
    actual = {"overcount": count.overcount.estimate, "effective": count.effective.estimate}
    assert actual == pytest.approx(WORLDS[name].truth(), rel=0.03)


def count_by_definition(X, y):
    """Return the overcount and the effective number, for a boolean Series `y`, with pandas."""
    model, signs = NaiveBayes().fit(X, y), np.where(y, 1, -1)
    by_class = model.evidence(X).mul(signs, axis=0).groupby(y)
    E = by_class.transform(lambda e: e.clip(upper=np.sort(e)[-1 - min(len(e) // 25, 4)]))
    E = E.mul(signs, axis=0)
    within = E - E.groupby(y).transform("mean")
    deviations, total_variance = within.std(), within.sum(axis=1).var()
    degrees = model.scorecard().query("support > 0.5").column.value_counts()[X.columns] - 1
    E, degrees = E.loc[:, deviations > 0], degrees[deviations > 0]
    p_values = stats.beta.sf(E.corrwith(y) ** 2, degrees / 2, (len(y) - degrees - 1) / 2)
    weights = 0.01 / (0.01 + p_values * deviations.sum() ** 2 / total_variance)
    effective = (weights @ deviations[E.columns]) ** 2 / (within[E.columns] @ weights**0.5).var()
    return total_variance / (deviations**2).sum(), effective


@pytest.mark.parametrize("name", ["subjectivity", "gbsg", "Weekly", "credit_data", "Cars93"])
def test_the_library_computes_the_book_s_definition(name):
    X, y = judges.votes(name) if name == "subjectivity" else tables.load(name)
    count = count_witnesses(X, y)
    expected = count_by_definition(X, y == y.iloc[0])
    assert (count.overcount.estimate, count.effective.estimate) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("name", ["CPS1988", "HI"])
def test_intervals_from_samples_of_a_real_table_cover_its_count(name):
    entry = tables.LARGE_TABLES[name]
    assert sample_intervals(entry, sample_count=100).groupby("count").held.mean().min() >= 0.93
