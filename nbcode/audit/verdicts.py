"""Decision rules: from out-of-fold predictions to verdicts on naive Bayes and a selected model."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from nbcode import compare, scores
from nbcode.compare import HeldOut, Interval

type Runs = Mapping[str, HeldOut]  # by model name, simplest model first
type Outcome = Literal["better", "worse", "equivalent", "inconclusive"]

METRICS = compare.SCORES | {"brier": scores.brier}
LOSS_METRICS = {"log_loss", "brier"}
TASK_METRICS = {"labels": "accuracy", "ranking": "auc", "probabilities": "log_loss"}
BASELINES = "base_rate", "logistic"
INSUFFICIENT_DATA = "Too little data to tell"
VERDICTS_ABOVE_BASE_RATE = {  # by the outcome against logistic regression
    "better": "Better than logistic regression",
    "equivalent": "As good as logistic regression",
    "worse": "Beats the base rate, but is worse than logistic regression",
    "inconclusive": "Beats the base rate; too little data to tell it from logistic regression",
}
# With fewer rows, in total and outside the largest class, the folds can agree by chance.
MIN_ROWS, MIN_MINORITY_ROWS = 40, 15
SMALL = 0.03  # the equivalence margin for accuracy and AUC
LOG_LOSS_MARGIN = 0.1  # the equivalence margin for log loss, as a fraction of the base rate's
# Without signal, a likelihood ratio of k over the base rate has probability at most 1 / k.
# This is the Bonferroni threshold for six models at a significance level of 1 / 20.
MIN_LIKELIHOOD_RATIO = 6 * 20
DIGITS = 3  # scores are printed, and compared, to this many decimals


class Verdict(NamedTuple):
    """The verdict on naive Bayes for one metric, and its difference from each baseline."""

    verdict: str
    against_base_rate: Interval | None
    against_logistic: Interval | None


class Choice(NamedTuple):
    """The result of model selection."""

    model: str
    best: str  # the model with the lowest log loss
    gap: Interval | None  # the log loss of `model` minus that of `best`
    sure: bool  # whether there was enough data to choose


def compute_difference(first: HeldOut, second: HeldOut, metric: str) -> Interval | None:
    """Return the paired interval of `first` minus `second`, or None if it is not finite."""
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        difference = compare.paired(first, second, METRICS[metric])
    return difference if np.isfinite(difference).all() else None


def classify_difference(difference: Interval | None, metric: str, margin: float = 0) -> Outcome:
    """Classify a paired interval, testing its significance after rounding to `DIGITS`.

    An interval that contains zero is "equivalent" if it lies within `margin` of zero.

    >>> classify_difference(Interval(0.01, -0.01, 0.02), "auc", margin=0.03)
    'equivalent'
    """
    if difference is None:
        return "inconclusive"
    if Interval(*(round(float(bound), DIGITS) for bound in difference)).is_noise:
        return "equivalent" if max(-difference.low, difference.high) <= margin else "inconclusive"
    return "better" if (difference.estimate < 0) == (metric in LOSS_METRICS) else "worse"


def compute_verdict(runs: Runs, metric: str) -> Verdict:
    """Compare naive Bayes with the base rate and with logistic regression.

    Parameters
    ----------
    runs : mapping of str to HeldOut
        Out-of-fold predictions of "naive_bayes" and of the `BASELINES`, on the same folds.
    metric : {"accuracy", "auc", "log_loss"}

    Returns
    -------
    Verdict
    """
    naive_bayes, base_loss = runs["naive_bayes"], runs["base_rate"].score(scores.log_loss)
    margin = LOG_LOSS_MARGIN * base_loss if metric == "log_loss" else SMALL
    differences, outcomes = {}, {}
    for name in BASELINES:
        differences[name] = compute_difference(naive_bayes, runs[name], metric)
        outcomes[name] = classify_difference(differences[name], metric, margin)
        if metric == "log_loss" and outcomes[name] == "inconclusive":
            # A few extreme losses can hide a real deficit in a wide interval. The Brier score is
            # bounded, and a deficit above the base rate's total loss needs no test.
            deficit = naive_bayes.score(scores.log_loss) - runs[name].score(scores.log_loss)
            is_brier_worse = _is_worse(naive_bayes, runs[name], "brier")
            if deficit > base_loss or (is_brier_worse and round(deficit, DIGITS) > 0):
                outcomes[name] = "worse"

    has_extreme_loss = metric == "log_loss" and naive_bayes.score(scores.log_loss) > 2 * base_loss
    if not (_has_enough_rows(naive_bayes) or has_extreme_loss):
        verdict = INSUFFICIENT_DATA
    elif outcomes["base_rate"] == "worse":
        verdict = "Worse than the base rate"
    elif outcomes["base_rate"] == "better":
        verdict = VERDICTS_ABOVE_BASE_RATE[outcomes["logistic"]]
    elif outcomes["logistic"] == "worse":
        verdict = "Worse than logistic regression, and not clearly better than the base rate"
    elif outcomes["base_rate"] == "equivalent":
        verdict = "No better than the base rate"
    else:
        verdict = INSUFFICIENT_DATA
    return Verdict(verdict, *differences.values())


def select_model(runs: Runs, independent_row_count: int | None) -> Choice:
    """Select the simplest model that the one with the lowest log loss does not clearly beat.

    Parameters
    ----------
    runs : mapping of str to HeldOut
        Out-of-fold predictions on the same folds, simplest model first. It includes "base_rate".
    independent_row_count : int or None
        The sample size for the likelihood-ratio test against the base rate. If None, as for
        grouped or time-ordered rows, the paired interval of log loss is the test.

    Returns
    -------
    Choice
    """
    table = compare.score_table(runs, METRICS)
    best, margin = table.log_loss.idxmin(), LOG_LOSS_MARGIN * table.log_loss["base_rate"]
    excess_loss = table.log_loss - table.log_loss[best]
    over_base_rate = compute_difference(runs[best], runs["base_rate"], "log_loss")
    outcome = classify_difference(over_base_rate, "log_loss", margin)
    if independent_row_count is None:
        has_signal = outcome == "better"
    else:
        has_signal = independent_row_count * excess_loss["base_rate"] > np.log(MIN_LIKELIHOOD_RATIO)

    if has_signal:
        # The bound on the excess loss excludes a model whose extreme losses widen its interval.
        model = next(
            name
            for name in table.index[excess_loss <= margin / 2]
            if not any(_is_worse(runs[name], runs[best], metric) for metric in compare.SCORES)
        )
        # A small but significant deficit can exclude a simpler model that dominates this one.
        utilities = (table * np.where(table.columns.isin(LOSS_METRICS), -1, 1)).round(DIGITS)
        model = table.index[~(utilities < utilities.loc[model]).any(axis=1)][0]
        is_conclusive = outcome != "inconclusive"
    else:
        model = "base_rate"
        is_conclusive = over_base_rate is not None and -over_base_rate.low <= margin
    gap = None if model == best else compute_difference(runs[model], runs[best], "log_loss")
    return Choice(model, best, gap, bool(is_conclusive) and _has_enough_rows(runs[best]))


def _is_worse(first: HeldOut, second: HeldOut, metric: str) -> bool:
    """Return whether `first` is significantly worse than `second` on `metric`."""
    return classify_difference(compute_difference(first, second, metric), metric) == "worse"


def _has_enough_rows(run: HeldOut) -> bool:
    """Return whether `run` scores at least `MIN_ROWS` rows and `MIN_MINORITY_ROWS`."""
    counts = np.bincount(run.labels)
    return bool(counts.sum() >= MIN_ROWS and counts.sum() - counts.max() >= MIN_MINORITY_ROWS)
