"""`ScorecardClassifier` against its rivals, on the further and large tables that have two classes.

None of these tables played a part in its design. `optbinning` is installed as for `scorecards`:

    OPTBINNING_PYTHON=~/optbinning/bin/python python build.py bench short_cards

A row is one fold of a small table, or one training size of a large table. `optbinning` keeps as
many features as the card has there, by information value. Its `binning_seconds` leave out the
tuning of its regression. The other rivals' losses on large tables come from their own records.
"""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from tqdm import tqdm

from chapters.support import benchmarks
from chapters.support.studies import large, panel
from nbcode import ScorecardClassifier, scores
from tools.bench import fits, scorecards
from tools.bench.timing import cpu_seconds

RIVALS = {"logistic_loss": panel.LOGISTIC, "weighted_loss": panel.WEIGHTED}


def measure() -> list[fits.Row]:
    records = pd.concat([benchmarks.rows("large"), benchmarks.rows("large_rivals")])
    recorded_losses = records.set_index(["table", "rows", "model"]).log_loss.to_dict()
    (folds, sizes), rows = scorecards.list_binary_cases(), []
    with scorecards.start_optbinning() as fit_optbinning:
        for name, fold in tqdm(folds):
            task = panel.task(name)
            row = _compare_cards(task, fold, fit_optbinning)
            row |= {key: _compute_loss(panel.models()[x], task, fold) for key, x in RIVALS.items()}
            rows.append({"table": name, "fold": fold} | row)
        for name, size in tqdm(sizes):
            row = _compare_cards(large.task(name, size), 0, fit_optbinning)
            row |= {key: recorded_losses[name, row["rows"], x] for key, x in RIVALS.items()}
            rows.append({"table": name} | row)
    return rows


def _compare_cards(task: panel.Task, fold: int, fit_optbinning: scorecards.Fitter) -> fits.Row:
    """Fit both scorecards to one fold, and return their sizes, log losses and fit times."""
    (train, test), labels = task.splits[0][fold], np.unique(task.y, return_inverse=True)[1]
    X, y, X_test = task.X.iloc[train], labels[train], task.X.iloc[test]
    model = ScorecardClassifier()
    seconds = cpu_seconds(partial(model.fit, X, y))
    feature_count = int(np.count_nonzero(model.weights_))
    log_proba, total_seconds, binning_seconds = fit_optbinning(X, y, X_test, max(feature_count, 1))
    return {
        "rows": len(train),
        "features": feature_count,
        "lines": len(model.scorecard()),
        "log_loss": scores.log_loss(labels[test], model.predict_log_proba(X_test)),
        "cpu_seconds": seconds,
        "optbinning_loss": scores.log_loss(labels[test], log_proba),
        "optbinning_seconds": total_seconds,
        "binning_seconds": binning_seconds,
    }


def _compute_loss(model: BaseEstimator, task: panel.Task, fold: int) -> float:
    """Fit `model` to one fold's training rows, and return its log loss on the test rows."""
    (train, test), labels = task.splits[0][fold], np.unique(task.y, return_inverse=True)[1]
    model.fit(task.X.iloc[train], labels[train])
    return scores.log_loss(labels[test], model.predict_log_proba(task.X.iloc[test]))
