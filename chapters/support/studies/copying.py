"""The experiments of "Copying evidence"."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.naive_bayes import GaussianNB

from chapters.support import theory
from chapters.support.cache import cached
from chapters.support.studies import cancer
from nbcode import compare, scores
from nbcode.compare import HeldOut
from nbcode.data import tables
from nbcode.naive_bayes import NaiveBayes
from nbcode.scores import Score, Vector

COPIES = [1, 2, 3, 5, 10]
UNEVEN = 2  # the commonest class over the rarest
FAINT = 5  # nats between the two classes that the evidence favours most
FIRST_SHIFT = 1.5  # of the stronger column of a pair


def copied(X: pd.DataFrame, copies: int, family: str = "all") -> pd.DataFrame:
    """The table with one family of columns, or all of them, present `copies` times."""
    chosen = X.filter(regex=cancer.FAMILIES.get(family, "."))
    return pd.concat([X, *(chosen.add_suffix(f" {k}") for k in range(2, copies + 1))], axis=1)


@cached
def runs(family: str = "all") -> dict[int, HeldOut]:
    X, _ = cancer.load()
    return {k: cancer.run(GaussianNB(), copied(X, k, family)) for k in COPIES}


@cached
def rounded_runs(family: str = "all") -> dict[int, HeldOut]:
    """The same runs, through the arithmetic of `predict_proba`."""
    X, y = cancer.load()
    return {
        k: compare.held_out(
            GaussianNB(), copied(X, k, family).to_numpy(), y, predict=GaussianNB.predict_log_proba
        )
        for k in COPIES
    }


@cached
def report(family: str = "all") -> pd.DataFrame:
    """The scores at each number of copies, and their gaps from a single copy."""
    clipped = [run.score(scores.clipped_log_loss) for run in rounded_runs(family).values()]
    exact = runs(family)
    return cancer.report(exact, against=exact[1]).assign(clipped=clipped)


def rounded(positive: int) -> pd.DataFrame:
    """How many of one class's probabilities are exactly 0 or 1, and the AUC that is left."""

    def of_probability(score: Callable[[Any, Vector], float]) -> Score:
        return lambda labels, log_proba: score(labels == positive, np.exp(log_proba[:, positive]))

    columns = {
        "zero": of_probability(lambda _, p: np.mean(p == 0)),
        "one": of_probability(lambda _, p: np.mean(p == 1)),
        "auc": of_probability(scores.compute_binary_auc),
    }
    return compare.score_table(rounded_runs(), columns).eval("saturated = zero + one")


@cached
def across_tables() -> pd.DataFrame:
    """What ten copies of every column do to `NaiveBayes` on each table of the panel."""
    rows = {}
    for name in tables.PANEL:
        X, y = tables.sample(name)
        splits = compare.stratified_splits(y, repeats=1)
        _, labels, counts = np.unique(y, return_inverse=True, return_counts=True)
        before, after = (
            NaiveBayes().cross_val_log_proba(copied(X, k), y, *splits) for k in (1, 10)
        )
        once, tenfold = (HeldOut(labels, log_proba[None], splits) for log_proba in (before, after))
        change = compare.paired(tenfold, once, scores.accuracy)
        evidence = np.sort(before - np.log(counts), axis=1)
        rows[name] = {
            "imbalance": counts.max() / counts.min(),
            "lead": np.median(evidence[:, -1] - evidence[:, -2]),
            "flipped": np.mean(before.argmax(axis=1) != after.argmax(axis=1)),
            "change": change.estimate,
            "is_noise": change.is_noise,
            "loss_ratio": tenfold.score(scores.log_loss) / once.score(scores.log_loss),
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def by_prior_and_evidence(results: pd.DataFrame) -> pd.DataFrame:
    """The means of `across_tables` in four kinds of table."""
    prior = (results.imbalance > UNEVEN).map({False: "Even prior", True: "Uneven prior"})
    evidence = (results.lead < FAINT).map({False: "strong evidence", True: "faint evidence"})
    return (
        results.groupby(prior + ", " + evidence)
        .agg(tables=("flipped", "size"), flipped=("flipped", "mean"), change=("change", "mean"))
        .sort_values("flipped")
    )


def pair(ratio: float, correlation: float) -> tuple[Any, Any]:
    """The shift and covariance of two columns, the second `ratio` times as strong as the first."""
    return FIRST_SHIFT * np.array([1, ratio]), theory.equicorrelated(2, correlation)


@cached
def pair_errors() -> pd.DataFrame:
    """The error of naive Bayes and of the Bayes rule, over a grid of such pairs."""
    rules = {"naive": theory.naive_weights, "bayes": theory.bayes_weights}
    return pd.DataFrame(
        {"ratio": ratio, "correlation": correlation}
        | {name: theory.error_rate(rule(*world), *world) for name, rule in rules.items()}
        for ratio in np.linspace(0, 1, 41).round(3)
        for correlation in np.linspace(-0.95, 0.95, 39).round(3)
        for world in [pair(ratio, correlation)]
    ).set_index(["ratio", "correlation"])
