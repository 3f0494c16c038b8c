"""Use the labels to correct the voters' weights, and to give intervals for the class shares.

The correction is a Bayesian logistic regression, whose prior is a mixture of Gaussians around a few
estimates made by EM. Its `terms` have shape (n_classes, n_samples, n_terms), and the scores are
`terms @ coefficients`. The last `n_classes` terms are the intercepts.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import log_softmax, ndtri, softmax

from nbcode._kernels import divide_or_zero
from nbcode._typing import Array, Indices, Mask, Matrix, Vector
from nbcode.jury.dawid_skene import Panel

MAX_TERM_COUNT = 40  # the voters beyond this many, by number of votes, share one coefficient
MULTIPLES = {1.0: 0.45, 2.5: 0.4, 0.4: 0.15, -1.0: 0.05}  # of an estimate, with prior probabilities
SLOPE_SD, VOTER_SD = 0.3, 0.15  # of all the weights together, and one by one, relative to the mean
INTERCEPT_SD = 0.4
RIDGE_SD, RIDGE_PROBABILITY = 3, 0.1  # of the component that ignores the estimates
Z = ndtri(0.975)


class Gaussian(NamedTuple):
    """A distribution of the coefficients, with the log of its weight in a mixture."""

    mean: Vector
    covariance: Matrix
    log_weight: float = 0


def calibrate_table(
    panel: Panel, tables: list[Matrix], posterior: Matrix, left_out: Vector, groups: Indices | None
) -> tuple[Matrix, Matrix, Matrix]:
    """Regress the labels on each voter's evidence and on the count of votes.

    Parameters
    ----------
    tables, posterior
        From `Panel.fit`.
    left_out : ndarray of shape (n_samples,)
        The weight that leaves the counts when a labelled row is held out.
    groups : ndarray of shape (n_samples,), optional

    Returns
    -------
    table : ndarray of shape (n_classes, n_cells + 1)
        The corrected evidence, then the intercepts.
    uncorrected, corrected : ndarray of shape (n_classes, n_samples)
        The probabilities without a row's own label, and the posterior given all labels.
    """
    ranks = np.argsort(np.argsort(-panel.vote_counts, kind="stable"))
    count_index = np.clip(np.count_nonzero(panel.vote_counts), 1, MAX_TERM_COUNT + 1)
    cell_terms = np.minimum(ranks, count_index - 1)[panel.voters]
    positions = panel.rows * count_index + cell_terms[panel.votes.indices]
    evidence = panel.compute_evidence(posterior)
    entries = _hold_out_evidence(panel, posterior, left_out, groups)
    is_reliable = _find_reliable_cells(panel, entries, evidence[:, panel.votes.indices])
    entries *= is_reliable[panel.votes.indices] * panel.votes.data
    sums = [np.bincount(positions, row, len(panel.weights) * count_index) for row in entries]
    counting = panel.indicators - panel.indicators.mean(axis=0)
    terms = np.dstack(
        [np.reshape(sums, (len(sums), -1, count_index)), panel.sum_evidence(counting)]
    )
    # With centred terms, a change of weight leaves the class shares alone.
    means = np.average(terms, 1, panel.weights)
    terms = append_intercepts(terms - means[:, None])

    indices, scores = (
        np.arange(terms.shape[2]),
        [panel.sum_evidence(t[:, :-1]) + t[:, -1:] for t in tables],
    )
    targets = softmax(scores, axis=1) * panel.weights
    estimates = [_project(terms * (indices != count_index), target) for target in targets]
    if panel.indicators.any():  # the majority vote
        estimates.append(_project(terms * (indices >= count_index), targets[0]))
    else:  # there are no votes to count, but numeric scores can cancel each other's errors
        estimates.append(_fit_discriminant(terms[:, :, : -len(terms)], posterior, panel.weights))
    prior = _make_prior(terms, panel.weights, estimates)
    coefficients = _average_posteriors(prior, terms, panel)

    slopes, intercepts = np.split(coefficients, [count_index + 1])
    evidence = evidence * is_reliable * slopes[cell_terms] + slopes[-1] * counting
    uncorrected, corrected = softmax([terms @ estimates[0], terms @ coefficients], axis=1)
    table = np.c_[evidence, intercepts - means @ slopes]
    return table, uncorrected, np.where(panel.is_labelled, panel.truth, corrected)


def append_intercepts(terms: Array) -> Array:
    """Return `terms` with a centred indicator of each class as further terms."""
    indicators = np.eye(len(terms)) - 1 / len(terms)
    return np.dstack([terms, np.repeat(indicators[:, None], terms.shape[1], axis=1)])


def compute_posterior(prior: Gaussian, terms: Array, targets: Matrix, start: Vector) -> Gaussian:
    """Return the Laplace approximation of the posterior, found by Newton's method from `start`.

    `targets` is each row's weight in each class. The log marginal likelihood is added to
    `log_weight`.
    """
    precision, weights = np.linalg.inv(prior.covariance), targets.sum(axis=0)

    def compute_objective(coefficients: Vector) -> tuple[float, Matrix]:
        """Return the unnormalized log posterior density, and the probabilities."""
        log_proba, shift = log_softmax(terms @ coefficients, axis=0), coefficients - prior.mean
        return (targets * log_proba).sum() - shift @ precision @ shift / 2, np.exp(log_proba)

    mode, (objective, proba) = start, compute_objective(start)
    for _ in range(100):
        centred = terms - np.einsum("kr,krt->rt", proba, terms)
        gradient = np.tensordot(targets, centred) - precision @ (mode - prior.mean)
        scaled = (centred * np.sqrt(proba * weights)[:, :, None]).reshape(-1, len(mode))
        hessian = scaled.T @ scaled + precision
        step = np.linalg.solve(hessian, gradient)
        if gradient @ step < 1e-5:
            break
        while (trial := compute_objective(mode + step))[0] < objective - 1e-9 * abs(objective):
            step /= 2
        mode, (objective, proba) = mode + step, trial
    log_evidence = objective - np.linalg.slogdet(prior.covariance @ hessian)[1] / 2
    return Gaussian(mode, np.linalg.inv(hessian), prior.log_weight + log_evidence)


def _project(terms: Array, targets: Matrix) -> Vector:
    """Return the coefficients whose probabilities are closest to `targets`."""
    flat_prior = Gaussian(np.zeros(terms.shape[2]), 100 * np.eye(terms.shape[2]))
    return compute_posterior(flat_prior, terms, targets, flat_prior.mean).mean


def _hold_out_evidence(
    panel: Panel, posterior: Matrix, left_out: Vector, groups: Indices | None
) -> Matrix:
    """Return the evidence of each entry of `panel.votes`, without its row's or group's labels."""
    entries = panel.compute_evidence(posterior)[:, panel.votes.indices]
    is_labelled, counts = panel.is_labelled[panel.rows], panel.count_votes(posterior)
    rows, cells = panel.rows[is_labelled], panel.votes.indices[is_labelled]
    removed = (panel.truth * left_out)[:, rows] * panel.votes.data[is_labelled]

    def compute_log_remainder(totals: Matrix, keys: Indices) -> Matrix:
        """Return the log of `totals` at `keys`, less what the same row or group added there."""
        codes = pd.factorize((rows if groups is None else groups[rows]) * totals.shape[1] + keys)[0]
        return np.log(
            (totals[:, keys] - [np.bincount(codes, x)[codes] for x in removed]).clip(1e-9)
        )

    held_out = compute_log_remainder(counts, cells)
    held_out -= compute_log_remainder(panel.sum_by_voter(counts), panel.voters[cells])
    entries[:, is_labelled] = held_out - held_out.mean(axis=0)
    return entries


def _find_reliable_cells(panel: Panel, held_out: Matrix, in_sample: Matrix) -> Mask:
    """Exclude the voters that agree with the labels only until those are held out.

    `held_out` and `in_sample` are the evidence of each entry of `panel.votes`.
    """
    shares = np.average(panel.truth, 1, panel.weights * panel.is_labelled)
    residuals = (panel.truth - np.outer(shares, panel.is_labelled)) * panel.weights
    products = (np.array([held_out, in_sample]) * residuals[:, panel.rows]).sum(axis=1)
    voters, voter_count = panel.voters[panel.votes.indices], len(panel.vote_counts)
    after, before = (np.bincount(voters, row * panel.votes.data, voter_count) for row in products)
    return ((after >= 0) | (before <= -1e-9))[panel.voters]


def _fit_discriminant(terms: Array, posterior: Matrix, weights: Vector) -> Vector:
    """Return the coefficients of Gaussian classes with one covariance, after a few steps of EM."""
    shares = weights / weights.sum()
    scaled = (terms * np.sqrt(shares)[:, None]).reshape(-1, terms.shape[2])
    for _ in range(6):
        sizes = posterior @ shares + 1e-9
        means = (posterior * shares) @ terms / sizes[:, None]  # by term's class, row's class, term
        within = scaled.T @ scaled - np.einsum("c,kcs,kct->st", sizes, means, means)
        gaps = (np.einsum("kkt->kt", means) - means.mean(axis=1)).sum(axis=0)
        slopes = np.linalg.solve(within + np.diag(0.03 * within.diagonal() + 1e-3), gaps)
        intercepts = np.log(sizes) - means.mean(axis=1) @ slopes
        posterior = softmax(terms @ slopes + intercepts[:, None], axis=0)
    return np.r_[slopes, intercepts] / 1.5  # EM overstates the separation of its own classes


def _make_prior(terms: Array, weights: Vector, estimates: list[Vector]) -> list[Gaussian]:
    """Return a ridge prior, followed by a Gaussian around each multiple of each estimate."""
    is_slope = np.arange(terms.shape[2]) < terms.shape[2] - len(terms)
    variances = 4 * np.average(terms**2, 1, weights).mean(axis=0)  # of a term's log-odds
    ridge = (
        np.diag(is_slope / (variances + 0.1 * variances[is_slope].mean() + 0.1)) / is_slope.sum()
    )
    intercepts = np.diag(~is_slope)
    # An error that all voters share flatters the weak ones, so the strong may deserve more.
    strengths = np.sqrt(variances[is_slope][:-1])
    typical = divide_or_zero(strengths @ strengths, strengths.sum())
    tilts = np.pad(
        divide_or_zero(strengths - typical, strengths + 0.3 * typical), (0, len(terms) + 1)
    )

    prior = [Gaussian(0 * tilts, RIDGE_SD**2 * ridge + intercepts, np.log(RIDGE_PROBABILITY))]
    for estimate, (multiple, probability) in product(estimates, MULTIPLES.items()):
        slope, tilt = estimate * is_slope, estimate * tilts
        variance = max(4 * np.average((terms @ slope) ** 2, 1, weights).mean(), 1)
        spread = VOTER_SD**2 * variance * ridge + SLOPE_SD**2 * np.outer(slope, slope)
        covariance = multiple**2 * (spread + np.outer(tilt, tilt)) + INTERCEPT_SD**2 * intercepts
        log_weight = np.log(probability / len(estimates))
        prior.append(Gaussian(multiple * (estimate + tilt / 3), covariance, log_weight))
    return prior


def _average_posteriors(prior: list[Gaussian], terms: Array, panel: Panel) -> Vector:
    """Return the coefficients whose probabilities are closest to the posterior predictive's."""
    labelled = terms[:, panel.is_labelled], (panel.truth * panel.weights)[:, panel.is_labelled]
    start = compute_posterior(prior[0], *labelled, prior[0].mean).mean
    mixture = [compute_posterior(component, *labelled, start) for component in prior]
    probabilities = softmax([component.log_weight for component in mixture])
    # With many labels, a large variance comes only from separable classes, where it is overstated.
    predictive, discount = np.zeros(panel.truth.shape), 1 / (1 + labelled[1].sum() / 100)
    for probability, (mean, covariance, _) in zip(probabilities, mixture, strict=True):
        # MacKay's approximation shrinks a score by the variance of the log-odds.
        variance = 2 * np.einsum("krt,krt->r", terms @ covariance, terms) / (len(terms) - 1)
        scores = terms @ mean / np.sqrt(1 + np.pi / 8 * discount * variance)
        predictive += probability * softmax(scores, axis=0)
    return _project(terms, predictive * panel.weights)


