"""Small open language models' predictions for sentences of Pang and Lee's two film corpora.

The votes are model-labelled; the true labels are Pang and Lee's (Sentence Polarity Dataset v1.0
and Subjectivity Dataset v1.0, both CC BY 4.0). A judge is one model under one prompt, and is
named after both: "t5-base 2". The `judges` benchmark records them, and lists the prompts.
"""

from pathlib import Path

import numpy as np
import pandas as pd

CLASSES = {"polarity": ("negative", "positive"), "subjectivity": ("objective", "subjective")}


def votes(task: str = "polarity") -> tuple[pd.DataFrame, pd.Series]:
    """Load the class that each judge predicts for each sentence.

    Parameters
    ----------
    task : {"polarity", "subjectivity"}, default="polarity"

    Returns
    -------
    X : DataFrame of shape (n_sentences, n_judges)
        The predicted classes. A tie is missing.
    y : Series of shape (n_sentences,)
        The labels.

    Examples
    --------
    >>> X, y = votes("subjectivity")
    >>> sorted(X["t5-base 2"].dropna().unique())
    ['objective', 'subjective']
    """
    X, y = margins(task)
    negative, positive = CLASSES[task]
    return pd.DataFrame(np.where(X > 0, positive, negative), columns=X.columns).mask(X == 0), y


def margins(task: str = "polarity") -> tuple[pd.DataFrame, pd.Series]:
    """Load each judge's log-odds for each sentence.

    Parameters
    ----------
    task : {"polarity", "subjectivity"}, default="polarity"

    Returns
    -------
    X : DataFrame of shape (n_sentences, n_judges)
        The logit of `CLASSES[task][1]` minus that of `CLASSES[task][0]`.
    y : Series of shape (n_sentences,)
        The labels.

    Examples
    --------
    >>> X, y = margins("polarity")
    >>> X["t5-base 2"].groupby(y).mean().idxmax()
    'positive'
    """
    table = pd.read_csv(get_margins_path(task))
    return table.drop(columns=["line", "label"]), table.label


def get_margins_path(task: str) -> Path:
    """Return the path of a task's margins. The file also has each sentence's line in its corpus."""
    if task not in CLASSES:
        raise ValueError(f"No task is named {task!r}. The tasks are {' and '.join(CLASSES)}.")
    return Path(__file__).with_name(f"judges_{task}.csv")
