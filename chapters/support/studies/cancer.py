"""The breast-cancer protocol, which several chapters share."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from chapters.support.cache import cached
from nbcode import compare, scores
from nbcode.compare import HeldOut
from nbcode.data import tables

SCORES = compare.SCORES | {
    "clipped": scores.clipped_log_loss,
    "confident_errors": scores.confident_error_rate,
}
FAMILIES = {"size": "radius|perimeter|area", "texture": "texture"}


def load() -> tuple[pd.DataFrame, pd.Series]:
    """Thirty measurements of 569 tumours. Class 1 is benign."""
    return tables.load("breast_cancer")


def logistic() -> Pipeline:
    """Logistic regression with alpha = 1, on columns standardised inside the fold."""
    return make_pipeline(StandardScaler(), LogisticRegression())


def run(model: Any, X: pd.DataFrame | None = None) -> HeldOut:
    """A model's held-out predictions, from all the columns or from the table given instead."""
    columns, y = load()
    return compare.held_out(model, (columns if X is None else X).to_numpy(), y)


@cached
def baselines() -> dict[str, HeldOut]:
    return {
        "Naive Bayes": run(GaussianNB()),
        "Logistic regression": run(logistic()),
        "Logistic regression, tuned": run(compare.tuned_logistic()),
    }


def report(runs: Mapping[Any, HeldOut], against: HeldOut) -> pd.DataFrame:
    """Each run's scores, and its paired gaps from one reference run."""
    return compare.score_table(runs, SCORES).join(compare.gap_table(runs, against))
