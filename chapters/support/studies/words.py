"""The experiments of "Words": who wrote this paragraph?"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binom
from sklearn.feature_extraction.text import CountVectorizer

from chapters.support.cache import cached, each_of, in_parallel
from chapters.support.studies import documents
from chapters.support.studies.documents import RECIPES, Tuned
from nbcode import compare, scores
from nbcode._typing import Indices
from nbcode.compare import HeldOut, Interval, Split
from nbcode.data import speeches
from nbcode.scores import Labels, Matrix, Vector

NAIVE, WEIGHTED, LOGISTIC = "Multinomial", "Weighted words", "Logistic, tf-idf"
CONTEST = [name for name in RECIPES if name != "Logistic, counts"]
CALIBRATED = [NAIVE, "Multinomial, presence", "Bernoulli", "Complement", LOGISTIC]
TASKS = {
    "presidents": [NAIVE, LOGISTIC],
    "openings": [NAIVE, LOGISTIC],
    "eras": [NAIVE, LOGISTIC, "Logistic, counts"],
}
TRAINING_ROWS = [60, 200, 600, 2000, None]  # None is every training row
OPENING_WORDS, SECOND_ERA = 20, 1861
EVEN_WORDS = 10_000
LENGTH_BANDS = 8


@cached
def count_words(first: int | None = None) -> tuple[Any, pd.Index]:
    """Every paragraph's counts, or those of its first words, and the word in each column.

    Counting learns nothing: a fold drops the columns that its training rows do not use.
    """
    vectoriser = CountVectorizer(dtype=np.float64)
    counts = vectoriser.fit_transform(speeches.load().text.str.split().str[:first].str.join(" "))
    return counts, pd.Index(vectoriser.get_feature_names_out())


def lengths() -> Vector:
    """The number of counted words in each paragraph."""
    return np.asarray(count_words()[0].sum(axis=1)).ravel()


@functools.cache
def problem(task: str = "presidents") -> tuple[Any, Labels, list[Split]]:
    """The counts, labels and folds of one of the `TASKS`."""
    paragraphs = speeches.load()
    counts, _ = count_words(OPENING_WORDS if task == "openings" else None)
    classes = paragraphs.year >= SECOND_ERA if task == "eras" else paragraphs.president
    return counts, np.unique(classes, return_inverse=True)[1], documents.speech_splits(paragraphs)


def _thinned(splits: Sequence[Split], keep: Callable[[Indices], Indices]) -> list[Split]:
    """The same folds, training on what `keep` leaves of their shuffled training rows."""
    random = np.random.default_rng(0)
    return [[(keep(random.permutation(train)), test) for train, test in split] for split in splits]


@cached
def tuned(name: str) -> Tuned:
    """One recipe on the twenty presidents."""
    return documents.tune(RECIPES[name], *problem())


@cached
def contest() -> pd.DataFrame:
    """Each recipe's accuracy, its gap to the multinomial model's, and the settings chosen."""
    problem()  # count once, before the workers start
    runs = each_of(tuned, {name: (name,) for name in CONTEST})
    held_out = {name: run.held_out for name, run in runs.items()}
    table = compare.score_table(held_out, {"accuracy": scores.accuracy})
    table["gap"] = pd.Series({name: accuracy_gap(name, NAIVE) for name in runs if name != NAIVE})
    table["setting"] = [run.usual_setting for run in runs.values()]
    return table


def accuracy_gap(first: str, second: str) -> Interval:
    return compare.paired(tuned(first).held_out, tuned(second).held_out, scores.accuracy)


@cached
def log_loss_gap(first: str, second: str) -> Interval:
    """The difference in log loss, once both have temperatures that depend on length."""
    one, other = (
        documents.recalibrate(tuned(name), lengths(), by_length=True)[0] for name in (first, second)
    )
    return compare.paired(one, other, scores.log_loss)


def smoothing_curves() -> pd.DataFrame:
    """Accuracy on the tuning rows, averaged over folds, for each amount of smoothing."""
    names = [NAIVE, "Bernoulli", "Complement"]
    return pd.DataFrame({name: tuned(name).trials.mean() for name in names})


@cached
def split_by_paragraph() -> pd.Series:
    """The multinomial model's accuracy in each fold, when folds cut through speeches."""
    counts, labels, _ = problem()
    splits = compare.stratified_splits(labels, documents.REPEATS, documents.FOLDS)
    run = documents.tune(RECIPES[NAIVE], counts, labels, splits)
    return pd.Series(run.held_out.fold_scores(scores.accuracy))


def _recalls(labels: Labels, log_proba: Matrix) -> pd.Series:
    return pd.Series(log_proba.argmax(axis=1) == labels).groupby(labels).mean()


def mean_recall(labels: Labels, log_proba: Matrix) -> float:
    """The share of a class's rows that get its label, averaged over the classes present."""
    return float(_recalls(labels, log_proba).mean())


