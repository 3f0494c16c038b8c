"""A lender's scorecard from `optbinning`, on the further and large tables that have two classes.

Its solver has no build for Python 3.15, so `lenders_card.py` fits it in a Python of its own:

    python3.14 -m venv ~/optbinning
    ~/optbinning/bin/pip install optbinning==1.1.0 pyarrow
    OPTBINNING_PYTHON=~/optbinning/bin/python python build.py bench scorecards
"""

import os
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import PIPE, Popen

import pandas as pd
from tqdm import tqdm

from chapters.support.studies import contest, large, panel
from nbcode import compare
from nbcode.data import tables
from nbcode.scores import Labels, Matrix
from tools.bench import fits

type Fitter = Callable[
    [pd.DataFrame, Labels, pd.DataFrame, int | None], tuple[Matrix, float, float]
]


def measure() -> list[fits.Row]:
    folds, sizes = list_binary_cases()
    with start_optbinning() as fit_optbinning:

        def card(X: pd.DataFrame, y: Labels, new: pd.DataFrame) -> tuple[Matrix, float]:
            return fit_optbinning(X, y, new, None)[:2]

        found = [fits.on_small(contest.SCORECARD, card, *case) for case in tqdm(folds)]
        found += [fits.on_large(contest.SCORECARD, card, *case) for case in tqdm(sizes)]
    return [row for rows in found for row in rows]


def list_binary_cases() -> tuple[list[tuple[str, int]], list[tuple[str, int | None]]]:
    """Return the folds of the further tables, and the sizes of the large, that have two classes."""
    names = [name for name in tables.FURTHER if panel.task(name).y.nunique() == 2]
    folds = [case for case in fits.FOLDS if case[0] in names]
    return folds, [case for case in fits.SIZES if large.task(*case).y.nunique() == 2]


@contextmanager
def start_optbinning() -> Iterator[Fitter]:
    """Yield a function of the training rows, their labels, the test rows and `max_features`.

    It returns the test rows' log-probabilities, and the CPU seconds of the fit and of its binning.
    """
    if "OPTBINNING_PYTHON" not in os.environ:
        raise SystemExit(f"OPTBINNING_PYTHON is not set.\n{__doc__}")
    command = [os.environ["OPTBINNING_PYTHON"], str(Path(__file__).parent / "lenders_card.py")]
    tuning = compare.tuned_logistic()[-1].get_params() | {"scoring": "neg_log_loss"}
    with Popen(command, stdin=PIPE, stdout=PIPE) as worker:

        def fit_optbinning(*arguments: object) -> tuple[Matrix, float, float]:
            assert worker.stdin and worker.stdout
            pickle.dump((tuning, *arguments), worker.stdin)
            worker.stdin.flush()
            return pickle.load(worker.stdout)

        yield fit_optbinning
