"""`Jury` beside the vote share, Dawid-Skene and EBCC, on real crowds and with no labels.

    pip install -r requirements.txt crowd-kit==1.4.2
    python -m tools.bench crowds --data DIRECTORY

DIRECTORY has a directory for each crowd, with `label.csv` (item, worker, label) and `truth.csv`
(item, truth), as under `data/` of github.com/yuan-li/truth-inference-at-scale.

Every method sees all the votes and no label. "Tuned" Dawid-Skene and EBCC are the same fits at the
temperature that is best for that crowd, in hindsight. A tie counts as a random choice.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from crowdkit.aggregation import DawidSkene
from scipy import sparse
from scipy.optimize import minimize_scalar
from scipy.special import digamma, entr, gammaln, log_softmax, softmax

from nbcode import Jury
from nbcode.scores import Labels, Matrix

SUBTYPE_COUNT, START_COUNT, MAX_STEP_COUNT = 10, 10, 300
MIN_PROBABILITY = 1e-12


def measure(directory: Path) -> list[dict[str, object]]:
    paths = sorted(directory.glob("*/label.csv"), key=lambda path: str(path).casefold())
    if not paths:
        raise SystemExit(f"{directory} has no crowd: expected files such as NAME/label.csv.")
    return [row for path in paths for row in _measure_crowd(path.parent)]


def _measure_crowd(directory: Path) -> list[dict[str, object]]:
    rows = pd.read_csv(directory / "label.csv").drop_duplicates(["item", "worker"])
    votes = rows.pivot(index="item", columns="worker", values="label")
    truth = pd.read_csv(directory / "truth.csv", index_col="item").truth.reindex(votes.index)
    classes = np.unique(rows.label)
    indicators = votes.to_numpy()[:, :, None] == classes
    skene = DawidSkene().fit_predict_proba(rows.rename(columns={"item": "task"}))
    probabilities = {
        "Jury": Jury().fit(votes).predict_proba(votes),
        "EBCC": fit_ebcc(sparse.csr_array(indicators.reshape(len(votes), -1)), len(classes)),
        "Dawid-Skene": skene.reindex(votes.index, columns=classes).to_numpy(),
        "Vote share": indicators.sum(axis=1) + 1 / len(classes),
    }
    y = classes.searchsorted(truth.dropna())
    scores = {
        method: np.log(proba[truth.notna()].clip(MIN_PROBABILITY))
        for method, proba in probabilities.items()
    }
    for method in "EBCC", "Dawid-Skene":
        scores[f"{method}, tuned"] = _tune_temperature(scores[method], y)
    scores["Prior"] = np.log(np.tile(np.bincount(y, minlength=len(classes)) + 1e-9, (len(y), 1)))
    results = {method: _score_items(values, y) for method, values in scores.items()}
    sizes = {"items": len(votes), "voters": votes.shape[1], "classes": len(classes)}
    return [
        {"crowd": directory.name, **sizes, "votes": len(rows), "method": method}
        | items.mean().round(5).to_dict()
        | items.sem().add_suffix("_se").round(5).to_dict()
        | (items - results["Jury"]).sem().add_suffix("_difference_se").round(5).to_dict()
        for method, items in results.items()
    ]


def _score_items(scores: Matrix, y: Labels) -> pd.DataFrame:
    is_top, rows = scores >= scores.max(axis=1, keepdims=True) - 1e-12, np.arange(len(y))
    accuracy = is_top[rows, y] / is_top.sum(axis=1)
    return pd.DataFrame({"accuracy": accuracy, "log_loss": -log_softmax(scores, axis=1)[rows, y]})


def _tune_temperature(scores: Matrix, y: Labels) -> Matrix:
    best = minimize_scalar(lambda t: _score_items(t * scores, y).log_loss.mean(), bounds=(0.01, 3))
    return best.x * scores


def fit_ebcc(votes: sparse.csr_array, class_count: int) -> Matrix:
    """Return EBCC's posterior (Li, Rubinstein and Cohn 2019) from the start with the best bound.

    Each class is a mixture of subtypes, and each voter has a confusion matrix row for each
    subtype. `votes` has shape (n_items, n_voters * n_classes). The priors are the authors'.
    """
    counts = votes.toarray().reshape(votes.shape[0], -1, class_count).sum(axis=1)
    shares, votes = counts / counts.sum(axis=1, keepdims=True), votes.astype(float)
    pseudocounts = (1 + 3 * np.eye(class_count))[:, :, None]
    fits = []
    for seed in range(START_COUNT):
        random = np.random.default_rng(seed)
        posterior = shares[:, :, None] * random.dirichlet(np.ones(SUBTYPE_COUNT), shares.shape)
        for _ in range(MAX_STEP_COUNT):
            subtypes = 0.1 + posterior.sum(axis=0)
            classes = shares.sum(axis=0) + posterior.sum(axis=(0, 2))
            answers = votes.T @ posterior.reshape(len(shares), -1)
            answers = answers.reshape(-1, class_count, *subtypes.shape) + pseudocounts
            log_answers = digamma(answers) - digamma(answers.sum(axis=1, keepdims=True))
            log_prior = (
                digamma(subtypes) + (digamma(classes) - digamma(subtypes.sum(axis=1)))[:, None]
            )
            scores = votes @ log_answers.reshape(-1, subtypes.size) + log_prior.ravel()
            previous, posterior = posterior, softmax(scores, axis=1).reshape(posterior.shape)
            if abs(posterior - previous).sum(axis=2).max() < 1e-2:
                break
        bound = entr(posterior).sum() + gammaln(classes).sum()
        for table in subtypes, answers:
            bound += gammaln(table).sum() - gammaln(table.sum(axis=1)).sum()
        fits.append((bound, posterior.sum(axis=2)))
    return max(fits, key=lambda fit: fit[0])[1]
