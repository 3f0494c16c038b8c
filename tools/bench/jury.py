"""`Jury` beside logistic regression, majority vote, Dawid-Skene and Snorkel's label model.

It needs packages that the book does not, so run it in an environment of its own:

    pip install -r requirements.txt torch==2.16.0 crowd-kit==1.4.2 snorkel==0.10.0
    python -m tools.bench jury

With `--saved` it refits only `Jury`, on the same draws, and keeps the rivals' recorded losses. The
timings are always measured again.

Each rival gets the regularisation that turns out best for each panel and number of labels.
Dawid-Skene is fitted to the held-out rows' votes as well, and so is Snorkel. Where the witnesses
give scores, logistic regression gets those, and the other three the votes that they imply.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from itertools import product

import numpy as np
import pandas as pd
from crowdkit.aggregation import DawidSkene
from scipy.special import log_softmax
from scipy.stats import sem
from sklearn.linear_model import LogisticRegression
from tqdm import tqdm
lazy from snorkel.labeling.model import LabelModel

from chapters.support import benchmarks, juries
from chapters.support.juries import JURY, LOGISTIC, Split
from nbcode import Jury, compare, scores
from nbcode.jury import calibration
from nbcode.scores import Labels, Matrix
from tools.bench import fits
from tools.bench.timing import cpu_seconds

type Key = tuple[int | str, str, float]  # the label count, the method and its prior variance
type Losses = dict[Key, list[float]]  # the held-out log loss of each draw

MAJORITY, DAWID_SKENE, SNORKEL = "Majority vote", "Dawid-Skene", "Snorkel"
PACKAGES = {DAWID_SKENE: "crowd-kit", SNORKEL: "snorkel"}
VARIANCES = (0.1, 0.3, 1, 3, 10)  # of the prior on a standardised weight: scikit-learn's C
MIN_PROBABILITY = 1e-6  # keeps a peer's log loss finite


def measure() -> list[dict[str, object]]:
    """Return a row for each panel, label count and method, followed by the timings."""
    rows = []
    for panel in tqdm([*juries.FRESH, *juries.REAL]):
        splits = [juries.make_split(panel, number) for number in range(juries.SPLIT_COUNT)]
        rival_losses = _load_rival_losses(panel) if fits.saved_only else _fit_rivals(splits)
        jury_losses = _fit_jury(splits)
        for (label_count, method, variance), losses in (jury_losses | rival_losses).items():
            differences = np.subtract(losses, jury_losses[label_count, JURY, 0])
            statistics = {
                "log_loss": np.mean(losses),
                "standard_error": sem(losses),
                "difference_se": sem(differences),
                "losses": losses,
            }
            rows.append(
                {"panel": panel, "labels": label_count, "method": method, "variance": variance}
                | {name: np.round(value, 5).tolist() for name, value in statistics.items()}
            )
    return rows + _measure_times()


def _list_draws(split: Split, number: int) -> list[tuple[int, Labels]]:
    """Return each label count above 0 with each of its samples of rows, in split `number`."""
    draws = range(number * juries.DRAW_COUNT, (number + 1) * juries.DRAW_COUNT)
    return [
        (count, split.sample_labelled_rows(count, draw))
        for count in juries.LABEL_COUNTS[1:]
        for draw in draws
    ]


def _fit_jury(splits: list[Split]) -> Losses:
    """Return the losses of `Jury`. A panel of scores is not fitted without labels."""
    losses: Losses = defaultdict(list)
    for number, split in enumerate(splits):
        training = np.arange(split.training_count)
        unlabelled = [(0, training[:0])] if split.X.equals(split.votes) else []
        for count, rows in [*unlabelled, *_list_draws(split, number)]:
            losses[count, JURY, 0].append(split.compute_jury_loss(rows))
        losses["all", JURY, 0].append(split.compute_jury_loss(training))
    return losses


def _load_rival_losses(panel: str) -> Losses:
    """Return the rivals' losses from the last recorded run."""
    record = benchmarks.rows("jury")
    record = record[(record.panel == panel) & (record.method != JURY)]
    keys = zip(record.labels, record.method, record.variance, strict=True)
    return dict(zip(keys, record.losses, strict=True))


def _fit_rivals(splits: list[Split]) -> Losses:
    """Return each rival's losses, at the prior variance that gives the lowest mean."""
    losses: Losses = defaultdict(list)
    for number, split in enumerate(splits):
        for key, log_proba in _predict_rivals(split, number):
            losses[key].append(split.compute_log_loss(log_proba[split.training_count :]))
    best = {key[:2]: key for key in sorted(losses, key=lambda key: -np.mean(losses[key]))}
    return {key: values for key, values in losses.items() if key in best.values()}


