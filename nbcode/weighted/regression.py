"""Multinomial logistic regression with ridge penalties that are estimated by empirical Bayes.

The log-odds are a non-negative weighted sum of evidence, plus a linear function of the inputs in a
design matrix. Each iteration takes a Newton step, which also gives a Laplace approximation to the
posterior, and then updates the penalties by MacKay's fixed-point rule: a group's penalty is its
effective number of parameters over the sum of their squares.

The first class is the reference class, so a class axis has length `n_classes - 1` unless it holds
probabilities.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, cholesky, solve_triangular
from scipy.linalg.lapack import dtrtri
from scipy.optimize import nnls

from nbcode._kernels import iterate_blocks, normalize_scores
from nbcode._typing import Array, Indices, Matrix, Vector
from nbcode.weighted.encoders import Targets

MAX_ITERATIONS, MAX_STEP_HALVINGS = 40, 20
MAX_ENTERING_WEIGHTS = 100  # added to the active set in one iteration
TOLERANCE = 0.1  # nats, summed over the rows
INTERCEPT_PENALTY = 1e-6

# The groups of parameters that share a penalty. The next three arrays are in this order.
WEIGHTS, LINEAR, CURVES, PRODUCTS = range(4)
# From a large LINEAR penalty the iteration would miss a signal between two near-duplicates.
INITIAL_PENALTIES = np.array([3, 0.1, 10, 100])
# A gamma hyperprior on each penalty, as a number of pseudo-parameters and their sum of squares.
HYPERPRIOR_COUNTS = np.array([1, 1e-3, 0.5, 0.5])
HYPERPRIOR_SQUARES = np.array([0.2, 1e-6, 0.05, 0.005])
HYPERPRIOR_INPUT_COUNT = 4  # pseudo-inputs whose coefficients are exchangeable across classes


class Problem(NamedTuple):
    """The data of one regression."""

    evidence: Array  # term, class, row
    design: Matrix  # input, row; input 0 is the intercept's constant
    penalty_groups: Indices  # by input
    targets: Targets

    def sum_by_group(self, weight_total: float, by_input: Vector) -> Vector:
        """Sum `by_input` in each penalty group, without the intercept."""
        groups = np.append(WEIGHTS, self.penalty_groups[1:])
        return np.bincount(groups, np.append(weight_total, by_input[1:]), len(INITIAL_PENALTIES))


class Prior(NamedTuple):
    """A zero-mean Gaussian prior.

    One input's coefficients have precision `class_precision` times its group's penalty.
    """

    penalties: Vector  # by penalty group
    class_precision: Matrix  # class, class


class PosteriorSummary(NamedTuple):
    """The statistics of the Laplace approximation from which the prior is updated.

    The last two are in units of each input's prior standard deviation.
    """

    effective_counts: Vector  # the effective number of parameters, by penalty group
    squares: Vector  # their sum of squares, by penalty group
    coefficients: Matrix  # class, input
    covariance: Matrix  # class, class: of one input's coefficients, summed over the inputs


class Solution(NamedTuple):
    """The parameters of a regression, and their prior."""

    weights: Vector  # by term of the evidence; non-negative
    coefficients: Matrix  # class, input
    prior: Prior

    def predict_log_proba(self, problem: Problem) -> Matrix:
        """Return the log-probabilities of the training rows, of shape (n_classes, n_samples)."""
        scores = np.zeros(problem.targets.indicators.shape)
        scores[1:] = np.tensordot(self.weights, problem.evidence, 1)
        scores[1:] += self.coefficients @ problem.design
        return normalize_scores(scores)

    def sum_squares(self, problem: Problem) -> Vector:
        """Return the quadratic form that each penalty multiplies."""
        by_input = (self.prior.class_precision @ self.coefficients * self.coefficients).sum(axis=0)
        return problem.sum_by_group(float(self.weights @ self.weights), by_input)

    def compute_loss(self, problem: Problem, log_proba: Matrix) -> float:
        """Return the penalised negative log-likelihood, given `predict_log_proba(problem)`."""
        by_row = (log_proba * problem.targets.indicators).sum(axis=0)
        penalty = self.prior.penalties @ self.sum_squares(problem) / 2
        return penalty - by_row @ problem.targets.weights

    def compute_saliencies(self, problem: Problem, inputs: slice) -> Vector:
        """Return the second-order increase in the loss from removing each of `inputs`."""
        proba = np.exp(self.predict_log_proba(problem)[1:])
        coefficients = self.coefficients.T[inputs]
        variances = coefficients**2 @ proba - (coefficients @ proba) ** 2
        return (variances * problem.design[inputs] ** 2) @ problem.targets.weights / 2


def make_initial_prior(class_count: int) -> Prior:
    """Return a prior under which the classes are exchangeable, whichever is the reference."""
    precision = np.eye(class_count - 1) - 1 / class_count
    return Prior(INITIAL_PENALTIES, precision * (2 if class_count == 2 else 1))


def update_prior(prior: Prior, summary: PosteriorSummary) -> Prior:
    """Apply MacKay's rule to the penalties, and its matrix form to the class precision."""
    counts, squares, coefficients, covariance = summary
    estimates = (counts + HYPERPRIOR_COUNTS) / (squares + HYPERPRIOR_SQUARES)
    penalties = estimates.clip(prior.penalties / 10, prior.penalties * 10).clip(1e-2, 1e4)
    if (size := len(prior.class_precision)) == 1:
        return Prior(penalties, prior.class_precision)
    initial = make_initial_prior(size + 1).class_precision
    factor = np.linalg.cholesky(prior.class_precision)
    scatter = coefficients @ coefficients.T + HYPERPRIOR_INPUT_COUNT * np.linalg.inv(initial)
    input_count = coefficients.shape[1] + HYPERPRIOR_INPUT_COUNT
    counts, axes = np.linalg.eigh(input_count * np.eye(size) - factor.T @ covariance @ factor)
    count_root = factor @ (axes * np.sqrt(counts)) @ axes.T @ np.linalg.inv(factor)
    precision = count_root @ np.linalg.solve(scatter, count_root.T)
    # The trace is normalised, because the penalties already carry the scale.
    return Prior(penalties, precision * np.trace(np.linalg.solve(precision, initial)) / size)


