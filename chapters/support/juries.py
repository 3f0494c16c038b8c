"""Simulated and real panels of witnesses, and how each way of combining them fared."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from chapters.support import benchmarks
from nbcode import Jury, scores
from nbcode.data import judges, rain

TRAINING_ROW_COUNT, TEST_ROW_COUNT = 1_000, 2_000
LABEL_COUNTS = (0, 10, 20, 100)
SPLIT_COUNT, DRAW_COUNT = 3, 5  # of a panel's rows, and of the labelled rows in each split
RAIN_DAYS = 3_500  # the earlier days, from which the training rows come
JURY, LOGISTIC = "Jury", "Logistic regression"


@dataclass(frozen=True)
class Simulated:
    """A witness scores each class by its skill times the truth, plus noise of variance 1.

    Part of that variance is `shared` by all the witnesses, and a further part, `kin`, by those
    of one family. `bias` is the spread of the witnesses' leanings to one class or another.
    """

    families: tuple[int, ...]
    skill: tuple[float, float] = (0.7, 0.7)  # each witness's is drawn from this range
    shared: float = 0
    kin: float = 0
    shares: tuple[float, ...] = (0.5, 0.5)
    bias: float = 0
    slant: float = 0  # the whole panel's leaning to the last class
    misled: float = 0  # the share of rows whose class, as every witness sees it, is drawn afresh
    abstain: float = 0
    contrary: int = 0  # so many witnesses answer the wrong way round
    useless: int = 0  # and so many have no skill
    answers: str = "votes"  # or, with two classes, one of the other kinds in `draw`

    def draw(self, rows: int, seed: int) -> tuple[pd.DataFrame, pd.Series]:
        """Return the witnesses' answers and the true classes, which are numbered from 0."""
        random, classes = np.random.default_rng(seed), len(self.shares)
        family = np.repeat(np.arange(len(self.families)), self.families)
        size = len(family)
        skill, odd = random.uniform(*self.skill, size), random.permutation(size)
        skill[odd[: self.useless]] = 0
        leaning = random.normal(0, self.bias, (size, classes))
        leaning[:, -1] += self.slant
        y, redrawn = random.choice(classes, (2, rows), p=self.shares)
        apparent = np.where(random.random(rows) < self.misled, redrawn, y)
        noise = (
            np.sqrt(self.shared) * random.normal(size=(rows, 1, classes))
            + np.sqrt(self.kin) * random.normal(size=(rows, size, classes))[:, family]
            + np.sqrt(1 - self.shared - self.kin) * random.normal(size=(rows, size, classes))
        )
        # Scaled so that, between two classes, a skill of 1 is right on 84% of rows.
        seen = (noise + leaning) / np.sqrt(2) + skill[:, None] * np.eye(classes)[apparent, None]
        seen[:, odd[size - self.contrary :]] *= -1
        margin = seen[:, :, 1] - seen[:, :, 0]
        answers = {
            "votes": seen.argmax(axis=2),
            "ratings": (3 + margin).round().clip(1, 5),
            "scores": margin,
            "probabilities": expit(3 * margin),
            "amounts": np.exp(margin / 2),
        }[self.answers]
        X = pd.DataFrame(answers).add_prefix("witness ")
        return X.mask(random.random(X.shape) < self.abstain), pd.Series(y, name="truth")


def make_singletons(count: int) -> tuple[int, ...]:
    """Return the family sizes of `count` unrelated witnesses."""
    return (1,) * count


# The defaults of `Jury` were chosen on these and others like them, on `REAL`, and on the crowds.
DESIGN = {
    "Independent": Simulated(make_singletons(7), (0.4, 0.9)),
    "One shared error": Simulated(make_singletons(9), (0.8, 0.8), shared=0.5),
    "A family of six, and three others": Simulated((6, 1, 1, 1), (0.8, 0.8), kin=0.8),
    "Four families, mixed skill": Simulated((3, 3, 3, 3), (0.3, 1.6), shared=0.1, kin=0.5),
    "Shared error, mixed skill": Simulated(make_singletons(10), (0.2, 1.3), shared=0.4, bias=0.3),
    "Weak and alike": Simulated(make_singletons(11), (0.35, 0.45), shared=0.65, slant=0.6),
    "Misled together": Simulated(make_singletons(8), (0.7, 1.2), misled=0.25),
    "Two families": Simulated((5, 3), (0.6, 1.1), shared=0.2, kin=0.5, bias=0.4),
    "Uneven classes": Simulated((4, 2, 1, 1), (0.6, 1.2), 0.2, 0.4, shares=(0.85, 0.15)),
    "Abstentions": Simulated((4, 3, 1, 1, 1), (0.5, 1.2), 0.2, 0.4, abstain=0.4),
    "Contrary and useless": Simulated(make_singletons(10), (0.6, 1.1), 0.2, contrary=2, useless=3),
    "Three witnesses": Simulated(make_singletons(3), (0.5, 1.2), shared=0.2),
    "Three classes": Simulated((4, 2, 1, 1), (0.6, 1.3), 0.2, 0.4, shares=(0.5, 0.3, 0.2)),
    "Five classes": Simulated((3, 3, 1, 1), (0.8, 1.6), 0.3, 0.3, shares=(0.2,) * 5, bias=0.3),
    "Ratings": Simulated((4, 2, 1, 1), (0.4, 1.1), 0.25, 0.4, bias=0.5, answers="ratings"),
    "Scores": Simulated((5, 2, 1, 1), (0.3, 1.0), 0.15, 0.6, bias=0.5, answers="scores"),
}
# No default was chosen on these.
FRESH = {
    "Independent, mixed skill": Simulated(make_singletons(8), (0.3, 1.0)),
    "Shared error": Simulated(make_singletons(12), (0.7, 0.8), shared=0.4),
    "One large family": Simulated((7, 1, 1, 1, 1), (0.7, 0.9), kin=0.7),
    "Three families, mixed skill": Simulated((4, 4, 3), (0.4, 1.4), shared=0.15, kin=0.45),
    "Pairs that lean": Simulated((2, 2, 2, 2), (0.5, 1.0), shared=0.3, kin=0.4, bias=0.5),
    "Twenty weak witnesses": Simulated(
        (5, 5, *make_singletons(10)), (0.2, 0.6), shared=0.1, kin=0.4
    ),
    "One row in five": Simulated((3, 3, 1, 1, 1), (0.6, 1.1), 0.25, 0.35, shares=(0.8, 0.2)),
    "Half abstain": Simulated((5, 2, 2, 1, 1, 1), (0.6, 1.2), 0.15, 0.5, abstain=0.5),
    "Two contrary, two useless": Simulated(
        (3, *make_singletons(6)), (0.6, 1), 0.1, 0.5, contrary=2, useless=2
    ),
    "Sometimes all misled": Simulated((3, 2, 1, 1), (0.8, 1.2), kin=0.4, misled=0.15),
    "Three uneven classes": Simulated((3, 3, 1, 1, 1), (0.7, 1.2), 0.15, 0.45, (0.45, 0.35, 0.2)),
    "Four classes": Simulated((4, 2, 1, 1), (0.7, 1.4), 0.25, 0.4, (0.25,) * 4, abstain=0.15),
    "Ratings of 1 to 5": Simulated((3, 3, 1, 1), (0.5, 1), 0.3, 0.3, bias=0.4, answers="ratings"),
    "Scores in families": Simulated((4, 3, 1, 1), (0.4, 0.9), 0.2, 0.5, bias=0.4, answers="scores"),
}
FRESH_SEED = 5_000
# These were in view during the design.
REAL = [
    f"{source}, as {form}"
    for source in ("Rain", "Polarity", "Subjectivity")
    for form in ("votes", "scores")
]


