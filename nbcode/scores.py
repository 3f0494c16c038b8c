"""Scores of predicted log-probabilities.

In every function, `labels` are column indices of `log_proba`. With two classes, 1 is positive.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import log_expit, log_softmax, logsumexp
from scipy.stats import rankdata
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from nbcode._typing import Labels, Mask, Matrix, TableLike, Vector

Score = Callable[[Labels, Matrix], float]


def exact_log_proba(model: BaseEstimator, X: TableLike) -> Matrix:
    """Return a classifier's log-probabilities, without rounding through 0 or 1 where possible.

    Parameters
    ----------
    model : fitted classifier
        It may be in a pipeline or a parameter search.
    X : DataFrame or array-like of shape (n_samples, n_features)

    Returns
    -------
    ndarray of shape (n_samples, n_classes)

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> model = LogisticRegression().fit([[-1], [1]], [0, 1])
    >>> model.predict_proba([[100]])
    array([[0., 1.]])
    >>> exact_log_proba(model, [[100]]).round()
    array([[-67.,  -0.]])
    """
    if isinstance(model, Pipeline) and hasattr(model, "additive_model_"):
        return model.predict_log_proba(X)
    if isinstance(model, Pipeline):  # which does not forward predict_joint_log_proba
        return exact_log_proba(model[-1], model[:-1].transform(X) if len(model) > 1 else X)
    if hasattr(model, "best_estimator_"):
        return exact_log_proba(model.best_estimator_, X)
    if hasattr(model, "predict_joint_log_proba"):
        return log_softmax(model.predict_joint_log_proba(X), axis=1)
    if not hasattr(model, "predict_proba"):
        raise ValueError(
            f"{type(model).__name__} gives no probabilities: it has no `predict_proba`. If it has "
            "a `decision_function`, wrap it in `nbcode.repairs.Recalibrated`."
        )
    proba = np.asarray(model.predict_proba(X))
    if hasattr(model, "decision_function"):  # which may be log-odds, a margin or a vote count
        log_proba = from_decisions(model.decision_function(X))
        atol = 4 * np.finfo(np.result_type(proba, np.float32)).eps
        if log_proba.shape == proba.shape and np.allclose(np.exp(log_proba), proba, 1e-4, atol):
            return log_proba
    with np.errstate(divide="ignore"):
        return np.log(proba, dtype=np.float64)


def from_decisions(decisions: Vector | Matrix) -> Matrix:
    """Convert the output of a `decision_function` to log-probabilities.

    Parameters
    ----------
    decisions : ndarray of shape (n_samples,) or (n_samples, n_classes)
        Log-odds of class 1, or unnormalized log-probabilities.

    Returns
    -------
    ndarray of shape (n_samples, n_classes)

    Examples
    --------
    >>> np.exp(from_decisions(np.log([[1, 1, 2]])))
    array([[0.25, 0.25, 0.5 ]])
    """
    decisions = np.asarray(decisions, dtype=np.float64)
    return from_log_odds(decisions) if decisions.ndim == 1 else log_softmax(decisions, axis=1)


def from_log_odds(log_odds: Vector) -> Matrix:
    """Convert the log-odds of class 1 to both classes' log-probabilities.

    Parameters
    ----------
    log_odds : ndarray of shape (n_samples,)

    Returns
    -------
    ndarray of shape (n_samples, 2)

    Examples
    --------
    >>> np.exp(from_log_odds(np.log([3])))
    array([[0.25, 0.75]])
    """
    return np.column_stack([log_expit(-log_odds), log_expit(log_odds)])


def log_odds(log_proba: Matrix, label: int = 1) -> Vector:
    """Return the log-odds of one class against all the others.

    Parameters
    ----------
    log_proba : ndarray of shape (n_samples, n_classes)
    label : int, default=1
        The index of the class.

    Returns
    -------
    ndarray of shape (n_samples,)

    Examples
    --------
    >>> np.exp(log_odds(np.log([[0.1, 0.8, 0.1]])))
    array([4.])
    """
    if log_proba.shape[1] == 2:
        return log_proba[:, label] - log_proba[:, 1 - label]
    return log_proba[:, label] - logsumexp(np.delete(log_proba, label, axis=1), axis=1)


def surprise(labels: Labels, log_proba: Matrix) -> Vector:
    """Return each row's log loss: minus the log-probability of its true class, in nats.

    Parameters
    ----------
    labels : ndarray of shape (n_samples,)
    log_proba : ndarray of shape (n_samples, n_classes)

    Returns
    -------
    ndarray of shape (n_samples,)

    Examples
    --------
    >>> surprise(np.array([0, 1]), np.log([[0.5, 0.5], [0.9, 0.1]])).round(2)
    array([0.69, 2.3 ])
    """
    return -log_proba[np.arange(len(labels)), labels]


def accuracy(labels: Labels, log_proba: Matrix) -> float:
    """Return the fraction of rows whose most probable class is the true one.

    Parameters
    ----------
    labels : ndarray of shape (n_samples,)
    log_proba : ndarray of shape (n_samples, n_classes)

    Returns
    -------
    float

    Examples
    --------
    >>> accuracy(np.array([0, 1]), np.log([[0.6, 0.4], [0.9, 0.1]]))
    0.5
    """
    return float((log_proba.argmax(axis=1) == labels).mean())


def compute_binary_auc(is_positive: Mask, score: Vector) -> float:
    """Return the probability that a positive row outscores a negative one, with ties as half.

    Unlike scikit-learn's `roc_auc_score`, it accepts infinite scores.

    Parameters
    ----------
    is_positive : ndarray of bool of shape (n_samples,)
    score : ndarray of shape (n_samples,)

    Returns
    -------
    float
        NaN unless there are both positive and negative rows.

    Examples
    --------
    >>> compute_binary_auc(np.array([False, True, True]), np.array([0, 0, np.inf]))
    0.75
    """
    positive_count, negative_count = is_positive.sum(), (~is_positive).sum()
    u_statistic = rankdata(score)[is_positive].sum() - positive_count * (positive_count + 1) / 2
    return float(u_statistic / (positive_count * negative_count or np.nan))


def auc(labels: Labels, log_proba: Matrix) -> float:
    """Return the AUC of the log-odds, averaged one-vs-rest over the classes in `labels`.

    Parameters
    ----------
    labels : ndarray of shape (n_samples,)
    log_proba : ndarray of shape (n_samples, n_classes)

    Returns
    -------
    float

    Examples
    --------
    >>> auc(np.array([0, 1]), from_log_odds(np.array([800.0, 900.0])))
    1.0
    """
    classes = [1] if log_proba.shape[1] == 2 else np.unique(labels).tolist()
    return float(
        np.mean([compute_binary_auc(labels == c, log_odds(log_proba, c)) for c in classes])
    )


def log_loss(labels: Labels, log_proba: Matrix) -> float:
    """Return the mean log loss in nats, without the clipping that scikit-learn applies.

    Parameters
    ----------
    labels : ndarray of shape (n_samples,)
    log_proba : ndarray of shape (n_samples, n_classes)

    Returns
    -------
    float

    Examples
    --------
    >>> log_loss(np.array([0, 1]), from_log_odds(np.array([800.0, 900.0])))
    400.0
    """
    return float(surprise(labels, log_proba).mean())


def clipped_log_loss(labels: Labels, log_proba: Matrix, floor: float = 1e-15) -> float:
    """Return the two-class log loss of clipped probabilities, as it is often reported.

    Parameters
    ----------
    labels : ndarray of shape (n_samples,)
    log_proba : ndarray of shape (n_samples, 2)
    floor : float, default=1e-15
        Probabilities are clipped to the range from `floor` to `1 - floor`.

    Returns
    -------
    float

    Examples
    --------
    >>> round(clipped_log_loss(np.array([0, 1]), from_log_odds(np.array([800.0, 900.0]))), 1)
    17.3
    """
    positive = np.exp(log_proba[:, 1]).clip(floor, 1 - floor)
    return float(-np.log(np.where(labels == 1, positive, 1 - positive)).mean())


def brier(labels: Labels, log_proba: Matrix) -> float:
    """Return the Brier score, halved so that it runs from 0 to 1.

    Parameters
    ----------
    labels : ndarray of shape (n_samples,)
    log_proba : ndarray of shape (n_samples, n_classes)

    Returns
    -------
    float

    Examples
    --------
    >>> brier(np.array([0, 1]), np.log([[0.5, 0.5], [0.5, 0.5]]))
    0.25
    """
    errors = np.exp(log_proba)
    errors[np.arange(len(labels)), labels] -= 1
    return float((errors**2).sum(axis=1).mean() / 2)


def confident_error_rate(labels: Labels, log_proba: Matrix, above: float = 0.99) -> float:
    """Return the fraction of the misclassified rows that were predicted confidently.

    Parameters
    ----------
    labels : ndarray of shape (n_samples,)
    log_proba : ndarray of shape (n_samples, n_classes)
    above : float, default=0.99
        A prediction is confident if its probability exceeds this.

    Returns
    -------
    float
        0 if no row is misclassified.

    Examples
    --------
    >>> confident_error_rate(np.array([0, 0, 1]), from_log_odds(np.array([9.0, 1.0, 9.0])))
    0.5
    """
    errors = log_proba[log_proba.argmax(axis=1) != labels]
    return float((errors.max(axis=1) > np.log(above)).mean()) if len(errors) else 0.0