def compute_prevalence_bounds(
    proba: Matrix, truth: Matrix, weights: Vector, groups: Indices | None
) -> Matrix:
    """Return the low and high end of each class's 95% interval, shape (2, n_classes).

    This is prediction-powered inference: the mean of `proba` is corrected by its error on the
    labelled rows, which must be a random sample. So the interval holds however wrong `proba` is.
    Without labels it is 0 to 1.

    Parameters
    ----------
    proba, truth : ndarray of shape (n_classes, n_samples)
        Predictions that do not use their own row's label, and the one-hot labels.
    groups : ndarray of shape (n_samples,), optional
    """
    label_weights = weights * truth.any(axis=0)
    if not (label_count := label_weights.sum()):
        return np.outer([0.0, 1.0], np.ones(len(truth)))

    def sum_squares(values: Matrix, weights: Vector) -> Vector:
        """Return each class's weighted sum of squared deviations, by row or by group."""
        values = values - (values @ weights / weights.sum())[:, None]
        if groups is None:
            return values**2 @ weights
        return np.array([(np.bincount(groups, row * weights) ** 2).sum() for row in values])

    label_means, proba_means = np.array([truth, proba]) @ label_weights / label_count
    centred = proba - proba_means[:, None]
    slopes = divide_or_zero((centred * truth) @ label_weights, centred**2 @ label_weights).clip(
        0, 1
    )
    estimates = (label_means + slopes * (proba @ weights / weights.sum() - proba_means)).clip(0, 1)
    # The extra 1 allows for errors that so few labels may have missed.
    variances = (sum_squares(truth - slopes[:, None] * proba, label_weights) + 1) / label_count**2
    variances += slopes**2 * sum_squares(proba, weights) / weights.sum() ** 2
    # Wilson's interval, for the number of plain labels that would give those variances.
    sizes = np.minimum((estimates * (1 - estimates) + 1 / label_count) / variances, weights.sum())
    margins = Z * np.sqrt(sizes * estimates * (1 - estimates) + Z**2 / 4)
    return ((sizes * estimates + Z**2 / 2 + np.outer([-1, 1], margins)) / (sizes + Z**2)).clip(0, 1)
