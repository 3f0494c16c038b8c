"""The experiments of "How many witnesses?"."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import stats
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from chapters.support import theory
from chapters.support.cache import cached, each_of
from nbcode import NaiveBayes, compare, count_witnesses, scores
from nbcode.data import tables
from nbcode.scores import Labels, Matrix
from nbcode.witnesses import WitnessCount

HOTTEST = 100  # the best temperature is sought between this and its reciprocal
TABLES_OF_SIZE = {100: 60, 1000: 30}  # how many tables of so many rows each world gives
SAMPLE_COUNT, SAMPLE_ROWS = 40, 500  # drawn from each real table


@cached
def forecasts() -> pd.DataFrame:
    """On each of the sixty tables, the overcount against the temperature that proved best."""
    found = each_of(_forecast, {name: (name,) for name in tables.FURTHER + tables.PANEL})
    return pd.DataFrame.from_dict(found, orient="index").assign(
        further=lambda table: table.index.isin(tables.FURTHER),
        excess=lambda table: table.divided / table.at_best - 1,
    )


def _forecast(name: str) -> dict[str, float]:
    X, y = tables.sample(name)
    _, labels = np.unique(y, return_inverse=True)
    (folds,) = compare.stratified_splits(y, repeats=1)
    log_proba = NaiveBayes().cross_val_log_proba(X, y, folds)
    prior, overcount = np.empty_like(log_proba), np.empty((len(y), 1))
    for train, test in folds:
        prior[test] = np.log(np.bincount(labels[train]))
        overcount[test] = count_witnesses(X.iloc[train], labels[train]).overcount.estimate

    def loss(temperature: float | Matrix) -> float:
        return scores.log_loss(labels, log_softmax(prior + (log_proba - prior) / temperature, 1))

    best = minimize_scalar(lambda slope: loss(1 / slope), bounds=(1 / HOTTEST, HOTTEST))
    return {
        "overcount": overcount.mean(),
        "best": 1 / best.x,
        "naive": loss(1),
        "divided": loss(overcount),
        "at_best": best.fun,
        "base_rate": loss(np.inf),
    }


@dataclass(frozen=True)
class World:
    """Gaussian columns of variance 1 and one correlation, whose means shift between two classes."""

    shifts: tuple[float, ...] = (0.6, 0.8, 1.0, 1.2, 1.4)
    correlation: float = 0.3
    share: float = 0.5  # of class 1
    noise_columns: int = 0
    group: int = 1  # so many rows share their class and half of their variance
    votes: bool = False  # each column tells only which class's mean is nearer

    def draw(self, rows: int, random: Generator) -> tuple[Matrix, Labels, Labels]:
        """A table, its classes and its groups."""
        groups = np.arange(rows) // self.group
        y = (groups < self.share * rows / self.group).astype(int)
        root = np.linalg.cholesky(theory.equicorrelated(len(self.shifts), self.correlation))
        own, shared = random.normal(size=(2, rows, len(self.shifts))) @ root.T
        X = (own + shared[groups]) / np.sqrt(2) + np.outer(y - 0.5, self.shifts)
        noise = random.normal(size=(rows, self.noise_columns))
        return np.hstack([X > 0 if self.votes else X, noise]), y, groups

    def truth(self) -> dict[str, float]:
        """The counts of the true evidence, from theory alone."""
        spread, alike = np.array(self.shifts), self.correlation
        if self.votes:
            (edge,) = np.unique(spread) / 2
            right = stats.norm.cdf(edge)
            both = stats.multivariate_normal(cov=theory.equicorrelated(2, alike)).cdf([edge, edge])
            alike = (both - right**2) / (right * (1 - right))
        of_sum = spread @ theory.equicorrelated(len(spread), alike) @ spread
        return {"overcount": of_sum / (spread @ spread), "effective": spread.sum() ** 2 / of_sum}


WORLDS = {
    "Strong columns": World(shifts=(1.5, 2, 2, 2.5, 3)),
    "Weak columns": World(shifts=(0.2, 0.3, 0.3, 0.4, 0.5)),
    "Votes": World(shifts=(1.5,) * 5, correlation=0.5, votes=True),
    "One row in five in class 1": World(share=0.2),
    "Ten columns of noise added": World(noise_columns=10),
    "Rows in groups of five": World(group=5),
}


@cached
def coverage() -> pd.DataFrame:
    """For each simulated table and each count, whether its interval held the truth."""
    jobs = {(name, rows): (WORLDS[name], rows) for name in WORLDS for rows in TABLES_OF_SIZE}
    return pd.concat(each_of(_intervals, jobs), names=["world", "rows", None]).droplevel(-1)


def _intervals(world: World, rows: int) -> pd.DataFrame:
    random, truths, records = np.random.default_rng(rows), world.truth(), []
    for _ in range(TABLES_OF_SIZE[rows]):
        X, y, groups = world.draw(rows, random)
        records += _check_intervals(count_witnesses(X, y, groups=groups), truths)
    return pd.DataFrame(records)


@cached
def measure_real_coverage() -> pd.DataFrame:
    """For samples of each large table, whether each interval held the whole table's count."""
    jobs = {name: (entry,) for name, entry in tables.LARGE_TABLES.items()}
    return pd.concat(each_of(sample_intervals, jobs), names=["table", None]).droplevel(-1)


def sample_intervals(entry: tables.Entry, sample_count: int = SAMPLE_COUNT) -> pd.DataFrame:
    """Return a row for each of the two counts in each random sample of one table's rows."""
    X, y = tables.load(entry)
    whole, random, records = count_witnesses(X, y), np.random.default_rng(0), []
    truths = {"overcount": whole.overcount.estimate, "effective": whole.effective.estimate}
    for _ in range(sample_count):
        rows = random.choice(len(y), SAMPLE_ROWS, replace=False)
        records += _check_intervals(count_witnesses(X.iloc[rows], y.iloc[rows]), truths)
    return pd.DataFrame(records)


def _check_intervals(count: WitnessCount, truths: dict[str, float]) -> list[dict[str, object]]:
    records: list[dict[str, object]] = []
    for name, truth in truths.items():
        interval = getattr(count, name)
        is_held = interval.low <= truth <= interval.high
        records.append({"count": name, "held": is_held, "truth": truth} | interval._asdict())
    return records
