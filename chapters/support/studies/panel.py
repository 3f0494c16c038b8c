"""The sixty small tables, and the models that are quick enough to fit in a render."""

import functools
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from chapters.support.cache import cached, each_of
from nbcode import compare, scores
from nbcode.compare import HeldOut, Split, stratified_splits
from nbcode.data import tables
from nbcode.naive_bayes import NaiveBayes
from nbcode.repairs import Pruned, Recalibrated
from nbcode.structure import AODE, TAN, BinnedNaiveBayes
from nbcode.weighted import WeightedNaiveBayes

WEIGHTED, LOGISTIC = "Weighted naive Bayes", "Logistic regression, tuned"
SCORES = compare.SCORES | {"brier": scores.brier}
FOLDS = 5
MAX_ROWS = tables.SAMPLE_ROWS
ALL_SIXTY = [*tables.PANEL, *tables.FURTHER]


class Task(NamedTuple):
    """The rows of a table that the panel uses, and their folds."""

    X: pd.DataFrame
    y: pd.Series
    splits: list[Split]

    @property
    def checksum(self) -> str:
        """A digest of the rows and of the fold that holds each one out."""
        fold = np.empty(len(self.y), dtype=int)
        for number, (_, test) in enumerate(self.splits[0]):
            fold[test] = number
        return tables.compute_checksum(self.X.assign(held_out_in=fold), self.y)


@functools.cache
def task(name: str) -> Task:
    """A table's sample, dealt once into FOLDS folds."""
    X, y = tables.sample(name)
    return Task(X, y, stratified_splits(y, repeats=1, folds=FOLDS))


def models() -> dict[str, Any]:
    """Every model of the panel, unfitted."""
    all_numbers = make_column_transformer(
        (SimpleImputer(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return {
        "Naive Bayes, scikit-learn": make_pipeline(all_numbers, GaussianNB()),
        "Naive Bayes": NaiveBayes(),
        "Binned": BinnedNaiveBayes(),
        "Recalibrated": Recalibrated(NaiveBayes()),
        "Pruned": Pruned(),
        "TAN": TAN(),
        "AODE": AODE(),
        WEIGHTED: WeightedNaiveBayes(),
        LOGISTIC: compare.tuned_logistic(),
    }


def run(model: Any, name: str) -> HeldOut:
    """A model's held-out predictions on one table of the panel."""
    return compare.held_out(model, *task(name))


def losses(candidates: Mapping[str, Any], names: Iterable[str]) -> pd.DataFrame:
    """The held-out log loss, with a row for each table and a column for each model."""
    jobs = {(name, key): (model, name) for name in names for key, model in candidates.items()}
    loss = {case: each.score(scores.log_loss) for case, each in each_of(run, jobs).items()}
    return pd.Series(loss).unstack()


@cached
def runs() -> dict[tuple[str, str], HeldOut]:
    """The held-out predictions for each table and model."""
    jobs = {(name, key): (model, name) for name in tables.PANEL for key, model in models().items()}
    return each_of(run, jobs)


@cached
def results() -> pd.DataFrame:
    """A row for each table and model: its scores, and its paired gaps from logistic regression."""
    every_run, rows = runs(), []
    for (name, model), held_out in every_run.items():
        baseline = every_run[name, LOGISTIC]
        row: dict[str, Any] = {"table": name, "model": model}
        for key, score in SCORES.items():
            row |= {key: held_out.score(score)}
            row |= {f"{key}_gap": compare.paired(held_out, baseline, score)}
        rows.append(row | {"ratio": row["log_loss"] / baseline.score(scores.log_loss)})
    return pd.DataFrame(rows)


@cached
def further_runs() -> dict[tuple[str, str], HeldOut]:
    """As `runs`, for the weighted model and the baseline on the tables outside the panel."""
    keys = WEIGHTED, LOGISTIC
    return each_of(run, {(n, key): (models()[key], n) for n in tables.FURTHER for key in keys})


def further_losses() -> pd.DataFrame:
    """The log loss of each of `further_runs`, with a row for each table."""
    loss = {case: each.score(scores.log_loss) for case, each in further_runs().items()}
    return pd.Series(loss).unstack()


def summary(chosen: pd.DataFrame) -> pd.DataFrame:
    """For some rows of `results`: each model's log loss across tables, against the baseline's."""
    ratios = chosen.pivot(index="table", columns="model", values="ratio")[chosen.model.unique()]
    return pd.DataFrame(
        {
            "wins": (ratios < 1).sum(),
            "median_ratio": ratios.median(),
            "worst_ratio": ratios.max(),
            "mean_rank": ratios.rank(axis=1).mean(),
            "p_value": ratios.apply(signed_rank_test),
        }
    )


def signed_rank_test(ratios: pd.Series) -> float:
    """Wilcoxon's two-sided p-value for ratios that scatter evenly about 1."""
    return float(stats.wilcoxon(np.log(ratios)).pvalue) if (ratios != 1).any() else np.nan
