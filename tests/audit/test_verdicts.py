"""The audit's decision rules, on constructed out-of-fold predictions."""

import numpy as np
import pytest

from nbcode import compare, scores
from nbcode.audit.verdicts import compute_verdict, select_model


def make_runs(row_count=4_000, **log_odds_functions):
    """Return runs whose log-odds are functions of the true log-odds `z` and of noise `e`."""
    rng = np.random.default_rng(0)
    true_log_odds, noise = 2 * rng.normal(size=(2, row_count))
    y = (rng.logistic(size=row_count) < true_log_odds).astype(np.intp)
    splits = compare.stratified_splits(y, repeats=1)
    functions = {"base_rate": lambda z, e: 0 * z} | log_odds_functions
    return {
        name: compare.HeldOut(y, scores.from_log_odds(function(true_log_odds, noise))[None], splits)
        for name, function in functions.items()
    }


def make_runs_from_losses(**sample_losses):
    """Return runs with the given log loss on each row. Row n is in fold n % 5."""
    rows = np.arange(len(sample_losses["base_rate"]))
    y, split = rows % 2, [(rows[rows % 5 != fold], rows[rows % 5 == fold]) for fold in range(5)]
    runs = {}
    for name, losses in sample_losses.items():
        log_odds = -np.log(np.expm1(losses)) * (2 * y - 1)
        runs[name] = compare.HeldOut(y, scores.from_log_odds(log_odds)[None], [split])
    return runs


def set_first_row_loss(run, loss):
    run.log_proba[0, 0] = np.where(np.arange(2) == run.labels[0], -loss, 0)


def select_on_independent_rows(runs):
    return select_model(runs, len(runs["base_rate"].labels))


def test_overconfidence_fails_only_on_log_loss():
    runs = make_runs(naive_bayes=lambda z, e: 10 * z, logistic=lambda z, e: z)
    assert [compute_verdict(runs, name).verdict for name in ("accuracy", "auc", "log_loss")] == [
        "As good as logistic regression",
        "As good as logistic regression",
        "Worse than the base rate",
    ]
    assert select_on_independent_rows(runs).model == "logistic"


def test_small_sample_gives_no_verdict_even_when_the_folds_agree():
    runs = make_runs(24, naive_bayes=lambda z, e: z, logistic=lambda z, e: z)
    assert compute_verdict(runs, "accuracy").verdict == "Too little data to tell"
    assert not select_on_independent_rows(runs).sure


def test_simpler_model_is_selected_when_the_difference_is_not_significant():
    runs = make_runs(naive_bayes=lambda z, e: z - e / 20, logistic=lambda z, e: z)
    choice = select_on_independent_rows(runs)
    assert (choice.model, choice.best, choice.gap.is_noise) == ("naive_bayes", "logistic", True)
    runs = make_runs(naive_bayes=lambda z, e: e / 50)
    assert select_on_independent_rows(runs).model == "base_rate"


@pytest.mark.parametrize("loss", [1e6, np.inf])
def test_interval_widened_by_one_extreme_loss_is_not_equivalence(loss):
    runs = make_runs(naive_bayes=lambda z, e: z, logistic=lambda z, e: z)
    set_first_row_loss(runs["naive_bayes"], loss)
    assert select_on_independent_rows(runs).model == "logistic"
    assert compute_verdict(runs, "log_loss").verdict != "As good as logistic regression"


@pytest.mark.parametrize("row_count", [30, 400])
def test_extreme_mean_loss_is_worse_whatever_its_interval(row_count):
    runs = make_runs(row_count, naive_bayes=lambda z, e: z, logistic=lambda z, e: z)
    set_first_row_loss(runs["naive_bayes"], 72 * row_count)
    verdict = compute_verdict(runs, "log_loss")
    assert verdict.against_base_rate.is_noise
    assert verdict.verdict == "Worse than the base rate"


def test_difference_that_rounds_to_zero_is_not_significant():
    losses = np.full(100, 0.3)
    runs = make_runs_from_losses(
        base_rate=losses + 0.39,
        naive_bayes=losses,
        logistic=losses + np.linspace(0.0002, 0.0003, 100),
    )
    verdict = compute_verdict(runs, "log_loss")
    assert not verdict.against_logistic.is_noise
    assert np.round(verdict.against_logistic, 3).tolist() == [0, 0, 0]
    assert verdict.verdict == "As good as logistic regression"


def test_simpler_model_that_is_no_worse_on_any_metric_is_preferred():
    losses = np.full(100, 0.3)
    runs = make_runs_from_losses(
        base_rate=losses + 0.39,
        naive_bayes=losses + np.linspace(0.009, 0.011, 100),  # slightly worse in every fold
        pruned=losses + 0.1 * (np.arange(100) % 5 == 0),  # worse on average, but in one fold only
        logistic=losses,
    )
    assert compare.paired(runs["pruned"], runs["logistic"], scores.log_loss).is_noise
    assert not compare.paired(runs["naive_bayes"], runs["logistic"], scores.log_loss).is_noise
    assert select_on_independent_rows(runs).model == "naive_bayes"


@pytest.mark.parametrize(("row_count", "expected"), [(90, "base_rate"), (100, "naive_bayes")])
def test_model_needs_a_likelihood_ratio_of_120_over_the_base_rate(row_count, expected):
    # The gain is 0.05 nats per row, and log(120) is 4.79.
    runs = make_runs_from_losses(
        base_rate=np.full(row_count, 0.69), naive_bayes=np.full(row_count, 0.64)
    )
    assert select_on_independent_rows(runs).model == expected


def test_grouped_rows_need_a_gain_that_is_significant_across_folds():
    losses = np.where(np.arange(1_000) % 5 == 0, 0.3, 0.69)
    runs = make_runs_from_losses(base_rate=np.full(1_000, 0.69), naive_bayes=losses)
    assert select_model(runs, 1_000).model == "naive_bayes"
    assert select_model(runs, None).model == "base_rate"