def _predict_rivals(split: Split, number: int) -> Iterator[tuple[Key, Matrix]]:
    """Yield each rival's log-probabilities for all rows, once for each draw and variance."""
    training, peers, X = slice(split.training_count), _predict_peers(split), _encode_features(split)
    if split.X.equals(split.votes):
        prior = np.bincount(split.y[training]) / split.training_count
        for method, proba in {"Base rate": np.tile(prior, (len(X), 1)), **peers}.items():
            yield (0, method, 0), np.log(proba)
    tuned = compare.tuned_logistic().fit(X[training], split.y[training])
    yield ("all", LOGISTIC, 0), scores.exact_log_proba(tuned, X)
    for (count, rows), variance in product(_list_draws(split, number), VARIANCES):
        model = LogisticRegression(alpha=1 / variance).fit(X[rows], split.y[rows])
        yield (count, LOGISTIC, variance), scores.exact_log_proba(model, X)
        for peer, proba in peers.items():
            score = proba if peer == MAJORITY else np.log(proba)
            yield (count, peer, variance), _recalibrate(score, rows, split.y[rows], variance)


def _encode_features(split: Split) -> Matrix:
    """Return centred features: standardized scores, or indicators of votes scaled by 2."""
    X = split.X if split.y.max() == 1 else pd.get_dummies(split.X.astype("category"), dtype=float)
    training = X[: split.training_count]
    unit = 0.5 if split.X.equals(split.votes) else training.std()
    return ((X - training.mean()) / unit).fillna(0).to_numpy()


def _predict_peers(split: Split) -> dict[str, Matrix]:
    """Return each peer's probabilities for every row, without any label."""
    classes, votes = split.y.max() + 1, split.votes.fillna(-1).to_numpy(int)
    counts = (votes[:, :, None] == np.arange(classes)).sum(axis=1) + 0.5
    skene = DawidSkene().fit_predict_proba(_melt_votes(split.votes))
    snorkel = LabelModel(cardinality=classes, verbose=False)
    snorkel.fit(votes, n_epochs=500, seed=0, progress_bar=False)
    results = {
        MAJORITY: counts,
        DAWID_SKENE: skene.reindex(split.votes.index, columns=range(classes)).fillna(1).to_numpy(),
        SNORKEL: snorkel.predict_proba(votes),
    }
    return {
        peer: (p / p.sum(axis=1, keepdims=True)).clip(MIN_PROBABILITY)
        for peer, p in results.items()
    }


def _melt_votes(votes: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each vote, which is crowd-kit's input format."""
    return (
        votes.stack().dropna().astype(int).rename_axis(["task", "worker"]).reset_index(name="label")
    )


def _recalibrate(score: Matrix, rows: Labels, labels: Labels, variance: float) -> Matrix:
    """Return the log-probabilities of Platt scaling, with a penalized slope and intercepts."""
    classes = score.shape[1]
    centred = score.T - score.mean(axis=1)
    terms = calibration.append_intercepts(centred[:, :, None] / (2 * centred.std()))
    prior = calibration.Gaussian(np.zeros(classes + 1), np.diag([variance] + [0.5] * classes), 0)
    truth = (labels == np.c_[:classes]).astype(float)
    line = calibration.compute_posterior(prior, terms[:, rows], truth, prior.mean).mean
    return log_softmax(terms @ line, axis=0).T


def _measure_times() -> list[dict[str, object]]:
    """Time a fit and a prediction of 100,000 rows, from each method's own form of the votes."""
    panel = juries.Simulated((5, 5, *juries.make_singletons(10)), (0.4, 1), shared=0.2, kin=0.4)
    dense, y = panel.draw(100_000, seed=0)
    random, crowd = np.random.default_rng(0), np.full((len(y), 500), np.nan)
    accuracies, first = random.uniform(0.55, 0.95, 500), random.integers(500, size=len(y))
    for start in 0, 166, 332:  # three different voters on each row
        voters = (first + start + random.integers(166, size=len(y))) % 500
        crowd[y.index, voters] = y ^ (random.random(len(y)) > accuracies[voters])
    versions = {package: version(package) for package in PACKAGES.values()}
    rows = []
    for name, X in {"20 voters": dense, "500 voters": pd.DataFrame(crowd)}.items():
        jobs = {
            JURY: partial(lambda X: Jury().fit(X).predict_proba(X), X),
            DAWID_SKENE: partial(DawidSkene().fit_predict_proba, _melt_votes(X)),
        }
        for method, job in jobs.items():
            seconds = min(cpu_seconds(job) for _ in range(2))
            rows.append({"panel": name, "method": method, "seconds": seconds, **versions})
    return rows
