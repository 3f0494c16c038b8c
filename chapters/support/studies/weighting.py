"""Experiments on the weighted model: its parts, copied columns, and an interaction in noise."""

import itertools

import numpy as np
import pandas as pd

from chapters.support.cache import cached, each_of
from chapters.support.studies import panel
from nbcode import compare, scores
from nbcode._typing import Matrix, Vector
from nbcode.compare import HeldOut
from nbcode.weighted import WeightedNaiveBayes
from nbcode.weighted.encoders import Encoder, Targets
from nbcode.weighted.model import TwoStageFit
from nbcode.weighted.regression import (
    PosteriorSummary,
    Prior,
    Problem,
    Solution,
    fit_regression,
    update_prior,
)
from nbcode.weighted.screening import Duplicates

PARTS = [
    "leave-one-out",
    "counts",
    "common weight",
    "correction",
    "curves",
    "pairs",
    "products",
    "estimated penalties",
    "penalties by importance",
    "related classes",
    "copies",
]
COPIED_TABLES = ["breast_cancer", "car", "penguins", "saheart"]
COPIES = 10
SLIGHT_NOISE = 0.05


class Ablated(WeightedNaiveBayes):
    """The weighted model without some of its PARTS.

    Removing the correction removes its curves, and removing the pairs their products.
    """

    def __init__(self, without: tuple[str, ...] = ()) -> None:
        if unknown := set(without) - set(PARTS):
            raise ValueError(f"The model has no part named {min(unknown)!r}.")
        super().__init__()
        self.without = without
        self.max_pairs *= "pairs" not in without

    def _make_fit(self, encoders: list[Encoder], targets: Targets) -> TwoStageFit:
        if "leave-one-out" in self.without:
            targets = targets._replace(held_out_weights=np.zeros_like(targets.weights))
        fit = _AblatedFit(encoders, targets, self.max_pairs)
        fit.without = self.without
        if "correction" in self.without:
            fit.max_linear_coefficients = 0
        if "penalties by importance" in self.without:
            fit.importance_share = 0
        return fit


class _AblatedFit(TwoStageFit):
    """A fit that skips the steps named in `without`."""

    without: tuple[str, ...]

    def find_duplicates(self, correlations: Matrix, strengths: Vector) -> Duplicates:
        if "copies" in self.without:
            return Duplicates(np.ones(len(strengths)), np.argsort(-strengths), [])
        return super().find_duplicates(correlations, strengths)

    def make_curves(self, importances: dict[int, float]) -> list[Matrix]:
        is_removed = "curves" in self.without or "correction" in self.without
        return super().make_curves({} if is_removed else importances)

    def make_products(self, importances: dict[int, float], tables: list[Matrix]) -> list[Matrix]:
        return super().make_products({} if "products" in self.without else importances, tables)

    def solve(self, problem: Problem, start: Solution | None = None) -> Solution:
        # A term whose evidence is 0 keeps a weight of 0.
        if "common weight" in self.without:
            problem.evidence[0] = 0
        if "counts" in self.without:
            problem.evidence[: 1 + len(self.encoders)] = 0
        return fit_regression(problem, start, self._update_prior)

    def _update_prior(self, prior: Prior, summary: PosteriorSummary) -> Prior:
        updated = update_prior(prior, summary)
        if "related classes" in self.without:
            updated = updated._replace(class_precision=prior.class_precision)
        return prior if "estimated penalties" in self.without else updated


@cached
def weights_alone() -> pd.Series:
    """On all sixty tables: the log loss with no correction and no pairs, over the baseline's."""
    on_panel = panel.results().pivot(index="table", columns="model", values="log_loss")
    baseline = pd.concat([on_panel, panel.further_losses()])[panel.LOGISTIC]
    loss = panel.losses({"alone": Ablated(("correction", "pairs"))}, panel.ALL_SIXTY)
    return loss.alone / baseline


def with_copies(X: pd.DataFrame, columns: pd.Index, noise: float) -> pd.DataFrame:
    """X with the columns present COPIES times.

    A numeric copy gets Gaussian noise of `noise` standard deviations. In a categorical copy, that
    share of the rows take another row's level.
    """
    rng, added = np.random.default_rng(0), {}
    for column, copy in itertools.product(columns, range(2, COPIES + 1)):
        x = X[column]
        if pd.api.types.is_numeric_dtype(x):
            x = x + noise * x.std() * rng.normal(size=len(x))
        else:
            x = x.mask(rng.random(len(x)) < noise, x.array[rng.permutation(len(x))])
        added[f"{column} {copy}"] = x
    return X.join(pd.DataFrame(added))


@cached
def copies(without: tuple[str, ...] = ()) -> pd.DataFrame:
    """By table and noise: the log loss with every third column copied, over that with no copies."""
    model, cases = Ablated(without), itertools.product(COPIED_TABLES, [0, SLIGHT_NOISE])
    plain = {name: panel.run(model, name).score(scores.log_loss) for name in COPIED_TABLES}
    runs = each_of(run_copied, {case: (*case, model) for case in cases})
    return pd.DataFrame(
        [(*case, run.score(scores.log_loss) / plain[case[0]]) for case, run in runs.items()],
        columns=["table", "noise", "ratio"],
    )


def run_copied(name: str, noise: float, model: WeightedNaiveBayes) -> HeldOut:
    """A model's held-out predictions on a table with every third column copied."""
    X, y, splits = panel.task(name)
    return compare.held_out(model, with_copies(X, X.columns[::3], noise), y, splits)


def xor_in_noise(kind: str) -> tuple[pd.DataFrame, pd.Series]:
    """The class is whether just one of the first two of 22 columns is above zero.

    The columns are fair "bits", or standard normal numbers of which only the "signs" matter.
    """
    numbers = np.random.default_rng(0).normal(size=(1000, 2 + 20))
    X = pd.DataFrame({"bits": (numbers > 0) * 1, "signs": numbers}[kind]).add_prefix("x")
    return X, (X.x0 > 0) != (X.x1 > 0)
