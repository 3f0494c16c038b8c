"""Fit `optbinning`'s scorecard to each table that `scorecards.py` sends, and send back its answers.

The bins are at their defaults. A gap gets its own evidence, where the default would give it none,
and the logistic regression's penalty is tuned as the baseline's is.
"""

import pickle
import sys
import time

import numpy as np
import pandas as pd
from optbinning import BinningProcess, Scorecard
from sklearn.linear_model import LogisticRegressionCV
from threadpoolctl import threadpool_limits


class TimedBinningProcess(BinningProcess):
    """A `BinningProcess` that records the CPU time of its `fit` as `seconds_`."""

    def fit(self, *args: object, **kwargs: object) -> BinningProcess:
        start = time.process_time()
        super().fit(*args, **kwargs)
        self.seconds_ = time.process_time() - start
        return self


def plain(X: pd.DataFrame) -> pd.DataFrame:
    return X.astype(dict.fromkeys(X.select_dtypes("category"), object))


if __name__ == "__main__":
    threadpool_limits(1)
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        tuning, X, y, new, max_features = pickle.load(sys.stdin.buffer)
        start = time.process_time()
        bins = TimedBinningProcess(
            list(X),
            categorical_variables=list(X.select_dtypes("category")),
            selection_criteria=max_features
            and {"iv": {"strategy": "highest", "top": max_features}},
        )
        card = Scorecard(bins, LogisticRegressionCV(**tuning))
        card.fit(plain(X), y, metric_missing="empirical")
        seconds = time.process_time() - start
        log_proba = np.log(card.predict_proba(plain(new)))
        pickle.dump((log_proba, seconds, card.binning_process_.seconds_), sys.stdout.buffer)
        sys.stdout.flush()