def fit_regression(
    problem: Problem,
    start: Solution | None = None,
    update_prior: Callable[[Prior, PosteriorSummary], Prior] = update_prior,
) -> Solution:
    """Return the maximum a posteriori parameters and their estimated prior.

    Parameters
    ----------
    problem : Problem
    start : Solution, optional
        A warm start. Trailing terms and inputs that it lacks start at 0.
    update_prior : callable
        Returns the prior for the next iteration.
    """
    shares = problem.targets.class_shares
    null_model = np.zeros(0), np.log(shares[1:] / shares[0]), make_initial_prior(len(shares))
    weights, coefficients, prior = start or null_model
    weights = np.pad(weights, (0, len(problem.evidence) - len(weights)))
    coefficients = np.pad(coefficients, ((0, 0), (0, len(problem.design) - coefficients.shape[1])))
    current = Solution(weights, coefficients, prior)
    log_proba = current.predict_log_proba(problem)
    for _ in range(MAX_ITERATIONS):
        loss, prior = current.compute_loss(problem, log_proba), current.prior
        trial, counts, covariance = _take_newton_step(problem, current, np.exp(log_proba[1:]))
        for _ in range(MAX_STEP_HALVINGS):
            log_proba = trial.predict_log_proba(problem)
            if (decrease := loss - trial.compute_loss(problem, log_proba)) > -1e-9:
                break
            weights = (current.weights + trial.weights) / 2
            trial = Solution(weights, (current.coefficients + trial.coefficients) / 2, prior)
        scaled = (trial.coefficients * np.sqrt(prior.penalties[problem.penalty_groups]))[:, 1:]
        summary = PosteriorSummary(counts, trial.sum_squares(problem), scaled, covariance)
        current = trial._replace(prior=update_prior(prior, summary))
        prior_change = counts @ np.abs(np.log(current.prior.penalties / prior.penalties))
        if decrease < TOLERANCE and prior_change < 10 * TOLERANCE:
            break
    return current


