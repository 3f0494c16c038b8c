"""The public interfaces that no other suite times, each beside its nearest peer.

Every row has the best time of an operation and, where there is a peer, the peer's time in the same
run and the ratio of the two. A ratio below 1 means that `nbcode` is faster.
"""

import itertools
import pickle
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import SelectFdr
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mutual_info_score
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer

from nbcode import NaiveBayes, WeightedNaiveBayes, load, save
from nbcode._typing import Labels, Matrix
from nbcode.dependence import interaction_table
from nbcode.repairs import Pruned, Recalibrated
from nbcode.structure import AODE, TAN, BinnedNaiveBayes
from tools.bench.timing import Job, race

type Row = dict[str, object]

# The numbers of rows and features.
SHAPES = [(500, 10), (20_000, 20)]
TAN_SHAPES = [(5_000, 20), (5_000, 200)]
SECONDS_PER_OPERATION = 0.3  # each job is repeated for this long, and at least twice
IMPORT_SECONDS = 6.0


def measure() -> list[Row]:
    rows = [time_import()]
    for shape in SHAPES + TAN_SHAPES:
        X, y = generate_table(*shape)
        if shape in SHAPES:
            timed = [*time_estimators(X, y), *time_fitted_models(X, y), time_interactions(X, y)]
        else:
            timed = [time_prediction(TAN().fit(X, y), make_binned_peer().fit(X, y), X)]
        rows += [row | {"rows": shape[0], "columns": shape[1]} for row in timed]
    return rows


def generate_table(row_count: int, feature_count: int) -> tuple[Matrix, Labels]:
    """Return correlated features, and two classes that depend on a sum and on one product."""
    random = np.random.default_rng(0)
    X = random.normal(size=(row_count, feature_count)) + random.normal(size=(row_count, 1)) / 2
    log_odds = X @ random.normal(size=feature_count) / 2 + X[:, 0] * X[:, 1]
    return X, (log_odds > random.logistic(size=row_count)).astype(np.intp)


def make_binned_peer() -> BaseEstimator:
    return make_pipeline(KBinsDiscretizer(8, encode="ordinal"), CategoricalNB())


def get_name(model: BaseEstimator) -> str:
    """Return the class name of a model, or those of a pipeline's steps."""
    steps = [step for _, step in model.steps] if hasattr(model, "steps") else [model]
    return " + ".join(type(step).__name__ for step in steps)


def time_against_peer(
    interface: str, job: Job, peer: str, peer_job: Job, budget: float | None = None
) -> Row:
    seconds, peer_seconds = race(job, peer_job, budget=budget or SECONDS_PER_OPERATION)
    return {
        "interface": interface,
        "seconds": seconds,
        "peer": peer,
        "peer_seconds": peer_seconds,
        "ratio": seconds / peer_seconds,
    }


def time_import() -> Row:
    """Time a fresh interpreter that runs one import statement."""
    statement, peer = "from nbcode import NaiveBayes", "import sklearn.naive_bayes"
    job, peer_job = (
        partial(subprocess.run, [sys.executable, "-c", code], check=True)
        for code in (statement, peer)
    )
    return time_against_peer(statement, job, peer, peer_job, IMPORT_SECONDS)


def time_prediction(model: BaseEstimator, peer: BaseEstimator, X: Matrix) -> Row:
    job, peer_job = partial(model.predict_proba, X), partial(peer.predict_proba, X)
    return time_against_peer(f"{get_name(model)}.predict_proba", job, get_name(peer), peer_job)


def time_estimators(X: Matrix, y: Labels) -> Iterator[Row]:
    """Time `fit` and `predict_proba`. scikit-learn has no TAN or AODE, so they share a peer."""
    pairs: list[tuple[BaseEstimator, BaseEstimator]] = [
        (BinnedNaiveBayes(), make_binned_peer()),
        (TAN(), make_binned_peer()),
        (AODE(), make_binned_peer()),
        (Pruned(), make_pipeline(SelectFdr(), GaussianNB())),
        (Recalibrated(NaiveBayes()), CalibratedClassifierCV(GaussianNB(), ensemble=False)),
    ]
    for model, peer in pairs:
        job, peer_job = partial(model.fit, X, y), partial(peer.fit, X, y)
        yield time_against_peer(f"{get_name(model)}.fit", job, get_name(peer), peer_job)
        yield time_prediction(model, peer, X)


def time_fitted_models(X: Matrix, y: Labels) -> Iterator[Row]:
    """Time the weighted model's prediction, and explaining and storing it and `NaiveBayes`."""
    weighted = WeightedNaiveBayes().fit(X, y)
    yield time_prediction(weighted, LogisticRegression().fit(X, y), X)
    for model in NaiveBayes().fit(X, y), weighted:
        name, predict = get_name(model), partial(model.predict_proba, X)
        yield time_against_peer(
            f"{name}.evidence", partial(model.evidence, X), f"{name}.predict_proba", predict
        )
        [seconds] = race(model.scorecard, budget=SECONDS_PER_OPERATION)
        yield {"interface": f"{name}.scorecard", "seconds": seconds}
        yield from time_storage(model)


def time_storage(model: BaseEstimator) -> list[Row]:
    name = get_name(model)
    with TemporaryDirectory() as directory:
        path, pickle_path = Path(directory, "model.json"), Path(directory, "model.pickle")

        def save_pickle() -> None:
            pickle_path.write_bytes(pickle.dumps(model))

        def load_pickle() -> None:
            pickle.loads(pickle_path.read_bytes())

        return [
            time_against_peer(f"save({name})", partial(save, model, path), "pickle", save_pickle),
            time_against_peer(f"load({name})", partial(load, path), "pickle", load_pickle),
        ]


def time_interactions(X: Matrix, y: Labels) -> Row:
    """Time `interaction_table` against the plug-in estimate alone, in a loop over the pairs."""

    def compute_gains() -> list[float]:
        bins = KBinsDiscretizer(4, encode="ordinal").fit_transform(X).astype(np.intp).T
        information = [mutual_info_score(feature, y) for feature in bins]
        return [
            mutual_info_score(4 * bins[i] + bins[j], y) - information[i] - information[j]
            for i, j in itertools.combinations(range(len(bins)), 2)
        ]

    job = partial(interaction_table, X, y)
    return time_against_peer("interaction_table", job, "mutual_info_score", compute_gains)