@cached
def recall_by_president() -> pd.DataFrame:
    """How many words each president wrote, and how many of his paragraphs each model finds."""
    words = pd.Series(lengths()).groupby(speeches.load().president).sum()
    names = ["Multinomial, add-one", "Complement, add-one", NAIVE]
    found = {name: _recalls(*tuned(name).held_out.pooled()).to_numpy() for name in names}
    return words.to_frame("words").assign(**found).sort_values("words")


@cached
def imbalance() -> pd.DataFrame:
    """The complement model's lead in mean recall, on as many words shared evenly or unevenly."""
    counts, labels, splits = problem()
    words = lengths()
    shares = np.bincount(labels, words) / words.sum()
    quotas = {
        "even": np.full(len(shares), EVEN_WORDS),
        "uneven": EVEN_WORDS * len(shares) * shares,
    }

    def within(quota: Vector, rows: Indices) -> Indices:
        return rows[pd.Series(words[rows]).groupby(labels[rows]).cumsum() <= quota[labels[rows]]]

    def lead(quota: Vector, variant: str) -> Interval:
        folds = _thinned(splits, functools.partial(within, quota))
        complement, multinomial = (
            documents.tune(RECIPES[name + variant], counts, labels, folds, mean_recall).held_out
            for name in ["Complement", NAIVE]
        )
        return compare.paired(complement, multinomial, mean_recall)

    return pd.DataFrame(
        {
            sharing: {"add_one": lead(quota, ", add-one"), "tuned": lead(quota, "")}
            for sharing, quota in quotas.items()
        }
    )


@cached
def learning_curves() -> pd.DataFrame:
    """For each task, size and model: accuracy, and the multinomial model's lead over it."""
    jobs = [(task, rows) for rows in TRAINING_ROWS[::-1] for task in TASKS]
    jobs.remove(("openings", None))  # the slowest by far, and the question is about small samples
    points = [point for points in in_parallel(_at_one_size, jobs) for point in points]
    return pd.DataFrame(points).set_index(["task", "model", "rows"]).sort_index()


def _at_one_size(task: str, rows: int | None) -> list[dict[str, Any]]:
    counts, labels, splits = problem(task)
    folds = _thinned(splits, lambda train: train[:rows])

    def run(name: str) -> HeldOut:
        if (task, rows) == ("presidents", None):
            return tuned(name).held_out
        return documents.tune(RECIPES[name], counts, labels, folds).held_out

    runs = {name: run(name) for name in TASKS[task]}
    return [
        {
            "task": task,
            "model": name,
            "rows": round(np.mean([len(train) for train, _ in folds[0]])),
            "accuracy": each.score(scores.accuracy),
            "lead": compare.paired(runs[NAIVE], each, scores.accuracy),
        }
        for name, each in runs.items()
    ]


def confidence(labels: Labels, log_proba: Matrix) -> float:
    """The mean probability that a model gives to its own label."""
    return float(np.exp(log_proba.max(axis=1)).mean())


@cached
def calibration() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each model before and after recalibration: over all paragraphs, and by their length."""
    results = in_parallel(_calibrate, [(name,) for name in CALIBRATED])
    overall, bands = zip(*results, strict=True)
    return pd.DataFrame(overall, CALIBRATED), pd.concat(bands, keys=CALIBRATED)


def _calibrate(name: str) -> tuple[dict[str, Any], pd.DataFrame]:
    run, words = tuned(name), lengths()
    one, constant = documents.recalibrate(run, words, by_length=False)
    by_length, fitted = documents.recalibrate(run, words, by_length=True)
    versions = {"raw": run.held_out, "one": one, "by_length": by_length}
    overall = {key: version.score(scores.log_loss) for key, version in versions.items()} | {
        "right": run.held_out.score(scores.accuracy),
        "sure": run.held_out.score(confidence),
        "gain": compare.paired(by_length, one, scores.log_loss),
        "temperature": constant.usual,
        "usual": fitted.usual,
        "power": fitted.power,
    }
    rows = pd.DataFrame(
        {key: np.exp(each.log_proba.max(axis=2)).mean(axis=0) for key, each in versions.items()}
    )
    rows["right"] = (run.held_out.log_proba.argmax(axis=2) == one.labels).mean(axis=0)
    return overall, rows.assign(words=words).groupby(pd.qcut(words, LENGTH_BANDS, False)).mean()


@cached
def repeats(president: str, word: str) -> pd.Series:
    """Of his paragraphs that use a word, the share that use it again: seen, and as modelled."""
    counts, vocabulary = count_words()
    his = (speeches.load().president == president).to_numpy()
    uses, words = counts[his][:, vocabulary.get_loc(word)].toarray().ravel(), lengths()[his]
    draws = binom(words.astype(int), uses.sum() / words.sum())
    return pd.Series(
        {
            "seen": (uses > 1).sum() / (uses > 0).sum(),
            "modelled": draws.sf(1).sum() / draws.sf(0).sum(),
        }
    )
