"""The large tables: one held-out fifth of each, and training sets of three sizes."""

import functools

import numpy as np
from sklearn.model_selection import train_test_split

from chapters.support.studies.panel import Task
from nbcode import scores
from nbcode.data import tables
from nbcode.scores import Labels, Matrix, Vector

TABLES = tables.LARGE_TABLES
SIZES = [1_000, 4_000, None]  # training rows; None is all of them
HELD_OUT = 0.2
BLOCKS = 20


@functools.cache
def task(name: str, size: int | None) -> Task:
    """A table with a single fold, whose held-out rows are the same at every size."""
    X, y = tables.load(TABLES[name])
    train, test = train_test_split(
        np.arange(len(y)), test_size=HELD_OUT, stratify=y, random_state=0
    )
    # The split has shuffled the rows, so the first of them are a random sample.
    return Task(X, y, [[(train[:size], test)]])


def block_losses(labels: Labels, log_proba: Matrix) -> Vector:
    """The log loss in each of BLOCKS runs of held-out rows: all that a paired interval needs."""
    blocks = np.array_split(scores.surprise(labels, log_proba), BLOCKS)
    return np.array([block.mean() for block in blocks])