class Split(NamedTuple):
    """A panel's rows, of which the first `training_count` are for fitting and the rest held out."""

    X: pd.DataFrame
    votes: pd.DataFrame  # the same witnesses, for methods that take only votes
    y: scores.Labels
    training_count: int

    def sample_labelled_rows(self, count: int, draw: int) -> scores.Labels:
        """Return `count` random training rows, redrawn until they hold every class."""
        random = np.random.default_rng([count, draw])
        while True:
            rows = random.choice(self.training_count, count, replace=False)
            if not count or set(self.y[rows]) == set(self.y):
                return rows

    def compute_log_loss(self, log_proba: scores.Matrix) -> float:
        return scores.log_loss(self.y[self.training_count :], log_proba)

    def compute_jury_loss(self, rows: scores.Labels) -> float:
        """Return the held-out log loss of a jury that is given the labels of these rows."""
        y = np.full(self.training_count, np.nan)
        y[rows] = self.y[rows]
        jury = Jury().fit(self.X[: self.training_count], y)
        return self.compute_log_loss(jury.predict_log_proba(self.X[self.training_count :]))


def make_split(panel: str, number: int = 0) -> Split:
    """Return one random split of a panel in `DESIGN`, `FRESH` or `REAL`."""
    if simulated := (DESIGN | FRESH).get(panel):
        seed = number + (FRESH_SEED + 10 * list(FRESH).index(panel) if panel in FRESH else 0)
        X, y = simulated.draw(TRAINING_ROW_COUNT + TEST_ROW_COUNT, seed)
        votes, _ = replace(simulated, answers="votes").draw(len(X), seed)
        return Split(X, votes, y.to_numpy(), TRAINING_ROW_COUNT)
    source, form = panel.lower().split(", as ")
    random = np.random.default_rng(number)
    if source == "rain":
        forecasts, y = rain.load()
        X, training = np.sqrt(forecasts) - np.sqrt(rain.WET_THRESHOLD_MM), TRAINING_ROW_COUNT
        rows = np.r_[random.permutation(RAIN_DAYS)[:training], RAIN_DAYS : len(y)]
    else:
        X, y = judges.margins(source)
        rows, training = random.permutation(len(y)), len(y) // 2
    X = X.iloc[rows].reset_index(drop=True)
    votes, labels = (X > 0).astype(int), np.unique(y, return_inverse=True)[1]
    return Split(votes if form == "votes" else X, votes, labels[rows], training)


def load_results() -> pd.DataFrame:
    """Return the recorded held-out log losses, indexed by labels, panel and method.

    `labels` is one of `LABEL_COUNTS` or "all". A rival is recalibrated on the labels, with the
    regularization that was best for that panel in hindsight. `losses` has the loss of each draw,
    and `difference_se` is the standard error of their difference from those of `Jury`.
    """
    record = benchmarks.rows("jury").dropna(subset="log_loss")
    for row in record[(record.method == JURY) & (record.labels == 20)].itertuples():
        split = make_split(row.panel)
        if abs(split.compute_jury_loss(split.sample_labelled_rows(20, 0)) - row.losses[0]) > 1e-3:
            raise ValueError(
                f"The record for {row.panel!r} is not of today's Jury. "
                "Run `python -m tools.bench jury --saved` and `crowds`, as their docstrings say."
            )
    return record.set_index(["labels", "panel", "method"])


def load_timings() -> pd.DataFrame:
    """Return the recorded seconds to fit and predict 100,000 rows, by panel and method."""
    timed = benchmarks.rows("jury").dropna(subset="seconds")
    return timed.pivot(index="panel", columns="method", values="seconds")