def _take_newton_step(
    problem: Problem, current: Solution, proba: Matrix
) -> tuple[Solution, Vector, Matrix]:
    """Return the next iterate, and the `effective_counts` and `covariance` of its summary."""
    evidence, design, penalty_groups, targets = problem
    weights, coefficients, (penalties, class_precision) = current
    input_penalties = np.append(INTERCEPT_PENALTY, penalties[penalty_groups[1:]])
    errors = (proba - targets.indicators[1:]) * targets.weights
    weight_gradient = np.tensordot(evidence, errors, 2) + penalties[WEIGHTS] * weights
    input_gradient = errors @ design.T + class_precision @ coefficients * input_penalties

    # The active set holds the positive weights, and those at 0 with the steepest descent.
    entering = np.flatnonzero((weights == 0) & (weight_gradient < 0))
    entering = entering[np.argsort(weight_gradient[entering])[:MAX_ENTERING_WEIGHTS]]
    active = np.append(np.flatnonzero(weights), entering)
    input_precision = np.kron(class_precision, np.diag(input_penalties))
    precision = block_diag(input_precision, penalties[WEIGHTS] * np.eye(len(active)))
    factor = cholesky(_compute_hessian(problem, active, proba) + precision, check_finite=False)
    inverse, size = dtrtri(factor)[0], coefficients.size

    # Back substitution reaches the weights first, so they alone need non-negative least squares.
    right_side = -np.append(input_gradient, weight_gradient[active]) @ inverse
    new_weights, corner = np.zeros_like(weights), factor[size:, size:]
    if len(active):
        new_weights[active] = nnls(corner, right_side[size:] + corner @ weights[active])[0]
    right_side = right_side[:size] - factor[:size, size:] @ (new_weights - weights)[active]
    step = solve_triangular(factor[:size, :size], right_side).reshape(coefficients.shape)

    # The posterior covariance is `inverse @ inverse.T`.
    roots = inverse[:size].reshape(*step.shape, -1).swapaxes(0, 1)
    covariances = roots @ roots.mT * input_penalties[:, None, None]  # input, class, class
    weight_count = len(active) - penalties[WEIGHTS] * (inverse[size:] ** 2).sum()
    input_counts = len(step) - np.tensordot(covariances, class_precision)
    trial = Solution(new_weights, coefficients + step, current.prior)
    return (
        trial,
        problem.sum_by_group(weight_count, input_counts).clip(0),
        covariances[1:].sum(axis=0),
    )


def _compute_hessian(problem: Problem, active: Indices, proba: Matrix) -> Matrix:
    """Return the log loss's Hessian in the coefficients, then the `active` weights.

    Only the upper triangle is valid.
    """
    input_count, size = len(problem.design), len(proba) * len(problem.design)
    hessian = np.zeros((size + len(active),) * 2)
    for rows in iterate_blocks(proba.shape[1], len(hessian), 2048):
        p, scale = proba[:, rows], np.sqrt(problem.targets.weights[rows])
        design = problem.design[:, rows] * scale
        evidence = problem.evidence[active, :, rows] * scale
        if len(p) == 1:  # with two classes, one symmetric product gives the same sum
            stacked = np.vstack([design, evidence[:, 0]]) * np.sqrt(p * (1 - p))
            hessian += stacked @ stacked.T
            continue
        # A covariance over the classes: the mean of the products less the product of the means.
        weighted = evidence * p
        means = np.vstack([(p[:, None] * design).reshape(size, -1), weighted.sum(axis=1)])
        hessian -= means @ means.T
        for class_index in range(len(p)):
            block = slice(class_index * input_count, (class_index + 1) * input_count)
            hessian[block, block] += means[block] @ design.T
            hessian[block, size:] += design @ weighted[:, class_index].T
        hessian[size:, size:] += np.tensordot(weighted, evidence, ((1, 2), (1, 2)))
    return hessian
