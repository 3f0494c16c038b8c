"""The penalised regression against scikit-learn and SciPy."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression

from nbcode.weighted import regression
from nbcode.weighted.encoders import Targets
from nbcode.weighted.regression import LINEAR, WEIGHTS, Problem, fit_regression

LABELS = np.arange(90) % 3


def keep_prior(prior, summary):
    return prior


@pytest.fixture
def problem(monkeypatch):
    monkeypatch.setattr(regression, "TOLERANCE", 1e-10)
    rng, indicators = np.random.default_rng(0), np.eye(3)[:, LABELS]
    signal = np.array([1, 0.3, -1])[:, None, None] * (indicators[1:] - indicators[0])
    design = np.vstack([np.ones(90), rng.normal(LABELS, size=(2, 90))])
    targets = Targets(indicators, np.ones(90), np.ones(90))
    return Problem(rng.normal(signal, 2), design, np.full(3, LINEAR), targets)


def test_without_evidence_it_equals_scikit_learns_logistic_regression(problem):
    problem = problem._replace(evidence=problem.evidence[:0])
    solution, X = fit_regression(problem, update_prior=keep_prior), problem.design[1:].T
    reference = LogisticRegression(alpha=solution.prior.penalties[LINEAR], tol=1e-10)
    expected = reference.fit(X, LABELS).predict_log_proba(X)
    np.testing.assert_allclose(solution.predict_log_proba(problem).T, expected, atol=1e-5)


def test_weights_equal_those_of_a_bounded_optimizer(problem):
    problem = problem._replace(design=problem.design[:1], penalty_groups=np.array([LINEAR]))
    solution = fit_regression(problem, update_prior=keep_prior)

    def compute_loss(parameters):
        weights, intercepts = parameters[:3], parameters[3:, None]
        log_odds = np.tensordot(weights, problem.evidence, 1) + intercepts
        log_proba = log_softmax(np.vstack([np.zeros(90), log_odds]), axis=0)
        penalty = solution.prior.penalties[WEIGHTS] * weights @ weights / 2
        return penalty - np.vdot(log_proba, problem.targets.indicators)

    bounds = [(0, None)] * 3 + [(None, None)] * 2
    expected = minimize(compute_loss, np.zeros(5), bounds=bounds, tol=1e-13).x[:3]
    assert solution.weights == pytest.approx(expected, abs=1e-5)
    assert solution.weights[0] > 0 == solution.weights[2]


def test_the_class_precision_of_known_coefficients_is_their_inverse_covariance():
    covariance = np.array([[1, 1.9], [1.9, 4]])  # three ordered classes
    coefficients = np.random.default_rng(0).multivariate_normal([0, 0], covariance, 100_000).T
    summary = regression.PosteriorSummary(np.ones(4), np.ones(4), coefficients, np.zeros((2, 2)))
    prior = regression.update_prior(regression.make_initial_prior(3), summary)
    actual = np.linalg.inv(prior.class_precision)
    np.testing.assert_allclose(actual / actual[0, 0], covariance, rtol=0.01)
